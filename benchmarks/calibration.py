"""`calibrate` on AdaTime's ten HAR pairs, from a source-only model of each recipe.

python benchmarks/calibration.py HAR.h5
"""

import sys
import time

import numpy as np
import pandas as pd

from harda import Dataset
from harda.configs.benchmark import find_benchmark
from harda.configs.schema import Settings
from harda.evaluation.scores import score
from harda.evaluation.task import Task, labelled


def main(path: str) -> None:
    dataset, rows = Dataset(path), []
    for pair in find_benchmark("adatime-har")[0].pairs:
        task, test = Task(dataset, pair.source, pair.target), labelled(dataset, (pair.target,), "test")
        labels = dataset.labels(pair.target, "train")  # only to make recordings of one activity
        for recipe in ("auto", "paper"):
            shipped = task.fit(Settings.model_validate({"method": "source-only", "recipe": recipe}))
            began = time.perf_counter()
            models = [shipped, shipped.calibrate(task.target_windows)]
            seconds = time.perf_counter() - began
            models += [shipped.calibrate(task.target_windows.select(labels == one)) for one in np.unique(labels)]
            before, after, *single = (score(test.labels, each.predict(test.windows))["macro_f1"] for each in models)
            rows.append((str(pair), recipe, before, after, min(single), seconds))
    table = pd.DataFrame(rows, columns=["pair", "recipe", "shipped", "calibrated", "worst single activity", "seconds"])
    print(table.round(3).to_string(), table.groupby("recipe").mean(numeric_only=True).round(3), sep="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
