"""Results as plain text on standard output."""

import json
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harda.data.store import Dataset
    from harda.evaluation.runs import Run

_DOMAINS_A_TABLE = 6


def print_table(rows: Sequence[Sequence[object]]) -> None:
    """The first column flush left, the others flush right."""
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *others in cells:
        print("  ".join([first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip())


def print_dataset(dataset: "Dataset") -> None:
    spec, counts = dataset.info.spec, dataset.counts()
    extent = " x ".join(map(str, spec.shape[1:])) + (" pixels" if spec.modality == "image" else " samples")
    rate = f" at {spec.rate_hz:g} Hz" if spec.rate_hz else ""
    stride = f", one every {spec.stride}" if spec.stride else ""
    print(f"{dataset.path}: {counts.sum().sum()} windows of {spec.shape[0]} channels x {extent}{rate}{stride}")
    for first in range(0, len(dataset.domains), _DOMAINS_A_TABLE):
        part = counts[dataset.domains[first : first + _DOMAINS_A_TABLE]]
        print()
        print_table(
            [
                ["", *(domain if split == "train" else "" for domain, split in part.columns)],
                ["class", *(split for _, split in part.columns)],
                *part.itertuples(),
                ["all", *part.sum()],
            ]
        )
    for note in dataset.info.notes:
        print(f"\n{textwrap.fill(note, 120, break_on_hyphens=False)}")


def print_run(run: "Run", as_json: bool) -> None:
    from harda.evaluation.scores import METRICS

    if as_json:
        metrics = {key: value for key, value in run.metrics.items() if key != "losses"}
        print(json.dumps({"run": str(run.folder), **metrics}, indent=2))
        return
    settings, scores = run.model.settings_, run.metrics.get("scores")
    print(f"{run.folder}: {settings.method}, {settings.backbone}, recipe {settings.recipe}, {settings.steps} steps")
    if not scores:
        print(f"{run.target} has no labelled test windows, so there is no score.")
        return
    print(f"Scores on {run.metrics['test_windows']} test windows of {run.target}:\n")
    titles = {
        "adapted": f"adapted ({settings.method})",
        "source_only": "source only",
        "target_stats": "target statistics",
        "majority": "majority class",
    }
    rows = [[titles[name], *(f"{row[metric]:.3f}" for metric in METRICS)] for name, row in scores.items()]
    print_table([["model", *METRICS.values()], *rows])
