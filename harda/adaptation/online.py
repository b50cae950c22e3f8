"""Calibration that goes on while a device is worn.

Each update starts from the same model and solves again over a memory of windows, since updating a model on top of its
own mistakes drifts (Press et al. 2023). The members never change, so all wearers can share them.
"""

import copy
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch

from harda.adaptation.align_axes import AlignAxes, mutual_information
from harda.adaptation.class_coverage import ClassCoverage
from harda.adaptation.label_propagation import LabelPropagation
from harda.adaptation.memory import Memory
from harda.adaptation.prototypes import Prototypes
from harda.adaptation.remount import Remount
from harda.adaptation.sample_weights import SampleWeights
from harda.adaptation.schedule import Schedule
from harda.adaptation.step import Context, Step
from harda.data.reading.options import some
from harda.data.sensors import devices
from harda.errors import HardaError
from harda.model.ensemble import Model
from harda.model.profile import Profile
from harda.training.domains import Job
from harda.training.statistics import drawn_by
from harda.training.trainer import Trainer

_ON_CACHED_FEATURES = SampleWeights, ClassCoverage, LabelPropagation, Prototypes


class Update(NamedTuple):
    model: Model
    memory: Memory


class Turn(NamedTuple):
    """What a search found."""

    further: np.ndarray | None  # (channels, channels), to be applied after the model's turn
    after: torch.Tensor | None  # the model's turn when the search began


