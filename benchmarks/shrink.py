"""How far a student falls behind its teacher, in macro F1 on the test windows of some benchmarks' pairs.

python benchmarks/shrink.py watch=data/watch.h5 hapt=data/hapt.h5 daily-watch=data/daily.h5

The teacher is adapted to the target's train windows. It is then shrunk on those, on their `idle` mix, and on their
`half` mix with the source. `float` is the first of these students before its weights are rounded to 8 bits.
"""

import copy
import sys
import time
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
from torch import nn

from harda import Adapter, Dataset, HardaError
from harda.configs import PRESETS, read_toml
from harda.configs.schema import Settings
from harda.evaluation.task import Task, labelled
from harda.networks.tiny import Tiny
from harda.scores import score


def measure(task: Task) -> dict[str, Any]:
    teacher, test = task.fit(Settings()), labelled(task.dataset, (task.target,), "test")

    def macro_f1(model: Adapter) -> float:
        return score(test.labels, model.predict(test.windows))["macro_f1"]

    row: dict[str, Any] = {"teacher": macro_f1(teacher)}
    with mock.patch.object(Tiny, "train", nn.Module.train):  # which leaves the rounding out
        began = time.process_time()
        unrounded = teacher.shrink(task.target_windows)
        row["seconds"] = time.process_time() - began
    student = copy.deepcopy(unrounded)
    student.model_.train().eval()
    row |= {"float": macro_f1(unrounded), "student": macro_f1(student)}
    row["idle"] = macro_f1(teacher.shrink(task.mixed_target("idle", 0)))
    row["half"] = macro_f1(teacher.shrink(half := task.mixed_target("half", 0), task.source.windows))
    try:
        teacher.shrink(half, steps=1)
    except HardaError:
        return row | {"half alone is refused": True}
    return row | {"half alone is refused": False}


if __name__ == "__main__":
    rows = {}
    for name, _, file in (argument.partition("=") for argument in sys.argv[1:]):
        for pair in read_toml(Path(PRESETS, "benchmarks", f"{name}.toml"))["pairs"]:
            source, target = pair.split(">")
            rows[name, pair] = measure(Task(Dataset(file), (source,), target))
            print(name, pair, pd.Series(rows[name, pair], dtype=float).round(3).to_dict(), file=sys.stderr, flush=True)
    table = pd.DataFrame.from_dict(rows, orient="index").astype(float)
    means = table.groupby(level=0, sort=False).mean()
    means.loc["all pairs"] = table.mean()
    print(means.round(3).to_string())
