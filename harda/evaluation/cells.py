"""A benchmark's cell: one pair, one method, one seed."""

import hashlib
import json
import shutil
import time
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from harda import __version__
from harda.adapter import Adapter
from harda.configs.benchmark import FOREST, MAJORITY, ORACLE, SOURCE_ONLY, Pair, TargetMix
from harda.configs.schema import Settings
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.evaluation.forest import forest_predictions
from harda.evaluation.scores import score
from harda.evaluation.task import Task, dataset_for, labelled, smoothed
from harda.training.runner import Shared

Scores = dict[str, float]
SMOOTHED = "smoothed_"  # before a metric's name


@dataclass(frozen=True)
class Cell:
    row: str
    pair: Pair
    settings: Settings
    data: Path
    inputs: str  # a hash of the data set and of the user's own classes
    folder: Path
    mix: TargetMix | None = None

    def __str__(self) -> str:
        return f"{self.row}, {self.pair}, seed {self.settings.seed}"

    @property
    def path(self) -> Path:
        """Named by a hash of all that decides the result, so that a finished cell is found again."""
        settings = self.settings.model_dump(exclude={"checkpoint_seconds"})
        facts = [__version__, self.inputs, str(self.pair), settings, self.mix]
        return self.folder / f"{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]}.json"


def run_cell(cell: Cell) -> Scores:
    """Train and score. This is what a worker runs, so it reads the data set by its path."""
    began, dataset = time.monotonic(), Dataset(cell.data)
    if cell.settings.method not in (MAJORITY, FOREST):
        dataset = dataset_for(cell.settings, dataset)
    task, checkpoints = Task(dataset, cell.pair.source, cell.pair.target), cell.path.with_suffix(".unfinished")
    test = labelled(dataset, (task.target,), "test")
    if not len(test.labels):
        raise HardaError(f"{task.target} has no labelled test windows in {dataset.path}.")
    extra: Scores = {}
    if cell.settings.method == MAJORITY:
        names, counts = np.unique(task.source.labels, return_counts=True)
        predicted = np.full(len(test.labels), names[counts.argmax()])
    elif cell.settings.method == FOREST:
        predicted = forest_predictions(task.source.windows, task.source.labels, test.windows, cell.settings.seed)
    else:
        model = _model(cell, task, checkpoints)
        predicted = model.predict(test.windows)
        extra = {"steps": model.settings_.steps or 0, "seconds": model.training_["train_seconds"]}
        if cell.settings.recipe == "auto" and model.info_.transitions:
            over_time = score(test.labels, smoothed(model, dataset, task.target), dataset.info.null_class)
            extra |= {f"{SMOOTHED}{metric}": value for metric, value in over_time.items()}
        shutil.rmtree(checkpoints, ignore_errors=True)
    return (
        score(test.labels, predicted, dataset.info.null_class) | {"seconds": round(time.monotonic() - began, 2)} | extra
    )


def _model(cell: Cell, task: Task, checkpoints: Path) -> Adapter:
    if cell.settings.method == ORACLE:
        return _oracle(task, cell.settings, checkpoints)
    target = task.mixed_target(cell.mix, cell.settings.seed) if cell.mix else None
    return task.fit(
        cell.settings, checkpoints, False, _shared(cell.inputs, cell.pair.source, cell.settings.seed), target
    )


@lru_cache(maxsize=1)
def _shared(inputs: str, source: tuple[str, ...], seed: int) -> Shared:
    """What this process has trained on the source alone, kept while its cells have that source and seed."""
    return {}


def _oracle(task: Task, settings: Settings, checkpoints: Path) -> Adapter:
    """Trained on the target's own train labels: a ceiling to compare with, and no method of adaptation."""
    own = labelled(task.dataset, (task.target,), "train")
    adapter = task.adapter(settings.model_copy(update={"method": SOURCE_ONLY}))
    return adapter.fit(own.windows, own.labels, checkpoints=checkpoints)
