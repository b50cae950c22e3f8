"""The one path from raw windows to probabilities."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from harda.data.windows import WindowArray
from harda.models.network import Network

_VALUES_A_BATCH = 2**19


def batches(windows: WindowArray, rows: np.ndarray) -> Iterator[Tensor]:
    """These rows in order, in batches of even size that keep memory small."""
    size = min(max(_VALUES_A_BATCH // math.prod(windows.shape[1:]), 32), 512)
    for part in np.array_split(rows, math.ceil(len(rows) / size)):
        yield torch.from_numpy(windows[part]).contiguous()


class Model(nn.Module):
    """The mean probabilities of one network or more, in float32 on the CPU."""

    def __init__(self, networks: list[Network], frontends: list[str]) -> None:
        super().__init__()
        self.networks, self.frontends = networks, frontends
        self.members = nn.ModuleList(networks)
        self.eval()

    def forward(self, windows: Tensor) -> Tensor:
        return torch.stack([network(windows).softmax(dim=-1) for network in self.members]).mean(dim=0)

    @torch.no_grad()
    def probabilities(self, windows: WindowArray) -> np.ndarray:
        """(windows, classes)."""
        return torch.cat([self(batch) for batch in batches(windows, np.arange(len(windows)))]).numpy()
