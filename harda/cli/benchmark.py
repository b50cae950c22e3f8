"""The command that builds a table."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from harda.cli.output import print_table
from harda.cli.run_options import Events, FalseAlarms, TargetLabels
from harda.errors import HardaError

if TYPE_CHECKING:
    from harda.evaluation.tables import Tables

_NAMES = (
    "The paper's tables: opportunity, wifi, vision, ablation. Others: adatime-har, adatime-wisdm, hapt, motionsense, "
    "watch, daily-watch, daily-phone, gestures, wifi-two-rooms, wifi-same-people, wifi-pilot, digits. "
    "new-wearer: many people, then a new one, on any data set. Or a TOML file of your own."
)


def benchmark(
    name: Annotated[str, Argument(help=_NAMES)],
    data: Annotated[
        list[Path] | None, Option(help="A data set, or the raw files to prepare it from. May be repeated.")
    ] = None,
    seeds: Annotated[int | None, Option(min=1, max=1000, help="How many.  [default: the benchmark's]")] = None,
    methods: Annotated[
        str | None, Option(help="Only these rows or methods, with commas between, and the baselines.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="Steps for every method, as for a quick try.")] = None,
    target_mix: Annotated[
        str | None,
        Option(help="idle: four fifths of the target is its stillest class. half: it lacks every other class."),
    ] = None,
    target_labels: TargetLabels = None,
    events: Events = None,
    false_alarms: FalseAlarms = None,
    pairs: Annotated[
        str | None, Option(help="leave-one-out: each domain is the target of all the others. NAME may be a data set.")
    ] = None,
    ablate: Annotated[
        bool, Option("--ablate", help="For new-wearer: also leave out each step of adaptation in turn.")
    ] = False,
    jobs: Annotated[int, Option(min=1, help="Cells at a time; they share the cores.")] = 1,
    cluster: Annotated[str | None, Option(help="The address of a Dask scheduler to run the cells.")] = None,
    out: Annotated[Path | None, Option(help="Finished cells in it are skipped.  [default: results/NAME]")] = None,
) -> None:
    """Run pairs x methods x seeds, and write the table, its ranks and tests, and its figures."""
    from harda.workflows import benchmarking

    options: dict[str, Any] = {"seeds": seeds, "methods": methods, "steps": steps, "target_mix": target_mix}
    options |= {"target_labels": target_labels, "pairs": pairs, "jobs": jobs, "cluster": cluster, "out": out}
    options |= {"events": events, "false_alarms": false_alarms, "ablate": ablate}
    results = benchmarking.benchmark(name, data, verbose=True, **options)
    if not isinstance(results, benchmarking.BenchmarkRun):
        table = results.table.dropna(axis=1, how="all").reset_index()
        print_table(
            [
                list(table),
                *([x if isinstance(x, str | int) else f"{x:.3f}" for x in row] for row in table.itertuples(False)),
            ]
        )
        print(f"\nWritten to {results.path}: table.csv, cells.csv.")
        return
    _print(results.tables)
    print(f"\nWritten to {results.path}: {', '.join(results.files)}.")
    for failure in results.failures:
        print(f"Failed: {failure}", file=sys.stderr)
    if results.failures:
        raise HardaError(f"{len(results.failures)} cell(s) failed. The same command runs only those again.")


def _print(tables: "Tables") -> None:
    from harda.evaluation.table_files import event_grid, rank_grid, score_grid

    print(f"{tables.title}\n")
    print_table(score_grid(tables))
    if events := event_grid(tables):
        print()
        print_table(events)
    print("", *tables.notes, sep="\n")
    if tables.ranking:
        print()
        print_table(rank_grid(tables.ranking))
        print("", *tables.ranking.notes, sep="\n")
