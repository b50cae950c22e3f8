"""What a WiFi model that learned its room on one day scores on a later one.

python benchmarks/later_day.py WIFI-DAYS.h5

The data set has the rounds day1-1 to day1-3 and day2-4 to day2-6. A model trains on one round of the first day and
adapts to the next. It is scored on all windows of the second day, and then calibrated again on each round's train
windows and scored on its test windows.
"""

import sys
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from harda import Dataset, HardaWarning
from harda.configs.schema import Settings
from harda.evaluation.given import first_of_each
from harda.evaluation.task import Task, labelled
from harda.evaluation.wearers import macro_f1
from harda.training.trainer import Shared

LATER = ("day2-4", "day2-5", "day2-6")


def shuffled(dataset: Dataset, name: str) -> tuple[np.ndarray, np.ndarray]:
    """A round's train windows and their labels, which the file has by class."""
    train = labelled(dataset, (name,), "train")
    order = np.random.default_rng(0).permutation(len(train.labels))
    return train.windows[order], train.labels[order]


def scores(task: Task) -> Iterator[dict[str, float]]:
    source, shared, (windows, labels) = task.source, Shared(), shuffled(task.dataset, task.target)
    shipped = task.adapter(Settings()).fit(source.windows, source.labels, shared=shared)
    models = {
        "shipped": shipped,
        "adapt": task.fit(Settings(), shared=shared),
        "calibrate": shipped.calibrate(windows),
        "three": shipped.calibrate(windows, y_target=first_of_each(labels, 3, task.target)),
        "all": shipped.calibrate(windows, y_target=labels),
    }
    for name in LATER:
        train, test = (labelled(task.dataset, (name,), split) for split in ("train", "test"))
        whole, truth = np.concatenate([train.windows, test.windows]), np.concatenate([train.labels, test.labels])
        again = models["calibrate"].calibrate(shuffled(task.dataset, name)[0])
        yield {row: macro_f1(truth, model.predict(whole)) for row, model in models.items()} | {
            "shipped, on test windows": macro_f1(test.labels, shipped.predict(test.windows)),
            "calibrated again, on test windows": macro_f1(test.labels, again.predict(test.windows)),
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore", HardaWarning)  # that the models are stale
    tasks = [Task(Dataset(sys.argv[1]), (f"day1-{source}",), f"day1-{source % 3 + 1}") for source in (1, 2, 3)]
    print(pd.DataFrame(row for task in tasks for row in scores(task)).mean().round(3).to_string())
