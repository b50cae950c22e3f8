"""The one path from raw windows to probabilities."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from harda.data.windows import WindowArray
from harda.models.network import Network

_VALUES_A_BATCH = 2**19


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones instead of handing them back to the system.

    That saves page faults at every batch. The block is never touched, so elsewhere this is harmless.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def batches(windows: WindowArray, rows: np.ndarray | None = None, most: int = 256) -> Iterator[Tensor]:
    """All the windows or these rows, in order, in batches of even size that keep memory small."""
    rows = np.arange(len(windows)) if rows is None else rows
    size = min(max(_VALUES_A_BATCH // math.prod(windows.shape[1:]), 32), most)
    for part in np.array_split(rows, math.ceil(len(rows) / size)):
        yield torch.from_numpy(windows[part]).contiguous()


class Model(nn.Module):
    """The weighted mean of the probabilities of one network or more, in float32."""

    weights: Tensor

    def __init__(self, networks: list[Network], weights: np.ndarray | None = None) -> None:
        super().__init__()
        self.networks, self.members = networks, nn.ModuleList(networks)
        shares = np.full(len(networks), 1 / len(networks)) if weights is None else weights
        self.register_buffer("weights", networks[0].mean.new_tensor(shares))
        self.eval()

    def forward(self, windows: Tensor) -> Tensor:
        votes = torch.stack([network(windows).softmax(dim=-1) for network in self.members], dim=-1)
        return (votes * self.weights).sum(dim=-1)

    @torch.no_grad()
    def probabilities(self, windows: WindowArray, rows: np.ndarray | None = None) -> np.ndarray:
        """(windows, classes)."""
        keep_freed_memory()
        return torch.cat([self(batch.to(self.weights.device)) for batch in batches(windows, rows, 1024)]).cpu().numpy()
