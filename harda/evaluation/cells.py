"""A benchmark's cell: one pair, one method, one seed."""

import copy
import hashlib
import json
import shutil
import time
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from harda import __version__
from harda.adapter import Adapter
from harda.configs.benchmark import FOREST, MAJORITY, ORACLE, SOURCE_ONLY, Pair, TargetMix
from harda.configs.schema import LabelCount, Settings
from harda.data.store import Dataset
from harda.data.windows import WindowArray, spread_sample
from harda.errors import HardaError
from harda.evaluation import events
from harda.evaluation.forest import forest_predictions
from harda.evaluation.own_code import Module, forget_changed
from harda.evaluation.task import Task, dataset_for, labelled, smoothed, to_train_on
from harda.files import write_whole
from harda.model.ensemble import Model
from harda.model.event_training import event_classes
from harda.scores import score
from harda.training.statistics import adopt_statistics
from harda.training.trainer import Shared

Scores = dict[str, float]
SMOOTHED, NO_LABELS = "smoothed_", "no_labels_"  # before a metric's name
_MOST_ANSWERS = 1000


@dataclass(frozen=True)
class Outcome:
    """Only `scores` has seen a label of the target. The others are for choosing among tuned cells."""

    scores: Scores  # on the target's test windows
    on_source: Scores = field(default_factory=dict)  # on the source's test windows
    answers: list[int] = field(default_factory=list)  # for some of the target's train windows


@dataclass(frozen=True)
class Cell:
    row: str
    pair: Pair
    settings: Settings
    data: Path
    inputs: str  # a hash of the data set, the recipe and the user's own code
    folder: Path
    mix: TargetMix | None = None
    modules: tuple[Module, ...] = ()  # the user's own code
    tuned: bool = False
    labels: LabelCount | None = None  # of the target, that are handed over

    def __str__(self) -> str:
        return f"{self.row}, {self.pair}, seed {self.settings.seed}"

    @property
    def path(self) -> Path:
        """Named by a hash of all that decides the result, so that a finished cell is found again."""
        settings = self.settings.model_dump(exclude={"checkpoint_seconds"})
        facts: list[object] = [__version__, self.inputs, str(self.pair), settings, self.mix]
        if self.labels or self.pair.of_all:
            facts += [self.labels, self.pair.source]
        if self.tuned:
            facts.append("tuned")
        return self.folder / f"{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]}.json"

    def store(self, outcome: Outcome) -> None:
        write_whole(
            self.path, json.dumps({"cell": str(self), "settings": self.settings.model_dump(), **asdict(outcome)})
        )

    def stored(self) -> Outcome | None:
        try:
            record = json.loads(self.path.read_bytes())
            return Outcome(record["scores"], record.get("on_source", {}), record.get("answers", []))
        except (FileNotFoundError, ValueError, KeyError):
            return None


