"""From windows to batches: sample, augment, apply the front end, standardise."""

import math

import numpy as np
import torch
from torch import Tensor

from harda import augment
from harda.configs.schema import Settings
from harda.data.windows import WindowArray
from harda.inference.model import batches
from harda.methods import Batch, Method
from harda.models.network import Network
from harda.training.domains import Source, Target
from harda.training.recipes import Member
from harda.training.statistics import channel_statistics

_MOST_VALUES_KEPT = 2**25


class Feed:
    """Makes each step's batch from that step's generator alone, so that a resumed run needs no saved random state."""

    def __init__(
        self,
        network: Network,
        method: Method,
        member: Member,
        source: Source,
        target: Target | None,
        settings: Settings,
    ) -> None:
        assert settings.batch_size and settings.steps
        self.size, self.steps, self.views = settings.batch_size, settings.steps, method.views
        # A method that does not adapt has one set of statistics, which it must also use on the target.
        domains = source.domains if method.adapts else np.zeros_like(source.domains)
        self.source = _Inputs(network, member, source.windows, domains)
        self.labels = np.eye(source.classes, dtype=np.float32)[source.labels]
        self.target = None
        if target and method.views:
            one_domain = np.zeros(len(target.windows), int)
            self.target = _Inputs(network, member, target.windows, one_domain)

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        rows = self.source.sample(self.size, rng)
        source = self.source.views(rows, 1, rng)[0]
        if self.target:
            target = self.target.views(self.target.sample(self.size, rng), self.views, rng)
        else:
            target = source.new_empty(0, *source.shape)
        return Batch(source, augment.drawn(self.labels[rows], source), target, step, self.steps, rng)


class _Inputs:
    """One side's windows, where each of its domains is standardised by its own statistics."""

    def __init__(self, network: Network, member: Member, windows: WindowArray, domains: np.ndarray) -> None:
        self.frontend, self.member, self.windows, self.domains = network.frontend, member, windows, domains
        each = [channel_statistics(network, windows, np.flatnonzero(domains == name)) for name in np.unique(domains)]
        self.means, self.spreads = map(torch.stack, zip(*each, strict=True))
        # Where nothing random comes before the front end, its work is done once and kept on the device.
        self.kept = None
        if not member.augmentations and len(windows) * math.prod(network.input_shape) <= _MOST_VALUES_KEPT:
            inputs = [self.frontend(batch.to(self.means.device)) for batch in batches(windows, np.arange(len(windows)))]
            self.kept = self._standardised(torch.cat(inputs), domains)

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(len(self.windows), size, replace=size > len(self.windows))

    def views(self, rows: np.ndarray, count: int, rng: np.random.Generator) -> Tensor:
        """(count, rows, channels, time): the same windows, augmented anew each time."""
        repeated = np.tile(rows, count)
        if self.kept is not None:
            inputs = self.kept[torch.from_numpy(repeated)]
        else:
            windows = torch.from_numpy(self.windows[rows]).to(self.means.device, non_blocking=True)
            windows = torch.cat([windows] * count)
            for augmentation in self.member.augmentations:
                windows = augmentation(windows, rng)
            inputs = self._standardised(self.frontend(windows), self.domains[repeated])
        if self.member.scaling_sd:
            inputs = augment.scale(inputs, rng, self.member.scaling_sd)
        return inputs.unflatten(0, (count, len(rows)))

    def _standardised(self, inputs: Tensor, domains: np.ndarray) -> Tensor:
        which = torch.from_numpy(domains) if len(self.means) > 1 else 0
        return (inputs - self.means[which]) / self.spreads[which]
