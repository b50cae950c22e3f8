"""From windows to batches: sample, augment, apply the front end, standardise."""

import numpy as np
import torch
from torch import Tensor

from harda import augment
from harda.configs.schema import Settings
from harda.data.windows import WindowArray
from harda.methods import Batch, Method
from harda.models.network import Network
from harda.training.domains import Source, Target
from harda.training.recipes import Member
from harda.training.statistics import channel_statistics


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
        self.source = _Inputs(network, member, source.windows, domains, settings.scaling_sd)
        self.labels = np.eye(source.classes, dtype=np.float32)[source.labels]
        self.target = None
        if target and method.views:
            one_domain = np.zeros(len(target.windows), int)
            self.target = _Inputs(network, member, target.windows, one_domain, settings.scaling_sd)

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

    def __init__(
        self, network: Network, member: Member, windows: WindowArray, domains: np.ndarray, scaling_sd: float
    ) -> None:
        self.frontend, self.member, self.scaling_sd = network.frontend, member, scaling_sd
        self.windows, self.domains = windows, domains
        each = [channel_statistics(network, windows, np.flatnonzero(domains == name)) for name in np.unique(domains)]
        self.means, self.spreads = map(torch.stack, zip(*each, strict=True))

    def sample(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(len(self.windows), size, replace=size > len(self.windows))

    def views(self, rows: np.ndarray, count: int, rng: np.random.Generator) -> Tensor:
        """(count, rows, channels, time): the same windows, augmented anew each time."""
        windows = torch.from_numpy(self.windows[rows]).to(self.means.device, non_blocking=True)
        windows = torch.cat([windows] * count)
        for augmentation in self.member.augmentations:
            windows = augmentation(windows, rng)
        domains = np.tile(self.domains[rows], count) if len(self.means) > 1 else 0
        inputs = (self.frontend(windows) - self.means[domains]) / self.spreads[domains]
        if self.scaling_sd:
            inputs = augment.scale(inputs, rng, self.scaling_sd)
        return inputs.unflatten(0, (count, len(rows)))
