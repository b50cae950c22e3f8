"""The one path from raw windows to probabilities."""

import copy
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from harda.data.windows import WindowArray, Windows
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


@torch.no_grad()
def embedded(network: Network, windows: WindowArray) -> tuple[np.ndarray, np.ndarray]:
    """The backbone's features, (windows, features), and the probabilities, (windows, classes)."""
    keep_freed_memory()
    features = torch.cat([network.encode(network.standardise(x.to(network.mean.device))) for x in batches(windows)])
    return features.cpu().numpy(), network.classify(features).softmax(dim=-1).cpu().numpy()


class Model(nn.Module):
    """The weighted mean of the probabilities of one network or more, in float32.

    `turn`, (channels, channels), takes the wearer's axes to those of the source, before anything else.
    """

    weights: Tensor
    turn: Tensor | None

    def __init__(
        self, networks: list[Network], weights: np.ndarray | None = None, turn: np.ndarray | None = None
    ) -> None:
        super().__init__()
        self.networks, self.members = networks, nn.ModuleList(networks)
        shares = np.full(len(networks), 1 / len(networks)) if weights is None else weights
        self.register_buffer("weights", networks[0].mean.new_tensor(shares))
        self.register_buffer("turn", None if turn is None else networks[0].mean.new_tensor(turn))
        self.eval()

    def turned(self, windows: WindowArray) -> Windows:
        """The windows as the networks get them."""
        return Windows.of(windows).turned(None if self.turn is None else self.turn.cpu().numpy())

    def without_turn(self) -> "Model":
        """The same networks, for windows that have the source's axes already."""
        unturned = copy.deepcopy(self)
        unturned.turn = None
        return unturned

    def forward(self, windows: Tensor) -> Tensor:
        windows = windows if self.turn is None else self.turn @ windows
        votes = torch.stack([network(windows).softmax(dim=-1) for network in self.members], dim=-1)
        return (votes * self.weights).sum(dim=-1)

    @torch.no_grad()
    def probabilities(self, windows: WindowArray, rows: np.ndarray | None = None) -> np.ndarray:
        """(windows, classes)."""
        keep_freed_memory()
        return torch.cat([self(batch.to(self.weights.device)) for batch in batches(windows, rows, 1024)]).cpu().numpy()
