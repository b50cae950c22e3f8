"""`benchmark new-wearer`: each person of a data set meets a model of the others. And the ablation of its steps."""

import hashlib
import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import tomli_w

from harda import __version__
from harda.configs.recipe import find_recipe, step_name
from harda.configs.schema import Modality, Settings, split_commas
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.evaluation.task import adapter_for, check_sources, labelled
from harda.evaluation.wearers import ADAPTING, ROWS, Trial, Wearer, rows_for, summary, wearer_of
from harda.files import spreadsheet_text, write_whole
from harda.training.progress import progress_bar
from harda.workflows.locate import labelled_domains

_FOLDS = 3
_ABLATED = ("calibrate", "idle", "half", "adapt")  # the rows of an ablation, unless others are named
Variant = tuple[str, str, str]  # a line's name, its row, and the recipe of its steps


@dataclass(frozen=True)
class WearerBenchmark:
    """Its folder; a `table` with a line for each row; and the `cells`, with a score for each row, wearer and seed."""

    path: Path
    table: pd.DataFrame
    cells: pd.DataFrame


def new_wearer_benchmark(
    dataset: Dataset,
    out: Path,
    rows: str | None,
    seeds: int,
    steps: int | None,
    ablate: bool,
    verbose: bool,
) -> WearerBenchmark:
    """The people are dealt into three folds, and each fold's wearers meet a model of the other two."""
    people, spec = labelled_domains(dataset, "train"), dataset.info.spec
    if len(people) < 2:
        raise HardaError(f"This benchmark needs two domains with labels, and {dataset.path} has fewer.")
    check_sources(dataset, tuple(people))
    wearers = [wearer for name in people if (wearer := wearer_of(dataset, name))]
    if not wearers:
        raise HardaError(f"No domain of {dataset.path} has labels in both its train and its test windows.")
    applying = rows_for(spec)
    chosen = split_commas(rows) if rows else [row for row in applying if row in _ABLATED or not ablate]
    for row in (row for row in chosen if row not in applying):
        raise HardaError(f"{row!r} is no row for {dataset.path}. Choose from {', '.join(applying)}.")
    with dataset.path.open("rb") as file:
        facts = [__version__, hashlib.file_digest(file, "sha256").hexdigest(), steps]

    cells: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as scratch:
        lines = variants(chosen, spec.modality, Path(scratch) if ablate else None)
        with progress_bar("new-wearer", seeds * len(wearers) * len(lines), verbose) as report:
            for seed, fold in ((seed, fold) for seed in range(seeds) for fold in range(min(_FOLDS, len(people)))):
                held = people[fold::_FOLDS]
                source = labelled(dataset, tuple(name for name in people if name not in held), "train")
                trial = Trial(adapter_for(dataset, Settings(seed=seed, steps=steps)), source)
                own = [wearer for wearer in wearers if wearer.name in held]
                for cell in scored(trial, own, lines, out / "cells", [*facts, seed]):
                    cells.append({"task": dataset.path.stem, "seed": seed} | cell)
                    report(0, len(cells))
    table = pd.DataFrame(cells)[["row", "task", "wearer", "seed", "score"]]
    write_whole(out / "cells.csv", spreadsheet_text(table))
    write_whole(out / "table.csv", spreadsheet_text(summary(table).round(4).reset_index()))
    return WearerBenchmark(out, summary(table), table)


def variants(rows: Sequence[str], modality: Modality | None, scratch: Path | None) -> list[Variant]:
    """`shipped` and these rows. With a `scratch` folder for their recipes, also each row without each step."""
    steps = find_recipe("auto", "csi" if modality == "csi" else "imu").adaptation
    lines = []
    for row in (row for row in ROWS if row in (*rows, "shipped")):
        lines.append((row, row, "auto"))
        command = "adapt" if row == "adapt" else "calibrate"
        running = [step for step in steps if isinstance(step, str) or step.get("only", command) == command]
        for name in dict.fromkeys(map(step_name, running)) if scratch and row in ADAPTING else ():
            assert scratch
            recipe = scratch / f"{name}.toml"
            recipe.write_text(tomli_w.dumps({"adaptation": [step for step in steps if step_name(step) != name]}))
            lines.append((f"{row}, without {name}", row, str(recipe)))
    return lines


def scored(
    trial: Trial, wearers: Sequence[Wearer], lines: Sequence[Variant], folder: Path, facts: object
) -> Iterator[dict[str, Any]]:
    """Each score is kept in the folder under a hash of the `facts` that decide it, and is not computed again."""
    for wearer in wearers:
        for name, row, recipe in lines:
            path = folder / f"{hashlib.sha256(json.dumps([facts, wearer.name, name]).encode()).hexdigest()[:20]}.json"
            if not path.exists():
                cell = {"row": name, "wearer": wearer.name, "score": trial.score(row, wearer, recipe)}
                write_whole(path, json.dumps(cell))
            yield json.loads(path.read_bytes())
