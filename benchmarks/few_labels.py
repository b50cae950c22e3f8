"""What a few given labels gain, and whether `suggest` chooses them well. Scores are macro F1 on the test windows.

python benchmarks/few_labels.py DAILY.h5:watch1>watch2 GESTURES.h5:subject1>subject2 [--trials none,three] [--seeds 3]

Quote each pair for the shell. Scores are added to a CSV file, and those that it has are not run again.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from harda import Adapter, Dataset
from harda.configs.benchmark import TargetMix
from harda.configs.schema import Settings
from harda.data.windows import WindowArray
from harda.evaluation.mixes import stillest
from harda.evaluation.task import Task, labelled
from harda.training.trainer import Shared

TRIALS = {
    "none": "no labels; also the expected calibration error of `confidence`",
    "three": "the first three train windows of each class",
    "all": "every label of the train windows",
    "half": "three each of every other class; the score is the change in the other classes' F1",
    "wrong": "as `three`, with one label in ten changed to another class",
    "lacking": "as `three`, in a target cut down to every other class; the score is the change against no labels",
    "suggested": "three times as many windows as there are classes, chosen by `suggest`",
    "random": "as many, chosen at random",
    "idle-suggested": "the same on a target of which four fifths is its stillest class",
    "idle-random": "",
}
KEYS = ["pair", "seed", "trial"]
GAPS = [f"gap{place}" for place in range(10)]


def calibration_gaps(model: Adapter, windows: WindowArray, truth: np.ndarray) -> dict[str, float]:
    """Confidence less accuracy in each of ten bins of equal width, times the bin's share of the windows."""
    probabilities = model.predict_proba(windows)
    confidence, is_right = probabilities.max(axis=1), model.classes_[probabilities.argmax(axis=1)] == truth
    gaps = np.bincount(np.minimum(confidence * len(GAPS), len(GAPS) - 1).astype(int), confidence - is_right, len(GAPS))
    return dict(zip(GAPS, gaps / len(truth), strict=True))


def measured(task: Task, seed: int, trials: Sequence[str], shared: Shared) -> Iterator[dict[str, object]]:
    test, truth = labelled(task.dataset, (task.target,), "test"), task.given_labels("all")
    classes = np.unique(truth[truth != ""])

    @cache
    def adapted(mix: TargetMix | None) -> tuple[Adapter, WindowArray]:
        windows = task.mixed_target(mix, seed) if mix else task.target_windows
        return task.fit(Settings(seed=seed), shared=shared, target=windows), windows

    def f1(model: Adapter, only: np.ndarray | None = None) -> float:
        return f1_score(test.labels, model.predict(test.windows), labels=only, average="macro", zero_division=0)

    for trial in trials:
        model, windows = adapted("idle" if trial.startswith("idle") else "half" if trial == "lacking" else None)
        given, rng = task.given_labels(3, "half" if trial == "lacking" else None), np.random.default_rng(seed)
        if trial == "all":
            given = truth
        elif trial == "half":
            given = np.where(np.isin(given, classes[::2]), given, "")
        elif trial == "wrong":
            rows = rng.choice(np.flatnonzero(given != ""), round(0.3 * len(classes)), replace=False)
            given[rows] = [rng.choice(classes[classes != name]) for name in given[rows]]
        elif trial.endswith(("suggested", "random")):
            known = np.r_[truth, [stillest(task.target_windows, truth)] * (len(windows) - len(truth))]
            count = 3 * len(classes)
            rows = rng.choice(len(windows), count, False) if "random" in trial else model.suggest(windows, count)
            given = np.where(np.isin(np.arange(len(windows)), rows), known, "")
        taught = model if trial == "none" else model.with_target_labels(windows, given)
        others = classes[1::2] if trial in ("half", "lacking") else None
        score = f1(taught, others) - (0 if others is None else f1(model, others))
        yield {"trial": trial, "score": score} | calibration_gaps(taught, test.windows, test.labels)


def each_pair(
    options: argparse.Namespace,
    trials: Sequence[str],
    measure: Callable[[Task, int, Sequence[str], Shared], Iterator[dict[str, object]]],
    new_shared: type[Shared],
) -> pd.DataFrame:
    """Run what the CSV file lacks, and give all its rows."""
    rows = pd.read_csv(options.out).to_dict("records") if options.out.exists() else []
    for seed in range(options.seeds):
        for path, pair in (each.rsplit(":", 1) for each in options.pairs):
            source, target = pair.split(">")
            name, done = f"{Path(path).stem} {pair}", {tuple(row[key] for key in KEYS) for row in rows}
            todo = [trial for trial in trials if (name, seed, trial) not in done]
            for row in measure(Task(Dataset(path), (source,), target), seed, todo, new_shared()) if todo else ():
                rows.append({"pair": name, "seed": seed} | row)
                pd.DataFrame(rows).to_csv(options.out, index=False)
    return pd.DataFrame(rows)


def parser_for(description: str | None, out: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs", nargs="+", metavar="FILE.h5:SOURCE>TARGET")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path(out))
    return parser


def main(new_shared: type[Shared] = dict) -> None:
    parser = parser_for(
        f"{__doc__}\n" + "\n".join(f"{name}: {what}" for name, what in TRIALS.items()), "few_labels.csv"
    )
    parser.add_argument("--trials", default=",".join(TRIALS))
    options = parser.parse_args()
    if unknown := set(trials := options.trials.split(",")) - TRIALS.keys():
        parser.error(f"there is no trial {unknown.pop()}")
    table = each_pair(options, trials, measured, new_shared)
    table["error"], table["data"] = table[GAPS].abs().sum(axis=1), table["pair"].str.split().str[0]
    for title, column, how in (
        ("Score", "score", "mean"),
        ("Calibration error", "error", "mean"),
        ("Seeds", "seed", "count"),
    ):
        by_pair = table.pivot_table(column, "pair", "trial", how, sort=False)
        print(title, pd.concat([by_pair, by_pair.mean().to_frame("mean").T]).round(3).to_string(), sep="\n", end="\n\n")
    pooled = table.groupby(["data", "trial", "seed"])[GAPS].mean().abs().sum(axis=1).groupby(["data", "trial"]).mean()
    print("Calibration error over all of a data set's pairs", pooled.unstack().round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
