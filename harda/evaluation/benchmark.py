"""A benchmark: pairs x methods x seeds, with finished cells kept for the next run."""

import hashlib
import importlib.util
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harda.configs.benchmark import FOREST, MAJORITY, ORACLE, Benchmark, Pair, Row
from harda.configs.recipe import find_recipe, is_own_recipe
from harda.configs.schema import Settings
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.evaluation.cells import Cell, Scores
from harda.evaluation.workers import run_locally, run_on_cluster
from harda.files import write_whole
from harda.methods import Method, find_method, for_methods, table_owners, with_options
from harda.models import find_backbone
from harda.training.progress import progress_bar

ORACLE_TITLE = "oracle (trained on target labels)"
_NO_METHODS = (MAJORITY, FOREST, ORACLE)  # rows that name no loss


@dataclass
class Results:
    benchmark: Benchmark
    datasets: dict[str, Dataset]  # by pair, for the pairs that some data set has
    scores: list[tuple[Cell, Scores | None]] = field(default_factory=list)  # None where the cell failed
    differences: dict[str, dict[str, object]] = field(default_factory=dict)  # by row, from the table's settings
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
    todo.sort(key=lambda cell: (str(cell.pair), cell.settings.seed))  # so that neighbours share their first stages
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
        located = [_with_own_files(benchmark.settings_for(pair, row, origin), origin) for row in benchmark.rows]
        methods = {each.method: find_method(each.method) for each, _ in located if each.method not in _NO_METHODS}
        for row, (settings, code) in zip(benchmark.rows, located, strict=True):
            settings, name = _for_row(settings, methods), row.name
            if settings.method == ORACLE:  # whatever the file calls it, the table must say what it is
                name = ORACLE_TITLE if name == ORACLE else f"{name}: {ORACLE_TITLE}"
            mix = benchmark.target_mix if settings.method in methods and methods[settings.method].adapts else None
            results.differences.setdefault(name, {}).update(_differences(benchmark, pair, row, origin))
            for seed in range(benchmark.seeds):
                seeded = settings.model_copy(update={"seed": seed})
                cells.append(Cell(name, pair, seeded, data.resolve(), hashes[data] + code, folder, mix))
    return cells


def _for_row(settings: Settings, methods: Mapping[str, type[Method]]) -> Settings:
    """Checked, and without the tables that belong to other rows' own methods."""
    own = [methods[settings.method]] if settings.method in methods else []
    known = table_owners(*methods.values())
    for name in settings.tables:
        with_options(for_methods(settings, known[name]) if name in known else settings, known.get(name, Method))
    return for_methods(settings, *own)


def _differences(benchmark: Benchmark, pair: Pair, row: Row, origin: Path) -> dict[str, object]:
    """The settings in which a row departs from the table's own, apart from its method."""
    usual, own = (benchmark.settings_for(pair, each, origin) for each in (Row(name=""), row))
    differing = {key: value for key, value in own if key != "method" and value != getattr(usual, key, None)}
    for table in own.tables.keys() & differing.keys():
        differing |= {f"{table}.{key}": value for key, value in row.settings[table].items()}
        del differing[table]
    return differing


def _with_own_files(settings: Settings, origin: Path) -> tuple[Settings, str]:
    """Check the method, backbone and recipe before any training. Hash a user's own files, so an edit runs again."""
    if is_own_recipe(settings.recipe):
        settings = settings.model_copy(update={"recipe": str((origin.parent / settings.recipe).resolve())})
    code = hashlib.sha256(find_recipe(settings.recipe, None).model_dump_json().encode()).hexdigest()
    for key, find in (("method", find_method), ("backbone", find_backbone)):
        name = getattr(settings, key)
        if name is None or name in _NO_METHODS:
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
