"""Training one network of a model, and giving it its last statistics."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from harda.configs.schema import Settings
from harda.data.windows import Windows, WindowSpec, spread_sample
from harda.frontends import FRONTENDS
from harda.methods import Method
from harda.methods.source_only import SourceOnly, TargetStats
from harda.models.ensemble import Model
from harda.models.network import Backbone, Network
from harda.training.checkpoint import Checkpoint, History
from harda.training.domains import Source, Target
from harda.training.feed import Feed
from harda.training.hardware import seed_torch
from harda.training.loop import train
from harda.training.recipes import Member
from harda.training.statistics import adopt_statistics


@dataclass(frozen=True)
class Job:
    source: Source
    target: Target | None
    spec: WindowSpec
    method: type[Method]
    backbone: Backbone

    def network(self, member: Member) -> Network:
        return Network(self.spec.shape, FRONTENDS[member.frontend](self.spec), self.backbone, self.source.classes)


class Trainee:
    """A member with its first weights. Making one draws from torch's global generator; training it need not."""

    def __init__(self, job: Job, member: Member, index: int, settings: Settings, device: torch.device) -> None:
        self.job, self.member, self.settings, self.seed = job, member, settings, (settings.seed, index)
        seed_torch(device, np.random.default_rng(self.seed))
        self.network = job.network(member)
        self.network.frontend.fit(torch.from_numpy(spread_sample(job.source.windows)))
        self.network.in_bfloat16 = settings.precision == "bfloat16"
        plain = {"statistics": TargetStats, "nothing": SourceOnly}
        kind = plain.get(member.takes, job.method) if job.method.adapts else job.method
        self.method = kind(self.network.to(device), settings).to(device)
        self.history = History()
        self.source_score: float | None = None  # where the source is too small to hold any out

    def train(self, held_out: np.ndarray, checkpoint: Checkpoint | None, report: Callable[[int], None]) -> None:
        network, source, target = self.network, self.job.source, self.job.target
        feed = Feed(network, self.method, self.member, source, ~held_out, target, self.settings, self.seed)
        self.history = train(network, self.method, feed, self.settings, self.seed, checkpoint, report)
        network.mean, network.spread = feed.source.means[0], feed.source.spreads[0]
        network.eval()
        if held_out.any():
            self.source_score = self._score(held_out)
        if self.method.adapts and target:
            chances = None
            if not self.method.views and self.member.balance:
                # Its statistics were those of a source drawn towards balance, so the target is drawn alike.
                guesses = Model([network]).probabilities(target.windows).argmax(axis=1)
                chances = np.bincount(source.labels)[guesses] ** -self.member.balance
            adopt_statistics(network, target.windows, chances)

    def _score(self, held_out: np.ndarray) -> float:
        """The mean recall on held-out windows of the first source, with that source's statistics."""
        source, network = self.job.source, self.network
        own, windows = source.domains == source.domains[held_out][0], Windows.of(source.windows)
        if self.method.adapts and (self.method.views or source.domains.any()):
            adopt_statistics(network := copy.deepcopy(network), windows.select(own & ~held_out))
        truth = source.labels[own & held_out]
        right = Model([network]).probabilities(windows.select(own & held_out)).argmax(axis=1) == truth
        return float(np.mean([right[truth == label].mean() for label in np.unique(truth)]))
