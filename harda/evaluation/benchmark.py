"""A benchmark: pairs x methods x seeds, with finished cells kept for the next run."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harda.configs.benchmark import Benchmark, Pair
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.evaluation.cells import Cell, event_classes_of, run_cell
from harda.evaluation.layout import Entry, lay_out
from harda.evaluation.tuning import check_rules
from harda.training.progress import progress_bar
from harda.workers import run_locally, run_on_cluster


@dataclass(frozen=True)
class Results:
    benchmark: Benchmark  # as it was asked for
    datasets: dict[str, Dataset]  # by pair, for the pairs that some data set has
    entries: list[Entry]  # one for each row, with its cells, whose outcomes are stored
    failures: list[str]

    @property
    def metrics(self) -> dict[Pair, str]:
        """The pairs that were run, each with its headline metric."""
        pairs = [pair for pair in self.benchmark.pairs if str(pair) in self.datasets]
        return {pair: pair.metric or self.benchmark.metric for pair in pairs}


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
    results = Results(benchmark, chosen, lay_out(benchmark, origin, chosen, out.resolve() / "cells"), [])
    check_rules(benchmark.choose_by, results.entries, list(results.metrics))
    _check_held_out(results)
    _check_events(results)

    todo = _unfinished(results.entries)
    with progress_bar(origin.stem, len(todo), verbose and bool(todo)) as report:
        outcomes = run_on_cluster(run_cell, todo, cluster) if cluster and todo else run_locally(run_cell, todo, jobs)
        report(0, 0)
        for done, (cell, outcome) in enumerate(outcomes, 1):
            if isinstance(outcome, BaseException):
                results.failures.append(f"{cell}: {outcome if isinstance(outcome, HardaError) else repr(outcome)}")
            else:
                cell.store(outcome)
            report(0, done)
    return results


def _check_held_out(results: Results) -> None:
    if "source" in results.benchmark.choose_by and any(entry.is_tuned for entry in results.entries):
        for pair in results.metrics:
            if not (results.datasets[str(pair)].labels(pair.source, "test") != "").any():
                raise HardaError(
                    f"The rule 'source' needs labelled test windows of {', '.join(pair.source)}, and there are none. "
                    "Choose another rule with `choose_by`."
                )


def _check_events(results: Results) -> None:
    metrics = {str(pair): metric for pair, metric in results.metrics.items()}
    for entry in results.entries:
        for (pair, seed), cell in entry.candidates[0].cells.items():
            if not seed and not event_classes_of(cell, results.datasets[pair]) and metrics[pair] == "event_f1":
                raise HardaError("The metric event_f1 needs events. Pass --events, or name them under [settings].")


def _unfinished(entries: Sequence[Entry]) -> list[Cell]:
    """Each cell once, and those of one pair and seed together, so that they share their first stages."""
    cells = {cell.path: cell for entry in entries for each in entry.candidates for cell in each.cells.values()}
    todo = [cell for cell in cells.values() if cell.stored() is None]
    return sorted(todo, key=lambda cell: (str(cell.pair), cell.settings.seed))
