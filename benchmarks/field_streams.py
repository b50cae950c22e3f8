"""An adapting stream on the field tasks, beside the shipped model.

python benchmarks/field_streams.py FOLDER/*.npz [--fold 0] [--seed 0] [--days 7]

`stream` is pushed a wearer's early and then their late recordings, and is scored on the labels that it gave the late
ones as they came. For `stream-moved` the device is turned from the late ones on. With --days, each task's first wearer
is simulated instead: over and over, a minute of one early recording and nine of the stillest, with noise.
"""

import argparse
import itertools
import pickle
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from field_tasks import read_task

from harda import Adapter, HardaWarning
from harda.evaluation.wearers import Wearer, macro_f1, mounting, summary

Recording = tuple[np.ndarray, np.ndarray]  # (samples, channels), and a label for each sample


def recordings_of(path: Path, person: str, part: str) -> list[Recording]:
    """In the order of `read_task`."""
    with np.load(path) as file:
        task = dict(file)
    cuts, labels = np.cumsum(task["length"])[:-1], np.append(task["classes"], "")[task["label"]]
    found = list(zip(np.split(task["signal"].T.astype(np.float32), cuts), np.split(labels, cuts), strict=True))
    order = np.random.default_rng(0).permutation(len(found))
    return [found[at] for at in order if (task["person"][at], task["part"][at]) == (person, part)]


def streamed(shipped: Adapter, early: list[Recording], late: list[Recording]) -> float:
    length, stride = shipped.spec_.samples, shipped.spec_.usual_stride
    stream, truth, said = shipped.stream(stride=stride, adapt=True), [], []
    for number, (signal, labels) in enumerate(early + late):
        predictions = [*stream.push(signal), *stream.flush()]
        stream.reset()
        if number >= len(early):
            said += [each.label for each in predictions]
            truth += list(labels[length // 2 :: stride][: len(predictions)])
    is_known = np.array(truth) != ""
    return macro_f1(np.array(truth)[is_known], np.array(said)[is_known])


def days_of_rest(shipped: Adapter, wearer: Wearer, early: list[Recording], days: int) -> Iterator[dict[str, Any]]:
    rng, minute = np.random.default_rng(0), round(60 * (shipped.spec_.rate_hz or 1))
    rest, *others = sorted((signal for signal, _ in early), key=lambda each: np.diff(each, axis=0).std())

    def copies(signal: np.ndarray, samples: int) -> np.ndarray:
        rolled = [np.roll(signal, rng.integers(len(signal)), axis=0) for _ in range(samples // len(signal) + 1)]
        return rng.normal(np.concatenate(rolled)[:samples], 0.2 * np.diff(signal, axis=0).std(axis=0))

    stream, activities = shipped.stream(adapt=True), itertools.cycle(others)
    for day in range(1, days + 1):
        for activity in itertools.islice(activities, 24 * 6):
            stream.push(np.concatenate([copies(activity, minute), copies(rest, 9 * minute)]))
        models = {"shipped": shipped, "stream": stream.model}
        scores = {
            row: round(macro_f1(wearer.late_labels, each.predict(wearer.late)), 3) for row, each in models.items()
        }
        yield {"day": day, **scores, "pickled kB": len(pickle.dumps(stream)) // 1000}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--fold", type=int, default=0, choices=range(3))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--days", type=int)
    options, cells = parser.parse_args(), []
    warnings.simplefilter("ignore", HardaWarning)
    for path in options.tasks:
        trial, wearers = read_task(path, options.fold, options.seed)
        if options.days:
            early = recordings_of(path, wearers[0].name, "early")
            for day in days_of_rest(trial.shipped, wearers[0], early, options.days):
                print(path.stem, day, flush=True)
            continue
        for wearer in wearers:
            early, late = (recordings_of(path, wearer.name, part) for part in ("early", "late"))
            moved = [(signal @ mounting(wearer, trial.shipped.spec_).T, labels) for signal, labels in late]
            scores = {
                "shipped": trial.score("shipped", wearer),
                "stream": streamed(trial.shipped, early, late),
                "stream-moved": streamed(trial.shipped, early, moved),
            }
            facts = {"task": path.stem, "seed": options.seed, "wearer": wearer.name}
            cells += [facts | {"row": row, "score": score} for row, score in scores.items()]
    if cells:
        table = pd.DataFrame(cells)
        print(table.pivot_table("score", "row", "task", sort=False).join(summary(table)).round(3).to_string())


if __name__ == "__main__":
    main()
