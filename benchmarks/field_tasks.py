"""The rows of `harda benchmark new-wearer` on the field tasks, whose files fix the folds and each wearer's two parts.

python benchmarks/field_tasks.py FOLDER/*.npz [--rows calibrate,three] [--fold 0] [--seeds 0,1,2] [--ablate]

Up to five people of one fold are the wearers. The others are the source, unless the file marks one. Scores are kept
in --out, and those that it has are not run again.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from harda import Adapter
from harda.data.windows import Windows, WindowSpec
from harda.evaluation.task import Labelled
from harda.evaluation.wearers import ROWS, Trial, Wearer, rows_for, summary
from harda.workflows.new_wearer import scored, variants


def read_task(path: Path, fold: int, seed: int, most: int = 5) -> tuple[Trial, list[Wearer]]:
    with np.load(path) as file:
        task = dict(file)
    signal, labels = task["signal"].T.astype(np.float32), np.append(task["classes"], "")[task["label"]]
    length, stride, ends = int(task["window"]), int(task["stride"]) or None, np.cumsum(task["length"])
    person, part = task["person"], task["part"]
    order = np.random.default_rng(0).permutation(len(ends))  # the file has its recordings by class

    def cut(is_chosen: np.ndarray) -> Labelled:
        """As bare arrays, so that only shared samples show any order. A window has the label of its middle."""
        chosen = order[is_chosen[order]]
        starts = [np.arange(ends[at] - task["length"][at], ends[at] - length + 1, stride or length) for at in chosen]
        windows = Windows(signal, np.concatenate(starts), (signal.shape[1], length))
        people = np.repeat(person[chosen], list(map(len, starts)))
        return Labelled(Windows.of(np.asarray(windows)), labels[windows.starts + length // 2], people)

    def with_labels(found: Labelled) -> Labelled:
        rows = np.flatnonzero(found.labels != "")
        return Labelled(Windows.of(found.windows[rows]), found.labels[rows], found.domains[rows])

    held, wearers = sorted(set(person[part == "late"]))[fold::3], []
    for name in held[:most]:
        early, late = cut((person == name) & (part == "early")), with_labels(cut((person == name) & (part == "late")))
        wearers.append(Wearer(str(name), early.windows, early.labels, late.windows, late.labels, int(name[1:])))
    source = with_labels(cut(part == "source" if "source" in part else ~np.isin(person, held)))
    facts = {"channels": task["channels"].tolist(), "rate_hz": float(task["rate"]), "stride": stride}
    return Trial(Adapter(**facts, modality="imu", random_state=seed), source), wearers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", nargs="+", type=Path)
    parser.add_argument("--rows", default=",".join(ROWS))
    parser.add_argument("--fold", type=int, default=0, choices=range(3))
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--wearers", type=int, default=5, help="the most of each task")
    parser.add_argument("--ablate", action="store_true", help="also leave out each step in turn")
    parser.add_argument("--out", type=Path, default=Path("results/field-tasks"))
    options, cells = parser.parse_args(), []
    for seed, path in ((int(seed), path) for seed in options.seeds.split(",") for path in options.tasks):
        trial, wearers = read_task(path, options.fold, seed, options.wearers)
        applying = rows_for(WindowSpec(shape=wearers[0].early.shape[1:], channels=tuple(trial.adapter.channels or ())))
        with tempfile.TemporaryDirectory() as scratch:
            rows = [row for row in options.rows.split(",") if row in applying]
            lines = variants(rows, "imu", Path(scratch) if options.ablate else None)
            found = scored(trial, wearers, lines, options.out, [path.stem, options.fold, seed])
            cells += [{"task": path.stem, "seed": seed} | cell for cell in found]
    table = pd.DataFrame(cells)
    print(table.pivot_table("score", "row", "task", sort=False).join(summary(table)).round(3).to_string())


if __name__ == "__main__":
    main()
