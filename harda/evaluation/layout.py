"""From a benchmark's file to its cells. Every mistake in the file is found here, before any training."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harda.configs.benchmark import NO_LOSS, Benchmark, Pair, Row, dotted
from harda.configs.recipe import find_recipe, is_own_recipe
from harda.configs.schema import Settings
from harda.data.store import Dataset
from harda.evaluation.cells import Cell
from harda.evaluation.own_code import Module, file_digest, forget_changed, own_modules
from harda.methods import Method, find_method, for_methods, table_owners, with_options
from harda.networks import find_backbone


@dataclass(frozen=True)
class Candidate:
    """A row with one value for each setting that it tunes. A row that tunes nothing has one candidate."""

    values: dict[str, Any]  # by keys such as "iimt.alpha"
    cells: dict[tuple[str, int], Cell]  # by pair and seed


@dataclass(frozen=True)
class Entry:
    row: Row
    candidates: list[Candidate]
    differences: dict[str, Any]  # from the table's own settings, apart from the method and what is tuned

    @property
    def is_tuned(self) -> bool:
        return len(self.candidates) > 1

    @property
    def method(self) -> str:
        return next(iter(self.candidates[0].cells.values())).settings.method


def lay_out(benchmark: Benchmark, origin: Path, datasets: Mapping[str, Dataset], folder: Path) -> list[Entry]:
    """`origin` is the TOML file, beside which own classes lie. `datasets` has one for each pair that is run."""
    layout = _Layout(benchmark, origin, datasets, folder)
    return [layout.entry(row) for row in benchmark.rows]


class _Layout:
    def __init__(self, benchmark: Benchmark, origin: Path, datasets: Mapping[str, Dataset], folder: Path) -> None:
        self.benchmark, self.origin, self.datasets, self.folder = benchmark, origin, datasets, folder
        self.pairs = [pair for pair in benchmark.pairs if str(pair) in datasets]
        self.digests = {path: file_digest(path) for path in {dataset.path for dataset in datasets.values()}}
        self.modules: dict[str, list[Module]] = {}  # by the name of a class
        names = {self._settings(pair, row, {}).method for pair in self.pairs for row in benchmark.rows}
        self.methods = {name: find_method(name) for name in sorted(names) if name not in NO_LOSS}
        self.owners = table_owners(*self.methods.values())

    def entry(self, row: Row) -> Entry:
        method = self.methods.get(self._settings(self.pairs[0], row, {}).method)
        searched = self.benchmark.search(row, self.owners.keys() - {method.table()} if method else None)
        candidates = []
        for values in searched:
            name = ", ".join([row.name, *(f"{key} {value}" for key, value in values.items() if len(searched) > 1)])
            cells = [cell for pair in self.pairs for cell in self._cells(name, pair, row, values, len(searched) > 1)]
            candidates.append(Candidate(values, {(str(cell.pair), cell.settings.seed): cell for cell in cells}))
        return Entry(row, candidates, self._differences(row, searched[0] if len(searched) == 1 else {}))

    def _cells(self, name: str, pair: Pair, row: Row, values: dict[str, Any], tuned: bool) -> list[Cell]:
        settings, data = self._checked(self._settings(pair, row, values)), self.datasets[str(pair)].path
        method, modules = self.methods.get(settings.method), self._own_modules(settings)
        recipe = hashlib.sha256(find_recipe(settings.recipe, None).model_dump_json().encode()).hexdigest()
        return [
            Cell(
                row=name,
                pair=pair,
                settings=settings.model_copy(update={"seed": seed}),
                data=data.resolve(),
                inputs=self.digests[data] + recipe + "".join(module.digest for module in modules),
                folder=self.folder,
                mix=self.benchmark.target_mix if method and method.adapts else None,
                modules=modules,
                labels=(self.benchmark.target_labels or None) if method and method.adapts else None,
                tuned=tuned,
            )
            for seed in range(self.benchmark.seeds)
        ]

    def _settings(self, pair: Pair, row: Row, values: dict[str, Any]) -> Settings:
        """With the user's own files by their full paths, and ready to be imported as they now are."""
        settings, beside = self.benchmark.settings_for(pair, row, self.origin, values), self.origin.parent
        located = {"recipe": str((beside / settings.recipe).resolve())} if is_own_recipe(settings.recipe) else {}
        for key in ("method", "backbone"):
            where, _, attribute = (getattr(settings, key) or "").rpartition(":")
            if where.endswith(".py"):
                located[key] = f"{(beside / where).resolve()}:{attribute}"
        settings = settings.model_copy(update=located)
        forget_changed(self._own_modules(settings))
        return settings

    def _own_modules(self, settings: Settings) -> tuple[Module, ...]:
        stages = [stage for member in find_recipe(settings.recipe, None).members for stage in member.stages]
        stage_names = {each if isinstance(each, str) else str(each.get("name")) for each in stages}
        names = [settings.method, settings.backbone or "", *sorted(stage_names)]
        self.modules |= {name: own_modules(name) for name in names if name not in self.modules}
        return tuple(module for name in names for module in self.modules[name])

    def _checked(self, settings: Settings) -> Settings:
        """Without the tables that belong to other rows' own methods."""
        if settings.backbone:
            find_backbone(settings.backbone)
        for table in settings.tables:
            owner = self.owners.get(table)
            with_options(for_methods(settings, owner) if owner else settings, owner or Method)
        return for_methods(settings, self.methods.get(settings.method, Method))

    def _differences(self, row: Row, values: dict[str, Any]) -> dict[str, Any]:
        differences: dict[str, Any] = {}
        for pair in self.pairs:
            usual = dotted(self.benchmark.settings_for(pair, Row(name=""), self.origin).model_dump())
            own = dotted(self.benchmark.settings_for(pair, row, self.origin, values).model_dump(exclude={"method"}))
            differences |= {key: value for key, value in own.items() if value != usual.get(key)}
        return differences
