"""A benchmark: pairs x methods x seeds, with finished cells kept for the next run."""

import hashlib
import importlib.util
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harda.configs.benchmark import MAJORITY, ORACLE, Benchmark, Pair
from harda.configs.schema import Settings
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.evaluation.cells import Cell, Scores
from harda.evaluation.workers import run_locally, run_on_cluster
from harda.files import write_whole
from harda.methods import find_method
from harda.models import find_backbone
from harda.training.progress import progress_bar

ORACLE_TITLE = "oracle (trained on target labels)"


@dataclass
class Results:
    benchmark: Benchmark
    datasets: dict[str, Dataset]  # by pair, for the pairs that some data set has
    scores: list[tuple[Cell, Scores | None]] = field(default_factory=list)  # None where the cell failed
    failures: list[str] = field(default_factory=list)


def has_pair(dataset: Dataset, pair: Pair) -> bool:
    return {*pair.source, pair.target} <= set(dataset.domains)


def run_benchmark(
    benchmark: Benchmark,
    origin: Path,
    datasets: Sequence[Dataset],
    out: Path,
    jobs: int = 1,
    cluster: str | None = None,
    verbose: bool = False,
) -> Results:
    """Run each pair on the first data set that has it. `origin` is the TOML file, beside which own classes lie."""
    chosen = {str(pair): each for pair in benchmark.pairs for each in reversed(datasets) if has_pair(each, pair)}
    if not chosen:
        present = " ".join(f"{each.path} has {', '.join(each.domains)}." for each in datasets)
        raise HardaError(f"The data has none of the pairs of {origin.stem}, such as {benchmark.pairs[0]}. {present}")
    results = Results(benchmark, chosen)
    cells = _cells(results, origin, out.resolve() / "cells")
    todo = list({cell.path: cell for cell in cells if _stored(cell) is None}.values())
    with progress_bar(origin.stem, len(todo), verbose and bool(todo)) as report:
        outcomes = run_on_cluster(todo, cluster) if cluster and todo else run_locally(todo, jobs)
        report(0, 0)
        for done, (cell, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, BaseException):
                results.failures.append(f"{cell}: {outcome if isinstance(outcome, HardaError) else repr(outcome)}")
            else:
                record = {"cell": str(cell), "settings": cell.settings.model_dump(), "scores": outcome}
                write_whole(cell.path, json.dumps(record, indent=2))
            report(0, done)
    results.scores = [(cell, _stored(cell)) for cell in cells]
    return results


def _stored(cell: Cell) -> Scores | None:
    try:
        return json.loads(cell.path.read_bytes())["scores"]
    except (FileNotFoundError, ValueError, KeyError):
        return None


def _cells(results: Results, origin: Path, folder: Path) -> list[Cell]:
    benchmark, cells = results.benchmark, []
    hashes = {path: _hash(path) for path in {dataset.path for dataset in results.datasets.values()}}
    for pair in (pair for pair in benchmark.pairs if str(pair) in results.datasets):
        data = results.datasets[str(pair)].path
        for row in benchmark.rows:
            settings, code = _with_own_classes(benchmark.settings_for(pair, row, origin), origin)
            name = row.name
            if settings.method == ORACLE:  # whatever the file calls it, the table must say what it is
                name = ORACLE_TITLE if name == ORACLE else f"{name}: {ORACLE_TITLE}"
            for seed in range(benchmark.seeds):
                seeded = settings.model_copy(update={"seed": seed})
                cells.append(Cell(name, pair, seeded, data.resolve(), hashes[data] + code, folder))
    return cells


def _with_own_classes(settings: Settings, origin: Path) -> tuple[Settings, str]:
    """Check the method and the backbone before any training. Of a user's own, hash the file, so an edit runs again."""
    code = ""
    for key, find in (("method", find_method), ("backbone", find_backbone)):
        name = getattr(settings, key)
        if name in (None, MAJORITY, ORACLE):
            continue
        where, _, attribute = name.rpartition(":")
        if where.endswith(".py"):
            where = str((origin.parent / where).resolve())
            settings = settings.model_copy(update={key: f"{where}:{attribute}"})
        find(getattr(settings, key))
        if where:
            module = None if where.endswith(".py") else importlib.util.find_spec(where)
            code += _hash(Path(str(module.origin) if module else where))
    return settings, code


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
