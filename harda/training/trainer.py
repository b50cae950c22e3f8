"""Taking each member's network through its stages, with checkpoints and progress."""

import copy
import hashlib
import itertools
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harda.configs.recipe import Member
from harda.configs.schema import Settings
from harda.data.windows import WindowArray, spread_sample
from harda.networks.batches import batches
from harda.networks.network import Network
from harda.training.checkpoint import Checkpoint, History
from harda.training.domains import Job, Target
from harda.training.hardware import find_device, seed_torch, side_by_side
from harda.training.plan import new_network
from harda.training.stages import Context, Stage, Training

Shared = dict[Hashable, Any]  # what runs have trained with no target, for others that begin alike
Stages = Sequence[Sequence[Stage]]  # for each member

_NOT_OF_THE_WEIGHTS = {
    "device",
    "precision",
    "checkpoint_seconds",
    "method",
    "recipe",
    "members",
    "events",
    "false_alarms",
}


@dataclass
class _Progress:
    """How far one member has come."""

    stages: list[Stage] = field(default_factory=list)  # that it has been through
    histories: list[History] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return sum(history.step for history in self.histories)


class Trainer:
    """Trains the members of one run. With `checkpoints`, state is kept there, and a later run goes on from it.

    `report` is told a member's place and how many of the run's steps it has come.
    """

    def __init__(
        self,
        job: Job,
        members: Sequence[Member],
        settings: Settings,
        checkpoints: Path | None = None,
        report: Callable[[int, int], None] = lambda member, steps: None,
    ) -> None:
        self.job, self.members, self.settings, self.checkpoints = job, members, settings, checkpoints
        self.device, self.report = find_device(settings.device), report
        self._progress = [_Progress() for _ in members]
        self._began, self._workers, self._are_new = time.monotonic(), 1, False

    def new_networks(self, stages: Stages, sample: WindowArray, shared: Shared | None = None) -> list[Network]:
        """Networks that have been through these stages, which take nothing from a target.

        Their front ends take the signal's size from `sample`.
        """
        keys = [self._key(place, own) if own and shared is not None else None for place, own in enumerate(stages)]
        networks, self._are_new = [], True
        for place, key in enumerate(keys):
            if shared and key in shared:
                network, self._progress[place] = copy.deepcopy(shared[key])
                for history in self._progress[place].histories:
                    history.restored_seconds = history.seconds
            else:
                seed_torch(self.device, np.random.default_rng([self.settings.seed, place]))
                network = new_network(self.members[place], self.job, self.settings)
                network.frontend.fit(torch.from_numpy(spread_sample(sample)))
            networks.append(network)
        networks = self.train(
            networks, [own[len(done.stages) :] for own, done in zip(stages, self._progress, strict=True)]
        )
        if shared is not None:
            reached = zip(networks, self._progress, strict=True)
            shared |= {key: copy.deepcopy(each) for key, each in zip(keys, reached, strict=True) if key}
        return networks

    def train(self, networks: Sequence[Network], stages: Stages, target: Target | None = None) -> list[Network]:
        """Copies of the networks that have been through these stages. The target has the source's axes."""
        trained = [copy.deepcopy(network).moved_to(self.device) for network in networks]
        digest = _digest(target.windows, b"") if target and self.checkpoints else ""

        def work(place: int, step_done: Callable[[int], None]) -> None:
            progress, steps = self._progress[place], self.settings.steps or 1
            own_steps = min(steps, self.members[place].most_steps or steps)
            for stage in stages[place]:
                before, position = sum(each.steps(self.settings) for each in progress.stages), len(progress.stages)
                progress.stages.append(stage)
                context = Context(
                    member=self.members[place],
                    spec=self.job.spec,
                    settings=self.settings.model_copy(update={"steps": own_steps}),
                    source=self.job.source,
                    target=None if stage.takes == "nothing" else target,
                    untrained=self._are_new and not position,
                    seed=(self.settings.seed, place + 1000 * position),
                    checkpoint=self._checkpoint(place, digest),
                    report=lambda done, before=before: step_done(before + done * steps // own_steps),  # type: ignore[misc]
                )
                if history := stage.run(trained[place], context):
                    progress.histories.append(history)
            step_done(sum(each.steps(self.settings) for each in progress.stages))

        # Those with a series in time cost the most, and go first so that the workers end together.
        order = sorted(range(len(trained)), key=lambda place: -trained[place].input_shape[-1])
        small = [place for place in order if self.device.type == "cpu" and _side_by_side(trained[place], stages[place])]
        side_by_side(work, [place for place in order if place not in small], False, self.report)
        self._workers = side_by_side(work, small, bool(small), self.report)
        return trained

    def _checkpoint(self, place: int, target_digest: str) -> Checkpoint | None:
        """For the member's latest stage."""
        if not self.checkpoints:
            return None
        stages = self._progress[place].stages
        facts = [self._source_digest, target_digest, self.members[place], stages]
        facts.append(self.settings.model_dump_json(exclude={"device", "precision", "checkpoint_seconds"}))
        name = f"{place}-{len(stages) - 1}" if len(stages) > 1 else str(place)
        return Checkpoint(self.checkpoints / f"{name}.safetensors", hashlib.sha256(repr(facts).encode()).hexdigest())

    def _key(self, place: int, stages: Sequence[Stage]) -> tuple[object, ...]:
        """All that decides a network after these stages."""
        settings = self.settings
        losses = [stage.loss for stage in stages if isinstance(stage, Training)]
        common = settings.model_dump_json(exclude=_NOT_OF_THE_WEIGHTS | settings.tables.keys())
        facts = [self.members[place], stages, common, [loss.options_in(settings) for loss in losses]]
        return place, self._source_digest, repr(facts), str(self.device), settings.precision, self.job.backbone, *losses

    @cached_property
    def _source_digest(self) -> str:
        source, facts = self.job.source, self.job.spec.model_dump_json().encode()
        return _digest(source.windows, facts + source.labels.tobytes() + source.domains.tobytes()) if source else ""

    def summary(self) -> dict[str, Any]:
        """The facts of training so far, for metrics.json."""
        histories = [history for progress in self._progress for history in progress.histories]
        earlier = sum(history.restored_seconds for history in histories) / self._workers
        steps = sum(history.step for history in histories)
        return {
            "steps": self.settings.steps if steps else 0,
            "train_seconds": round(time.monotonic() - self._began + earlier, 3),
            "device": self.device.type,
            "step_seconds": round(sum(history.seconds for history in histories) / max(steps, 1), 6),
            "members": [
                {"name": member.name, "steps": progress.steps}
                for member, progress in zip(self.members, self._progress, strict=True)
            ],
            "losses": [_losses(progress.histories) for progress in self._progress],
        }


def _side_by_side(network: Network, stages: Sequence[Stage]) -> bool:
    """Whether it repeats in a thread beside others. harda's own code draws nothing from torch's global generator."""
    used = [*map(type, stages), *(stage.loss for stage in stages if isinstance(stage, Training))]
    ours = all(each.__module__.startswith("harda.") for each in used)
    return ours and vars(type(network.backbone)).get("side_by_side", False)


def _losses(histories: Sequence[History]) -> list[dict[str, float]]:
    """One member's losses, with the steps of its stages counted on."""
    befores = itertools.accumulate((history.step for history in histories), initial=0)
    return [
        entry | {"step": before + entry["step"]}
        for history, before in zip(histories, befores, strict=False)
        for entry in history.losses
    ]


def _digest(windows: WindowArray, facts: bytes) -> str:
    digest = hashlib.sha256(facts + str(len(windows)).encode())
    for batch in batches(windows):
        digest.update(batch.numpy().data)
    return digest.hexdigest()