class Learner:
    """What one stream knows of its wearer, and when to learn more.

    `update` and `search` give jobs that touch nothing of the learner, and so can run in another thread while it goes
    on observing. Their results go to `adopt` and `adopt_turn`. Only one update may be under way at a time.
    """

    def __init__(self, model: Model, steps: Sequence[Step], stride: int) -> None:
        self.schedule = Schedule()
        self._steps = [  # with no probe that would change the members
            step.model_copy(update={"probe": 0}) if isinstance(step, ClassCoverage) else step
            for step in steps
            if isinstance(step, _ON_CACHED_FEATURES) and step.only != "adapt"
        ]
        self._align = next((step for step in steps if isinstance(step, AlignAxes)), None)
        if not devices(model.info.spec.channels):
            self._align = None
        windows_a_second = (model.info.spec.rate_hz or stride) / stride
        self._most_unlearned = max(int(self.schedule.update_seconds * windows_a_second), 1)
        self._most_unsearched = max(int(self.schedule.search_seconds * windows_a_second), self.schedule.first_search)
        self.start_from(model, 0)

    def start_from(self, model: Model, windows_learned: int) -> None:
        """Forget all but what this model knows of the wearer."""
        self.model, self._windows_before = model, windows_learned
        self._earlier = model if model.wearer is not None else None
        self._start = model.replace(turn=None, wearer=None, channel_space=None, anchor=model.anchor or model)
        self._shipped_turn = (model.anchor or model).turn
        self._memory: Memory | None = None
        self._fresh: deque[Memory] = deque()
        self._are_familiar: deque[bool] = deque(maxlen=self.schedule.windows_a_check)
        self._seen = self._learned = 0  # windows in all, and at the last update
        self._number = self._first_number = 0  # of the latest window, and the one before this recording's first
        self._latest_middle, self._next_search = -np.inf, self.schedule.first_search
        self._further: np.ndarray | None = None
        self.is_update_due = False

    @property
    def windows_learned(self) -> int:
        return self._windows_before + self._learned

    @property
    def has_unlearned(self) -> bool:
        return bool(self._fresh)

    @property
    def windows_to_check(self) -> int:
        """Until an update can next be due."""
        to_check = self.schedule.windows_a_check - self._seen % self.schedule.windows_a_check
        return max(min(to_check, self._learned + self._most_unlearned - self._seen), 1)

    @property
    def is_search_due(self) -> bool:
        return self._align is not None and self._learned >= self._next_search

    def begin_recording(self) -> None:
        self._first_number, self._latest_middle = self._number, -np.inf

    def observe(
        self,
        windows: np.ndarray,
        points: np.ndarray,
        probabilities: np.ndarray,
        familiarity: np.ndarray,
        middles: np.ndarray,
        follows: bool,
    ) -> None:
        """The next windows, as `Memory` describes them. The first may or may not follow the last one before."""
        if middles[0] <= self._latest_middle:  # the clock was set back
            self.begin_recording()
        count, first = len(windows), self._number + (1 if follows else 2)
        numbers = np.arange(first, first + count)
        self._fresh.append(Memory(windows, points.copy(), probabilities.copy(), numbers, middles, np.full(count, -1)))
        self._seen, self._number, self._latest_middle = self._seen + count, first + count - 1, middles[-1]
        while self._number - self._fresh[0].numbers[0] > self.schedule.most_fresh:
            self._fresh.popleft()
        self._are_familiar += (familiarity >= 1).tolist()
        unlearned = self._seen - self._learned
        if self._seen % self.schedule.windows_a_check < count and unlearned >= self.schedule.windows_a_check:
            is_surprised = sum(self._are_familiar) < self.schedule.windows_a_check / 2
            self.is_update_due |= is_surprised or unlearned >= self.schedule.growth * self._learned
        self.is_update_due |= unlearned >= self._most_unlearned

    def label(self, start: float, end: float, label: Any) -> int:
        """Give a label to those of the latest windows whose middles lie in this time, and count them."""
        names = self.model.info.class_names
        if str(label) not in names:
            raise HardaError(f"The label must be one of the model's classes: {some(names, 40)}.")
        memory, rows, latest = self._gathered(), np.empty(0, int), self.schedule.latest
        if memory:
            is_latest = (memory.numbers > self._first_number) & (memory.numbers >= memory.numbers[-latest:][0])
            rows = np.flatnonzero(is_latest & (start <= memory.middles) & (memory.middles <= end))
        if not (memory and len(rows)):
            raise HardaError(f"None of the recording's last {latest} windows has its middle from {start} to {end} s.")
        labels = memory.labels.copy()
        labels[rows] = names.index(str(label))
        self._memory, self.is_update_due = memory._replace(labels=labels), True
        return len(rows)

    def catch_up(self) -> None:
        """Run what is due, here and now."""
        while self.is_update_due:
            self.adopt(self.update()())
            if self.is_search_due:
                self.adopt_turn(self.search()())

    def update(self) -> Callable[[], Update]:
        memory, further = self._gathered(), self._further
        assert memory
        self._learned, self._further, self.is_update_due = self._seen, None, False
        return partial(self._updated, self.model.turn, memory, further)

    def adopt(self, update: Update) -> None:
        if update.model.turn is not self.model.turn:  # what came meanwhile was encoded with the old one
            self._fresh.clear()
        self.model, self._memory = update

    def search(self) -> Callable[[], Turn]:
        assert self._memory
        self._next_search = min(self.schedule.search_growth * self._learned, self._learned + self._most_unsearched)
        return partial(self._searched, self.model.turn, self._memory)

    def adopt_turn(self, found: Turn) -> None:
        if found.further is not None and found.after is self.model.turn and self._memory:
            self._further, self.is_update_due = found.further, True

    def standalone(self) -> Model:
        """The model with all that has been observed. If its turn is new, so is what it takes for usual input."""
        if self._fresh:
            return self._described(*self._updated(self.model.turn, self._together(), self._further))
        return self._described(self.model, self._memory) if self._memory else self.model

    def _described(self, model: Model, memory: Memory) -> Model:
        if model.turn is None or model.turn is self._shipped_turn:
            return model
        return model.with_info(profile=Profile.of(model.turn.numpy().T @ memory.windows))

    def _together(self) -> Memory:
        return Memory.joined([*([self._memory] if self._memory else []), *self._fresh])

    def _gathered(self) -> Memory | None:
        if self._fresh:
            self._memory = self._together()
            self._fresh.clear()
        return self._memory

    def _context(self, start: Model) -> Context:
        info = start.info
        settings = info.settings.model_copy(update={"device": "cpu"})
        trainer = Trainer(Job(info.spec, len(info.classes), None), info.members, settings)
        return Context(start, trainer, earlier=self._earlier)

    def _updated(self, turn: torch.Tensor | None, memory: Memory, further: np.ndarray | None) -> Update:
        model, first = self._start, 0
        if further is None and self._align and (change := Remount().found(model, memory.windows)):
            further, first = change.turn, len(memory.windows) - change.windows
        if further is not None:
            memory = memory.turned(further, model, first)
            turn = torch.from_numpy(further if turn is None else further @ turn.numpy())
            shipped = torch.eye(len(turn)) if self._shipped_turn is None else self._shipped_turn
            if torch.allclose(turn, shipped, atol=1e-4):
                turn = self._shipped_turn
        target, context = memory.as_target(model), self._context(model)
        for step in self._steps:
            if isinstance(step, LabelPropagation) and len(memory.windows) < 2:  # which makes no graph
                continue
            outcome = step(model, target, context)
            model, target = outcome.model, outcome.target
        assert target.pseudo_labels is not None and model.wearer is not None
        info = model.info.model_copy(update={"given_labels": round(float(model.wearer.counts[1].sum()))})
        return Update(
            model.replace(turn=turn, info=info), memory.thinned(target.pseudo_labels.argmax(axis=1), self.schedule)
        )

    def _searched(self, turn: torch.Tensor | None, memory: Memory) -> Turn:
        assert self._align
        # The search counts its members' operations with hooks, which another thread's windows must not reach.
        model = self._start.replace(networks=copy.deepcopy(self._start.networks), prior=self._start.prior)
        target = memory.as_target(model)
        target = target.replace(weights=SampleWeights().weights(model, target))
        found = self._align(model, target, self._context(model)).model.turn
        if found is not None:
            return Turn(found.numpy(), turn)
        if turn is None or turn is self._shipped_turn:
            return Turn(None, turn)
        # A turn that was taken on a few windows stays only while all of them bear it out.
        back = turn.numpy().T if self._shipped_turn is None else self._shipped_turn.numpy() @ turn.numpy().T
        rows = drawn_by(target.sample_weights, len(memory.windows))
        predicted = np.stack([memory.probabilities[rows], model.embed(back @ memory.windows[rows]).probabilities])
        with_turn, without = mutual_information(predicted)
        return Turn(back if without > with_turn else None, turn)
