"""From windows to batches: sample, augment, apply the front end, standardise."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from harda import augment
from harda.configs.recipe import BatchSettings
from harda.data.windows import WindowArray, WindowSpec
from harda.methods import Batch
from harda.networks.batches import batches
from harda.networks.network import Network
from harda.training.statistics import channel_statistics, moments

_MOST_VALUES_KEPT, _MOST_VALUES_CUT = 2**25, 2**23
_VALUES_A_BLOCK, _MOST_STEPS_A_BLOCK = 2**19, 16
_MOST_COPIED = 4000  # windows, copies included; more data has variety enough

Statistics = tuple[Tensor, Tensor]  # each channel's mean and spread


@dataclass(frozen=True)
class Side:
    """The source or the target, as a stage may see it."""

    windows: WindowArray
    settings: BatchSettings
    labels: np.ndarray | None = None  # (windows,) of classes, or (windows, classes) of pseudo_labels
    weights: np.ndarray | None = None  # (windows,): of being drawn
    domains: np.ndarray | None = None  # (windows,): each domain is standardised by its own statistics
    statistics: Statistics | None = None  # in place of those


class Inputs:
    """One side's windows as a network's inputs."""

    def __init__(
        self, network: Network, side: Side, spec: WindowSpec, scaling_sd: float, rng: np.random.Generator
    ) -> None:
        self.side, self.frontend, self.device = side, network.frontend, network.mean.device
        self.augmentations = augment.augmentations(side.settings.augment, spec)
        self.scaling_sd = scaling_sd if len(spec.shape) == 2 else 0.0  # of time series only
        self.classes, count = network.head.out_features, len(side.windows)
        self.cumulative = None if side.weights is None else np.cumsum(side.weights) / side.weights.sum()
        # Where nothing new comes before the front end, its work is done once and kept on the device.
        copies = min(side.settings.copies, _MOST_COPIED // count) or 1
        fits = copies * count * math.prod(network.input_shape) <= _MOST_VALUES_KEPT
        self.kept = None
        if fits and (side.settings.copies or not self.augmentations):
            self.kept = torch.stack([self._all(rng if copy else None) for copy in range(copies)])
        # Otherwise the windows are at least cut only once.
        self.cut = None
        if self.kept is None and math.prod(side.windows.shape) <= _MOST_VALUES_CUT:
            self.cut = torch.cat(list(batches(side.windows))).to(self.device)

        def statistics(rows: np.ndarray) -> Statistics:
            if self.kept is None:
                return channel_statistics(network, side.windows, rows)
            return moments(self.kept[0, rows].split(1024))

        self.pooled = side.statistics or statistics(np.arange(count))
        each = []
        if side.domains is not None and side.domains.any():
            each = [statistics(np.flatnonzero(side.domains == one)) for one in np.unique(side.domains)]
        self.means, self.stds = map(torch.stack, zip(*each, self.pooled, strict=True))

    def _all(self, rng: np.random.Generator | None) -> Tensor:
        return torch.cat([self._inputs(batch.to(self.device), rng) for batch in batches(self.side.windows)])

    def _inputs(self, windows: Tensor, rng: np.random.Generator | None) -> Tensor:
        if rng:
            for augmentation in self.augmentations:
                windows = augmentation(windows, rng)
        return self.frontend(windows)

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        if self.cumulative is not None:
            return np.searchsorted(self.cumulative[:-1], rng.random(size))
        count = len(self.side.windows)  # each window comes once before any comes again
        return np.concatenate(
            [rng.choice(count, min(count, size - done), replace=False) for done in range(0, size, count)]
        )

    def views(self, rows: np.ndarray, count: int, rng: np.random.Generator, pooled_share: float = 0.0) -> Tensor:
        """(count, rows, channels, time): the same windows, augmented anew each time.

        Of several domains' windows, `pooled_share` are standardised by the statistics of all of them together.
        """
        side, repeated = self.side, np.tile(rows, count)
        if self.cut is not None:
            inputs = self._inputs(self.cut.index_select(0, augment.sent(torch.from_numpy(repeated), self.device)), rng)
        elif self.kept is None:
            windows = augment.sent(torch.from_numpy(side.windows[rows]), self.device)
            inputs = self._inputs(torch.cat([windows] * count), rng)
        else:
            copies = rng.integers(len(self.kept), size=len(repeated)) if len(self.kept) > 1 else 0
            inputs = self.kept.flatten(0, 1)[torch.from_numpy(copies * len(side.windows) + repeated)]
        which: Tensor | int = -1
        if side.domains is not None and len(self.means) > 1:
            which = torch.from_numpy(np.where(rng.random(len(repeated)) < pooled_share, -1, side.domains[repeated]))
        inputs = (inputs - self.means[which]).div_(self.stds[which])
        if self.scaling_sd:
            inputs = augment.scale(inputs, rng, self.scaling_sd)
        if side.settings.dropout:
            inputs = augment.drop(inputs, rng, side.settings.dropout)
        return inputs.unflatten(0, (count, len(rows)))

    def labels(self, rows: np.ndarray, like: Tensor) -> Tensor | None:
        """(rows, classes), smoothed as the member asks."""
        if self.side.labels is None:
            return None
        labels, smoothing = self.side.labels[rows], self.side.settings.smoothing
        labels = labels[:, None] == np.arange(self.classes) if labels.ndim == 1 else labels
        return augment.drawn(labels * (1 - smoothing) + smoothing / self.classes, like)


class Feed:
    """Makes each batch from the seed and the step's number alone, so that a resumed run needs no saved random state."""

    def __init__(
        self, source: Inputs | None, target: Inputs | None, views: int, size: int, steps: int, seed: tuple[int, ...]
    ) -> None:
        self.source, self.target, self.views, self.size, self.steps, self.seed = (
            source,
            target,
            views,
            size,
            steps,
            seed,
        )
        last = target or source
        assert last
        self.last = last  # the side that a new network takes its normalisation from
        # Small batches cost more in calls than in arithmetic, so those of several steps are made at once.
        values = size * max(views, 1) * math.prod(last.side.windows.shape[1:])
        self.block_steps = min(max(_VALUES_A_BLOCK // values, 1), _MOST_STEPS_A_BLOCK)
        self.number = -1

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        number, place = divmod(step, self.block_steps)
        if number != self.number:
            self.number, self.block = number, self._block(np.random.default_rng([*self.seed, number, 2]))
        source, labels, target, pseudo_labels = self.block
        rows = slice(place * self.size, (place + 1) * self.size)
        pseudo_labels = None if pseudo_labels is None else pseudo_labels[rows]
        return Batch(source[rows], labels[rows], target[:, rows], step, self.steps, rng, pseudo_labels)

    def _block(self, rng: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """A side that the stage may not see is empty."""
        count, pseudo_labels = self.size * self.block_steps, None
        if self.source:
            rows = self.source.sample(count, rng)
            # With no target, the network must work both with the sources' common statistics, which it ships with,
            # and with one wearer's own, which it may be given later.
            source = self.source.views(rows, 1, rng, pooled_share=0.0 if self.target else 0.5)[0]
            labels, target = self.source.labels(rows, source), source.new_empty(0, *source.shape)
        if self.target:
            rows = self.target.sample(count, rng)
            target = self.target.views(rows, self.views, rng)
            pseudo_labels = self.target.labels(rows, target)
        if not self.source:
            source, labels = target[0, :0], target.new_empty(0, 0)
        assert labels is not None
        return source, labels, target, pseudo_labels
