"""What a user would pick in place of harda: a forest, and MiniRocket (Dempster et al. 2021). Neither adapts.

python benchmarks/peers.py --tasks FOLDER/*.npz --pairs watch=data/watch.h5 daily-watch=data/daily.h5

They get the windows and the scores of `field_tasks.py` on fold 0, and those of `harda benchmark NAME`. MiniRocket is
aeon's classifier with its defaults. aeon is no dependency of harda's, so install it in an environment of its own.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from aeon.classification.convolution_based import MiniRocketClassifier
from field_tasks import read_task

from harda import Dataset
from harda.configs.benchmark import find_benchmark
from harda.data.windows import WindowArray
from harda.evaluation.forest import forest_predictions
from harda.evaluation.task import Labelled, Task, labelled
from harda.evaluation.wearers import macro_f1
from harda.scores import score


def predictions(source: Labelled, test: WindowArray, seed: int) -> dict[str, np.ndarray]:
    rocket = MiniRocketClassifier(random_state=seed).fit(np.asarray(source.windows), source.labels)
    return {
        "forest": forest_predictions(source.windows, source.labels, test, seed),
        "MiniRocket": rocket.predict(np.asarray(test)),
    }


def on_wearers(path: Path, seed: int) -> Iterator[dict[str, Any]]:
    trial, wearers = read_task(path, 0, seed)
    late = [np.asarray(wearer.late) for wearer in wearers]
    for row, predicted in predictions(trial.source, np.concatenate(late), seed).items():
        for wearer, own in zip(wearers, np.split(predicted, np.cumsum(list(map(len, late)))[:-1]), strict=True):
            yield {"row": row, "task": path.stem, "case": wearer.name, "score": macro_f1(wearer.late_labels, own)}


def on_pairs(name_and_path: str, seed: int) -> Iterator[dict[str, Any]]:
    name, _, path = name_and_path.partition("=")
    dataset = Dataset(path)
    for pair in find_benchmark(name)[0].pairs:
        source, test = Task(dataset, pair.source, pair.target).source, labelled(dataset, (pair.target,), "test")
        for row, predicted in predictions(source, test.windows, seed).items():
            yield {"row": row, "task": name, "case": str(pair), "score": score(test.labels, predicted)["macro_f1"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tasks", nargs="+", type=Path, default=[], help="the files of field tasks")
    parser.add_argument("--pairs", nargs="+", default=[], metavar="NAME=FILE", help="benchmarks and their data sets")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("results/peers"), help="for every wearer's and pair's score")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    kinds = {
        "wearers": (cell for path in options.tasks for cell in on_wearers(path, options.seed)),
        "pairs": (cell for each in options.pairs for cell in on_pairs(each, options.seed)),
    }
    for kind, found in kinds.items():
        if len(cells := pd.DataFrame(found)):
            cells.to_csv(options.out / f"{kind}.csv", index=False)
            table = cells.pivot_table("score", "task", "row", sort=False)
            table.loc["mean"], table.loc["lowest"] = table.mean(), cells.groupby("row")["score"].min()
            print(table.round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
