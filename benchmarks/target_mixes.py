"""The default and `calibrate` beside the same settings with no target, on fair and on lopsided targets.

python benchmarks/target_mixes.py hapt=HAPT.h5 gestures=GESTURES.h5 [--mixes fair,idle,half] [--also calibrate,dann]

Each name is a benchmark's. The default's scores are those of `harda benchmark NAME --target-mix MIX`, but the mixes of
a pair share one model with no target. Scores are added to a CSV file, and those that it has are not run again.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from few_labels import calibration_gaps

from harda import Dataset
from harda.configs.benchmark import find_benchmark
from harda.configs.schema import Settings
from harda.data.windows import WindowArray
from harda.evaluation.mixes import padded
from harda.evaluation.task import Task, labelled, smoothed
from harda.scores import score
from harda.training.trainer import Shared

KEYS = ["task", "pair", "seed", "mix"]
SHORT_SECONDS, NULL_SHARE = 120, 0.83


def target_of(task: Task, mix: str, seed: int) -> WindowArray:
    """Besides a benchmark's mixes: `two` activities, two minutes in all (`short`), and `null` at 83%."""
    if mix == "fair":
        return task.target_windows
    if mix in ("idle", "half"):
        return task.mixed_target("idle" if mix == "idle" else "half", seed)
    windows, labels = task.dataset.windows(task.target, "train"), task.dataset.labels(task.target, "train")
    spec, rng = task.dataset.info.spec, np.random.default_rng(seed)
    if mix == "two":
        return windows.select(np.flatnonzero(np.isin(labels, rng.choice(np.unique(labels[labels != ""]), 2, False))))
    if mix == "null":
        return padded(windows, windows.select(np.flatnonzero(labels == task.dataset.info.null_class)), NULL_SHARE, seed)
    assert mix == "short" and spec.rate_hz
    count = int(SHORT_SECONDS * spec.rate_hz / (spec.stride or spec.samples))
    firsts = np.linspace(0, len(windows) - 4, count // 4).astype(int)
    return windows.select((firsts[:, None] + np.arange(4)).ravel())


def measured(
    task: Task, metric: str, seed: int, mixes: Sequence[str], also: Sequence[str], shared: Shared
) -> Iterator[dict[str, object]]:
    """The mix `foreign` leaves the target as it is, and takes every fourth class from the source and the score."""
    test = labelled(task.dataset, (task.target,), "test")
    for mix in mixes:
        source = task.source
        unknown = np.unique(source.labels)[1::4] if mix == "foreign" else np.array([], str)
        labels, scored = np.where(np.isin(source.labels, unknown), "", source.labels), ~np.isin(test.labels, unknown)
        target = target_of(task, "fair" if mix == "foreign" else mix, seed)
        given: dict[str, Any] = {"X": source.windows, "y": labels, "domains": source.domains, "shared": shared}
        alone, adapted = (task.adapter(Settings(seed=seed)).fit(**given, X_target=each) for each in (None, target))
        models = {"no target": alone, "default": adapted}
        for name in also:
            if name == "calibrate":
                models[name] = alone.calibrate(target)
            else:
                models[name] = task.adapter(Settings(seed=seed, method=name)).fit(**given, X_target=target)
        predictions = {name: model.predict(test.windows) for name, model in models.items()}
        if mix == "fair" and adapted.info_.transitions:
            predictions["smoothed"] = smoothed(adapted, task.dataset, task.target)
        scores = {name: score(test.labels[scored], each[scored])[metric] for name, each in predictions.items()}
        scores["calibration error"] = sum(map(abs, calibration_gaps(adapted, test.windows, test.labels).values()))
        found = adapted.training_["target"]
        yield {"mix": mix, **scores, "found": found["found"], "turned": bool(found.get("turned"))}


def summary(table: pd.DataFrame) -> pd.DataFrame:
    """Means over pairs with their deviation over seeds, and the worst pair's change, as its mean over seeds."""
    models = [name for name in table if name not in (*KEYS, "found", "turned")]
    by_seed = table.groupby(["task", "mix", "seed"], sort=False)[models].mean().groupby(["task", "mix"], sort=False)
    by_pair = table.groupby(["task", "mix", "pair"], sort=False)[models].mean()
    changes = by_pair.filter(["default", "calibrate"]).sub(by_pair["no target"], axis=0)
    worst = changes.groupby(["task", "mix"], sort=False).min().add_prefix("worst ")
    return pd.concat([by_seed.mean(), by_seed.std().add_prefix("± "), worst, by_seed.size().rename("seeds")], axis=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="+", metavar="NAME=FILE.h5")
    parser.add_argument("--mixes", default="fair,idle,half", help="also two, short, null and foreign")
    parser.add_argument("--also", default="", help="calibrate, and methods to take the place of IIMT in the default")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("target_mixes.csv"))
    options = parser.parse_args()
    also = list(filter(None, options.also.split(",")))
    rows = (
        pd.read_csv(options.out, keep_default_na=False, na_values=[""]).to_dict("records")
        if options.out.exists()
        else []
    )
    for seed in range(options.seeds):
        for name, path in (each.split("=", 1) for each in options.tasks):
            preset, dataset = find_benchmark(name)[0], Dataset(path)
            for pair in (pair for pair in preset.pairs if {*pair.source, pair.target} <= set(dataset.domains)):
                done, place = {tuple(row[key] for key in KEYS) for row in rows}, (Path(name).stem, str(pair), seed)
                mixes = [mix for mix in options.mixes.split(",") if (*place, mix) not in done]
                for row in measured(Task(dataset, pair.source, pair.target), preset.metric, seed, mixes, also, {}):
                    rows.append(dict(zip(KEYS, place, strict=False)) | row)
                    pd.DataFrame(rows).to_csv(options.out, index=False)
    print(summary(pd.DataFrame(rows)).round(3).to_string())


if __name__ == "__main__":
    main()
