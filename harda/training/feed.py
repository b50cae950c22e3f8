"""From windows to batches: sample, augment, apply the front end, standardise."""

import math

import numpy as np
import torch
from torch import Tensor

from harda import augment
from harda.configs.schema import Settings
from harda.data.windows import WindowArray, Windows
from harda.methods import Batch, Method
from harda.models.ensemble import batches
from harda.models.network import Network
from harda.training.domains import Source, Target
from harda.training.recipes import Member
from harda.training.statistics import channel_statistics, moments

_MOST_VALUES_KEPT = 2**25
_VALUES_A_BLOCK, _MOST_STEPS_A_BLOCK = 2**19, 16
_MOST_COPIED = 4000  # windows, copies included; more data has variety enough


class Feed:
    """Makes each batch from the seed and the step's number alone, so that a resumed run needs no saved random state."""

    def __init__(
        self,
        network: Network,
        method: Method,
        member: Member,
        source: Source,
        used: np.ndarray,
        target: Target | None,
        settings: Settings,
        seed: tuple[int, ...],
    ) -> None:
        assert settings.batch_size and settings.steps
        self.seed, rng = seed, np.random.default_rng([*seed, 0, 1])
        self.size, self.steps, self.views = settings.batch_size, settings.steps, method.views
        # A method that does not adapt has one set of statistics, which it must also use on the target.
        domains, labels = source.domains[used] * method.adapts, source.labels[used]
        chances = np.bincount(labels)[labels] ** -member.balance if member.balance else None
        self.source = Inputs(network, member, Windows.of(source.windows).select(used), rng, domains, chances)
        self.labels = np.eye(source.classes, dtype=np.float32)[labels]
        self.target = Inputs(network, member, target.windows, rng) if target and method.views else None
        # Small batches cost more in calls than in arithmetic, so those of several steps are made at once.
        values = self.size * max(self.views, 1) * math.prod(source.windows.shape[1:])
        self.block_steps = min(max(_VALUES_A_BLOCK // values, 1), _MOST_STEPS_A_BLOCK)
        self.block: tuple[int, list[tuple[Tensor, ...]]] = -1, []

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        number, place = divmod(step, self.block_steps)
        if number != self.block[0]:
            self.block = number, self._block(np.random.default_rng([*self.seed, number, 2]))
        source, labels, target = self.block[1][place]
        return Batch(source, labels, target, step, self.steps, rng)

    def _block(self, rng: np.random.Generator) -> list[tuple[Tensor, ...]]:
        rows = self.source.sample(self.size * self.block_steps, rng)
        source = self.source.views(rows, 1, rng)[0]
        if self.target:
            target = self.target.views(self.target.sample(len(rows), rng), self.views, rng)
        else:
            target = source.new_empty(0, *source.shape)
        labels = augment.drawn(self.labels[rows], source)
        return list(zip(source.split(self.size), labels.split(self.size), target.split(self.size, dim=1), strict=True))


class Inputs:
    """One side's windows, where each of its domains is standardised by its own statistics."""

    def __init__(
        self,
        network: Network,
        member: Member,
        windows: WindowArray,
        rng: np.random.Generator,
        domains: np.ndarray | None = None,
        chances: np.ndarray | None = None,
    ) -> None:
        self.frontend, self.member, self.windows, self.device = network.frontend, member, windows, network.mean.device
        self.domains = np.zeros(len(windows), int) if domains is None else domains
        self.cumulative = None if chances is None else np.cumsum(chances) / chances.sum()
        each = [np.flatnonzero(self.domains == domain) for domain in np.unique(self.domains)]
        # Where nothing new comes before the front end, its work is done once and kept on the device.
        copies = min(member.copies, _MOST_COPIED // len(windows)) or 1
        fits = copies * len(windows) * math.prod(network.input_shape) <= _MOST_VALUES_KEPT
        self.kept = None
        if fits and (member.copies or not member.augmentations):
            self.kept = torch.stack([self._all(rng if copy else None) for copy in range(copies)])
            statistics = [moments(self.kept[0, rows].split(1024)) for rows in each]
        else:
            statistics = [channel_statistics(network, windows, rows) for rows in each]
        self.means, self.spreads = map(torch.stack, zip(*statistics, strict=True))

    def _all(self, rng: np.random.Generator | None) -> Tensor:
        return torch.cat([self._inputs(batch.to(self.device), rng) for batch in batches(self.windows)])

    def _inputs(self, windows: Tensor, rng: np.random.Generator | None) -> Tensor:
        if rng:
            for augmentation in self.member.augmentations:
                windows = augmentation(windows, rng)
        return self.frontend(windows)

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        if self.cumulative is not None:
            return np.searchsorted(self.cumulative[:-1], rng.random(size))
        count = len(self.windows)  # each window comes once before any comes again
        return np.concatenate(
            [rng.choice(count, min(count, size - done), replace=False) for done in range(0, size, count)]
        )

    def views(self, rows: np.ndarray, count: int, rng: np.random.Generator) -> Tensor:
        """(count, rows, channels, time): the same windows, augmented anew each time."""
        repeated = np.tile(rows, count)
        if self.kept is None:
            windows = torch.from_numpy(self.windows[rows]).to(self.device, non_blocking=True)
            inputs = self._inputs(torch.cat([windows] * count), rng)
        else:
            copies = rng.integers(len(self.kept), size=len(repeated)) if len(self.kept) > 1 else 0
            inputs = self.kept.flatten(0, 1)[torch.from_numpy(copies * len(self.windows) + repeated)]
        which = torch.from_numpy(self.domains[repeated]) if len(self.means) > 1 else 0
        inputs = (inputs - self.means[which]) / self.spreads[which]
        if self.member.scaling_sd:
            inputs = augment.scale(inputs, rng, self.member.scaling_sd)
        return inputs.unflatten(0, (count, len(rows)))
