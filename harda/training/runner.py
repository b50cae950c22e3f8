"""The one runner: it takes a plan through its stages, with checkpoints and progress."""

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
from harda.data.windows import WindowArray, spread_sample
from harda.models.ensemble import Model, batches
from harda.models.landmarks import Landmarks
from harda.models.network import Network
from harda.training.checkpoint import Checkpoint, History
from harda.training.domains import Job, Source
from harda.training.hardware import find_device, own_torch_state, seed_torch, side_by_side
from harda.training.landmarks import source_landmarks, target_landmarks
from harda.training.plan import Plan, Track, new_network
from harda.training.progress import progress_bar
from harda.training.stages import Context, GuessAgain, Stage, Training
from harda.training.target.intake import Intake, guessed_again, survey

_NOT_OF_THE_WEIGHTS = {"device", "precision", "checkpoint_seconds", "method", "recipe", "members"}
# Smoothed labels and averaging make a model less sure than it may be, and most so where its classes are few.
# This was fitted on people whom the models had not seen.
_SHARPENING, _MOST_SHARPENING = 5.2, 2.2


@dataclass
class _State:
    """How far one track has come."""

    network: Network
    done: int = 0  # stages
    histories: list[History] = field(default_factory=list)

    @property
    def steps(self) -> int:
        return sum(history.step for history in self.histories)


Shared = dict[Hashable, Any]  # what plans have trained with no target, for others that begin alike


@dataclass(frozen=True)
class Trained:
    model: Model
    members: tuple[Member, ...]
    summary: dict[str, Any]  # for metrics.json
    changed: bool  # whether anything was taken from the target


def run(
    plan: Plan, job: Job, checkpoints: Path | None = None, shared: Shared | None = None, verbose: bool = False
) -> Trained:
    """With `checkpoints`, state is kept in that folder, and a later call goes on from it."""
    runner = _Runner(plan, job, checkpoints)
    with own_torch_state(runner.device):
        return runner.run({} if shared is None else shared, verbose)


