"""A benchmark's cell: one pair, one method, one seed."""

import hashlib
import json
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harda import __version__
from harda.adapter import Adapter
from harda.configs.benchmark import MAJORITY, ORACLE, SOURCE_ONLY, Pair
from harda.configs.schema import Settings
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.evaluation.scores import score
from harda.evaluation.task import Task, labelled, smoothed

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

    def __str__(self) -> str:
        return f"{self.row}, {self.pair}, seed {self.settings.seed}"

    @property
    def path(self) -> Path:
        """Named by a hash of all that decides the result, so that a finished cell is found again."""
        facts = [__version__, self.inputs, str(self.pair), self.settings.model_dump(exclude={"checkpoint_seconds"})]
        return self.folder / f"{hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:20]}.json"


def run_cell(cell: Cell) -> Scores:
    """Train and score. This is what a worker runs, so it reads the data set by its path."""
    began, dataset = time.monotonic(), Dataset(cell.data)
    task, checkpoints = Task(dataset, cell.pair.source, cell.pair.target), cell.path.with_suffix(".unfinished")
    test = labelled(dataset, (task.target,), "test")
    if not len(test.labels):
        raise HardaError(f"{task.target} has no labelled test windows in {dataset.path}.")
    extra: Scores = {}
    if cell.settings.method == MAJORITY:
        names, counts = np.unique(task.source.labels, return_counts=True)
        predicted = np.full(len(test.labels), names[counts.argmax()])
    else:
        model = (
            _oracle(task, cell.settings, checkpoints)
            if cell.settings.method == ORACLE
            else task.fit(cell.settings, checkpoints)
        )
        predicted = model.predict(test.windows)
        if cell.settings.recipe == "auto" and model.info_.transitions:
            over_time = score(test.labels, smoothed(model, dataset, task.target), dataset.info.null_class)
            extra = {f"{SMOOTHED}{metric}": value for metric, value in over_time.items()}
        shutil.rmtree(checkpoints)
    return (
        score(test.labels, predicted, dataset.info.null_class) | extra | {"seconds": round(time.monotonic() - began, 2)}
    )


def _oracle(task: Task, settings: Settings, checkpoints: Path) -> Adapter:
    """Trained on the target's own train labels: a ceiling to compare with, and no method of adaptation."""
    own = labelled(task.dataset, (task.target,), "train")
    adapter = task.adapter(settings.model_copy(update={"method": SOURCE_ONLY}))
    return adapter.fit(own.windows, own.labels, checkpoints=checkpoints)
