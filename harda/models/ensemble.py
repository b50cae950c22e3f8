"""The one path from raw windows to probabilities."""

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from harda.data.windows import WindowArray, Windows
from harda.models.landmarks import Landmarks, point_of
from harda.models.levels import Levels, levels_of
from harda.models.network import Network

UNKNOWN, NOVEL = "unknown", 0.5  # what a window is called, on request, whose novelty is over this
_VALUES_A_BATCH = 2**19
_UNSURE, _WEIGHT_OF_DOUBT, _STEEPNESS = 0.18, 0.15, 4.0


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


def over_batches(function: Callable[[Tensor], Tensor], windows: WindowArray) -> Tensor:
    """Its rows for all the windows, in one block. Small results in a list would each pin a batch's freed memory."""
    results, done = torch.empty(0), 0
    for result in map(function, batches(windows)):
        results = results if done else result.new_empty(len(windows), *result.shape[1:])
        results[done : done + len(result)] = result
        done += len(result)
    return results


@torch.no_grad()
def embedded(network: Network, windows: WindowArray) -> tuple[np.ndarray, np.ndarray]:
    """The backbone's features, (windows, features), and the probabilities, (windows, classes)."""
    keep_freed_memory()
    features = over_batches(lambda x: network.encode(network.standardise(x.to(network.mean.device))), windows)
    return features.cpu().numpy(), network.classify(features).softmax(dim=-1).cpu().numpy()


class Model(nn.Module):
    """The weighted mean of the probabilities of one network or more, in float32.

    `turn`, (channels, channels), takes the wearer's axes to those of the source, before anything else. The mean is
    raised to the power `sharpening` and scaled to sum to one again, which changes no label. A model with a
    `levels_say` gains a vote of that weight, `levels`, whenever it trains on a target.
    """

    weights: Tensor
    turn: Tensor | None
    sharpening: Tensor | None
    levels_say: Tensor | None
    levels: Levels | None
    landmarks: Landmarks | None

    def __init__(
        self, networks: list[Network], weights: np.ndarray | None = None, turn: np.ndarray | None = None
    ) -> None:
        super().__init__()
        self.networks, self.members = networks, nn.ModuleList(networks)
        shares = np.full(len(networks), 1 / len(networks)) if weights is None else weights
        self.register_buffer("weights", networks[0].mean.new_tensor(shares))
        self.register_buffer("turn", None if turn is None else networks[0].mean.new_tensor(turn))
        self.register_buffer("sharpening", None)
        self.register_buffer("levels_say", None)
        self.register_module("levels", None)
        self.register_module("landmarks", None)
        self.eval()

    def turned(self, windows: WindowArray) -> Windows:
        """The windows as the networks get them."""
        return Windows.of(windows).turned(None if self.turn is None else self.turn.cpu().numpy())

    def forward(self, windows: Tensor) -> Tensor:
        return self._sharpened(self._vote(windows)[0])

    def with_novelty(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, (batch, classes), and each window's novelty from 0 to 1."""
        mean, features = self._vote(windows)
        even = 1 / mean.shape[-1]
        doubt = _UNSURE - (mean.amax(dim=-1) - even) / (1 - even)  # above 0 where the members can hardly choose
        strangeness = doubt
        if self.landmarks is not None:
            strangeness = torch.maximum(self.landmarks(point_of(features)) + _WEIGHT_OF_DOUBT * doubt, 2 * doubt)
        return self._sharpened(mean), (_STEEPNESS * strangeness).sigmoid()

    def _vote(self, windows: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The mean of the members' probabilities, and each one's features."""
        windows = windows if self.turn is None else self.turn @ windows
        features = [network.encode(network.standardise(windows)) for network in self.networks]
        votes = [network.classify(own).softmax(dim=-1) for network, own in zip(self.networks, features, strict=True)]
        mean = (torch.stack(votes, dim=-1) * self.weights).sum(dim=-1)
        return mean if self.levels is None else self.levels(levels_of(windows, self.levels.floor), mean), features

    def _sharpened(self, mean: Tensor) -> Tensor:
        return mean if self.sharpening is None else ((mean + 1e-12).log() * self.sharpening).softmax(dim=-1)

    @torch.no_grad()
    def probabilities(self, windows: WindowArray, rows: np.ndarray | None = None) -> np.ndarray:
        """(windows, classes)."""
        keep_freed_memory()
        return torch.cat([self(batch.to(self.weights.device)) for batch in batches(windows, rows, 1024)]).cpu().numpy()

    @torch.no_grad()
    def answers(self, windows: WindowArray) -> tuple[np.ndarray, np.ndarray]:
        """The probabilities, (windows, classes), and the novelty, (windows,)."""
        keep_freed_memory()
        parts = [self.with_novelty(batch.to(self.weights.device)) for batch in batches(windows, most=1024)]
        probabilities, novelty = (torch.cat(each).cpu().numpy() for each in zip(*parts, strict=True))
        return probabilities, novelty


@torch.no_grad()
def measured(model: Model, windows: WindowArray) -> np.ndarray:
    """(windows, measures): the standardised inputs of the first member whose front end has no time, if there is one.

    No training has shaped them, so they keep differences that the source had no use for.
    """
    if network := next((each for each in model.networks if each.input_shape[1:] == (1,)), None):
        return over_batches(lambda x: network.standardise(x.to(network.mean.device)), windows).flatten(1).cpu().numpy()
    return np.zeros((len(windows), 0), np.float32)


def each_look(model: Model, windows: WindowArray) -> tuple[list[np.ndarray], np.ndarray]:
    """Each member's features, and each member's probabilities. The windows have the source's axes."""
    features, votes = zip(*(embedded(network, windows) for network in model.networks), strict=True)
    return list(features), np.stack(votes)


def looked_at(model: Model, windows: WindowArray) -> tuple[list[np.ndarray], np.ndarray]:
    """Each member's features, and the model's probabilities before they are sharpened."""
    features, votes = each_look(model, windows)
    mean = np.tensordot(model.weights.cpu().numpy(), votes, 1)
    if model.levels is not None:
        levels = over_batches(partial(levels_of, floor=model.levels.floor), windows)
        mean = model.levels(levels, torch.from_numpy(mean)).numpy()
    return features, mean