def run_cell(cell: Cell) -> Outcome:
    """Train and score. This is what a worker runs, so it reads the data set by its path."""
    forget_changed(cell.modules)
    began, dataset = time.monotonic(), Dataset(cell.data)
    has_network = cell.settings.method not in (MAJORITY, FOREST)
    if has_network:
        dataset = dataset_for(cell.settings, dataset)
    task, test = Task(dataset, cell.pair.source, cell.pair.target), labelled(dataset, (cell.pair.target,), "test")
    if not len(test.labels):
        raise HardaError(f"{task.target} has no labelled test windows in {dataset.path}.")
    if not has_network:
        predicted = _without_network(cell, task, dataset.windows(task.target, "test"))
        scores = score(test.labels, predicted[dataset.labels(task.target, "test") != ""], dataset.info.null_class)
        if classes := event_classes_of(cell, dataset):
            in_time = events.EventTest(dataset, task.target, classes)
            scores |= in_time.cell_scores(in_time.truth.spans_of(predicted))
        return Outcome(scores | {"seconds": round(time.monotonic() - began, 2)})

    checkpoints = cell.path.with_suffix(".unfinished")
    model = _model(cell, task, checkpoints)
    shutil.rmtree(checkpoints, ignore_errors=True)

    def scored(model: Adapter) -> Scores:
        by_window = score(test.labels, model.predict(test.windows), dataset.info.null_class)
        return by_window | events.cell_scores(model.model_, dataset, task.target)

    scores = scored(model)
    if cell.labels:
        without = {f"{NO_LABELS}{metric}": value for metric, value in scores.items()}
        given = task.given_labels(cell.labels, cell.mix)
        model = model.with_target_labels(_target(cell, task), given, new_classes=dataset.info.classes)
        scores = scored(model) | without
    scores |= {"steps": model.settings_.steps or 0, "seconds": model.training_["train_seconds"]}
    if cell.settings.recipe == "auto" and model.info_.transitions:
        over_time = score(test.labels, smoothed(model, dataset, task.target), dataset.info.null_class)
        scores |= {f"{SMOOTHED}{metric}": value for metric, value in over_time.items()}
    if not cell.tuned:
        return Outcome(scores)
    answers = model.predict_proba(spread_sample(_target(cell, task), _MOST_ANSWERS)).argmax(axis=1)
    return Outcome(scores, _on_source(model, task), answers.tolist())


def event_classes_of(cell: Cell, dataset: Dataset) -> tuple[str, ...]:
    """Those that the cell's settings name; or else those of the data set, such as OPPORTUNITY's gestures."""
    classes = [name for name in np.unique(dataset.labels(cell.pair.source, "train")).tolist() if name]
    return event_classes(cell.settings, classes, dataset.info.spec) or dataset.info.events


def _without_network(cell: Cell, task: Task, windows: WindowArray) -> np.ndarray:
    if cell.settings.method == FOREST:
        return forest_predictions(task.source.windows, task.source.labels, windows, cell.settings.seed)
    names, counts = np.unique(task.source.labels, return_counts=True)
    return np.full(len(windows), names[counts.argmax()])


def _target(cell: Cell, task: Task) -> WindowArray:
    return task.mixed_target(cell.mix, cell.settings.seed) if cell.mix else task.target_windows


def _on_source(model: Adapter, task: Task) -> Scores:
    """An adapted model has the target's statistics and axes, so a copy of it gets the source's back for this."""
    held_out, networks = labelled(task.dataset, task.sources, "test"), copy.deepcopy(model.model_.networks)
    if not len(held_out.labels):
        return {}
    for network in networks:
        adopt_statistics(network, task.source.windows)
    as_trained = Model(model.info_, networks, weights=model.model_.weights)
    probabilities = as_trained.outputs(held_out.windows).probabilities
    of_truth = (probabilities * (held_out.labels[:, None] == model.classes_)).sum(axis=1)
    scores = score(held_out.labels, model.classes_[probabilities.argmax(axis=1)], task.dataset.info.null_class)
    scores |= events.cell_scores(as_trained, task.dataset, task.sources)
    return scores | {"cross_entropy": float(-np.log(of_truth + 1e-12).mean())}


def _model(cell: Cell, task: Task, checkpoints: Path) -> Adapter:
    if cell.settings.method == ORACLE:
        return _oracle(task, cell.settings, checkpoints)
    shared = _shared(cell.inputs, cell.pair.source, cell.settings.seed)
    return task.fit(cell.settings, checkpoints, False, shared, _target(cell, task))


@lru_cache(maxsize=1)
def _shared(inputs: str, source: tuple[str, ...], seed: int) -> Shared:
    """What this process has trained on the source alone, kept while its cells have that source and seed."""
    return {}


def _oracle(task: Task, settings: Settings, checkpoints: Path) -> Adapter:
    """Trained on the target's own train labels: a ceiling to compare with, and no method of adaptation."""
    own = to_train_on(task.dataset, (task.target,), settings)
    adapter = task.adapter(settings.model_copy(update={"method": SOURCE_ONLY}))
    return adapter.fit(own.windows, own.labels, checkpoints=checkpoints)