class _Runner:
    def __init__(self, plan: Plan, job: Job, checkpoints: Path | None) -> None:
        self.plan, self.job, self.checkpoints = plan, job, checkpoints
        self.device, self.workers = find_device(plan.settings.device), 1
        self.landmarks: Landmarks | None = plan.start.landmarks if plan.start else None

    def run(self, shared: Shared, verbose: bool) -> Trained:
        plan, began = self.plan, time.monotonic()
        alone = [
            tuple(itertools.takewhile(lambda stage: stage.takes == "nothing", each.stages)) for each in plan.tracks
        ]
        keys = [self._key(index, stages) for index, stages in enumerate(alone)]
        self.states = [
            self._reused(shared[key]) if key in shared else self._first(index) for index, key in enumerate(keys)
        ]
        total = sum(stage.steps(plan.settings) for track in plan.tracks for stage in track.stages)
        with progress_bar(plan.title, total, verbose and total > sum(state.steps for state in self.states)) as report:
            self._advance(alone, None, report)
            shared |= {key: copy.deepcopy(state) for key, state in zip(keys, self.states, strict=True) if key}
            intake = None
            while any(state.done < len(track.stages) for state, track in zip(self.states, plan.tracks, strict=True)):
                if intake is None:
                    intake = self._intake()
                elif intake.guesses is not None:
                    intake = guessed_again(self._model(self.states), self.job, intake)
                self._advance(list(map(_until_guessing_again, plan.tracks, self.states)), intake, report)

        for state in self.states:
            state.network.moved_to(torch.device("cpu"))
        model = self._model(self.states, intake.turn if intake else None)
        changed = intake is not None and (intake.share > 0 or intake.turn is not None or intake.guesses is not None)
        self._add_levels(model, intake)
        self._finish(model, intake if changed else None)
        return Trained(model, tuple(track.member for track in plan.tracks), self._summary(intake, began), changed)

    def _add_levels(self, model: Model, intake: Intake | None) -> None:
        model.levels = self.plan.start.levels if self.plan.start else None
        if intake and intake.levels and intake.guesses is not None and model.levels_say is not None:
            assert intake.chances is not None
            model.levels = intake.levels.vote(intake.guesses, intake.chances, float(model.levels_say) * intake.trust)

    def _finish(self, model: Model, intake: Intake | None) -> None:
        """Give the model what its confidence and its novelty need. `intake` is None if nothing was taken from it."""
        plan = self.plan
        if earlier := plan.lessons.teacher if plan.lessons else plan.start:
            model.sharpening = earlier.sharpening
        elif plan.sharpen:
            model.sharpening = torch.tensor(_SHARPENING / len(self.job.classes) ** 0.5).clamp(1, _MOST_SHARPENING)
        if plan.lessons and (drawn := plan.lessons.source):
            self.landmarks = source_landmarks(model, Source(drawn.windows, drawn.answers, np.zeros_like(drawn.answers)))
        model.landmarks = self.landmarks
        sees_windows = any(stage.takes == "windows" for track in plan.tracks for stage in track.stages)
        if intake and (plan.survey or sees_windows):
            model.landmarks = target_landmarks(model, self.job, intake, self.landmarks)
        elif self.job.source and self.landmarks is None:
            model.landmarks = source_landmarks(model, self.job.source)

    def _first(self, index: int) -> _State:
        plan, job = self.plan, self.job
        if plan.start:
            return _State(copy.deepcopy(plan.start.networks[index]).moved_to(self.device))
        first = job.source or job.target
        assert first
        seed_torch(self.device, np.random.default_rng([plan.settings.seed, index]))
        network = new_network(plan.tracks[index].member, job, plan.settings)
        network.frontend.fit(torch.from_numpy(spread_sample(first.windows)))
        return _State(network.moved_to(self.device))

    def _reused(self, kept: _State) -> _State:
        state = copy.deepcopy(kept)
        for history in state.histories:
            history.restored_seconds = history.seconds
        return state

    def _model(self, states: Sequence[_State], turn: np.ndarray | None = None) -> Model:
        networks = [state.network for state in states]
        if start := self.plan.start:
            model = Model(networks, start.weights.numpy(), None if start.turn is None else start.turn.numpy())
            model.levels_say = start.levels_say
        else:
            model = Model(networks, turn=turn)
            model.levels_say = torch.tensor(self.plan.levels_say) if self.plan.levels_say else None
        return model

    def _intake(self) -> Intake:
        assert self.job.target
        if self.plan.lessons:
            return self.plan.lessons.wearer
        trained = [state for state in self.states if state.done or self.plan.start]
        # Members that have not trained yet will see the windows otherwise.
        if self.job.source and len(trained) == len(self.states):
            self.landmarks = source_landmarks(self._model(trained), self.job.source)
        if self.plan.survey:
            model = self._model(trained)
            model.landmarks = self.landmarks
            return survey(model, self.job)
        return Intake(self.plan.start.turned(self.job.target.windows) if self.plan.start else self.job.target.windows)

    def _advance(
        self, goals: Sequence[Sequence[Stage]], intake: Intake | None, report: Callable[[int, int], None]
    ) -> None:
        """Take each track to the end of its goal."""
        settings = self.plan.settings

        def work(index: int, step_done: Callable[[int], None]) -> None:
            state = self.states[index]
            for position, stage in enumerate(goals[index][state.done :], state.done):
                before = sum(each.steps(settings) for each in goals[index][:position])
                # A member that has had no other training must train, whatever the target holds.
                untrained = not (position or self.plan.start)
                if stage.takes != "windows" or untrained or (intake and intake.trains):
                    context = Context(
                        member=self.plan.tracks[index].member,
                        spec=self.job.spec,
                        settings=settings,
                        source=self.job.source,
                        target=None if stage.takes == "nothing" else intake,
                        untrained=untrained,
                        seed=(settings.seed, index + 1000 * position),
                        checkpoint=self._checkpoint(index, position),
                        report=lambda done, before=before: step_done(before + done),  # type: ignore[misc]
                        lessons=self.plan.lessons,
                        place=index,
                    )
                    if history := stage.run(state.network, context):
                        state.histories.append(history)
                state.done += 1
            step_done(sum(each.steps(settings) for each in goals[index]))

        together = self.device.type == "cpu" and all(map(_side_by_side, self.plan.tracks, self.states))
        # Those with a series in time cost the most, and go first so that the workers end together.
        order = sorted(range(len(goals)), key=lambda index: -self.states[index].network.input_shape[-1])
        self.workers = side_by_side(work, order, together, report)

    def _checkpoint(self, index: int, position: int) -> Checkpoint | None:
        if not self.checkpoints:
            return None
        track = self.plan.tracks[index]
        facts = [self._source_digest, self._target_digest, track.member, track.stages[: position + 1]]
        facts.append(self.plan.settings.model_dump_json(exclude={"device", "precision", "checkpoint_seconds"}))
        name = f"{index}-{position}" if position else str(index)
        return Checkpoint(self.checkpoints / f"{name}.safetensors", hashlib.sha256(repr(facts).encode()).hexdigest())

    def _key(self, index: int, stages: tuple[Stage, ...]) -> tuple[object, ...] | None:
        """All that decides a network after these stages, which take nothing from the target."""
        if not stages or self.plan.start:
            return None
        settings = self.plan.settings
        losses = [stage.loss for stage in stages if isinstance(stage, Training)]
        common = settings.model_dump_json(exclude=_NOT_OF_THE_WEIGHTS | settings.tables.keys())
        facts = [self.plan.tracks[index].member, stages, common, [loss.options_in(settings) for loss in losses]]
        return index, self._source_digest, repr(facts), str(self.device), settings.precision, self.job.backbone, *losses

    @cached_property
    def _source_digest(self) -> str:
        source, facts = self.job.source, self.job.spec.model_dump_json().encode()
        return _digest(source.windows, facts + source.labels.tobytes() + source.domains.tobytes()) if source else ""

    @cached_property
    def _target_digest(self) -> str:
        return _digest(self.job.target.windows, b"") if self.job.target else ""

    def _summary(self, intake: Intake | None, began: float) -> dict[str, Any]:
        histories = [history for state in self.states for history in state.histories]
        earlier = sum(history.restored_seconds for history in histories) / self.workers
        steps = sum(history.step for history in histories)
        summary: dict[str, Any] = {
            "steps": self.plan.settings.steps if steps else 0,
            "train_seconds": round(time.monotonic() - began + earlier, 3),
            "device": self.device.type,
            "step_seconds": round(sum(history.seconds for history in histories) / max(steps, 1), 6),
            "members": [
                {"name": track.member.name, "steps": state.steps}
                for track, state in zip(self.plan.tracks, self.states, strict=True)
            ],
        }
        if intake and intake.findings:
            summary["target"] = intake.findings
        remarks = [*self.plan.remarks, *(intake.remarks if intake else ())]
        return summary | {"remarks": remarks, "losses": [_losses(state.histories) for state in self.states]}


def _until_guessing_again(track: Track, state: _State) -> Sequence[Stage]:
    ends = (end for end, stage in enumerate(track.stages, 1) if end > state.done and isinstance(stage, GuessAgain))
    return track.stages[: next(ends, None)]


def _side_by_side(track: Track, state: _State) -> bool:
    """Whether it repeats in a thread beside others. harda's own code draws nothing from torch's global generator."""
    used = [type(stage) for stage in track.stages] + [
        stage.loss for stage in track.stages if isinstance(stage, Training)
    ]
    ours = all(each.__module__.startswith("harda.") for each in used)
    return ours and vars(type(state.network.backbone)).get("side_by_side", False)


def _losses(histories: Sequence[History]) -> list[dict[str, float]]:
    """One track's losses, with the steps of its stages counted on."""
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
