"""The command that builds a table."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from harda.cli.output import print_table
from harda.cli.run_options import TargetLabels
from harda.errors import HardaError
from harda.files import HDF5_SIGNATURE, head

if TYPE_CHECKING:
    from harda.evaluation.tables import Tables

_NAMES = (
    "The paper's tables: opportunity, wifi, vision, ablation. Others: adatime-har, adatime-wisdm, hapt, motionsense, "
    "watch, daily-watch, daily-phone, gestures, wifi-two-rooms, wifi-same-people, wifi-pilot, digits. "
    "Or a TOML file of your own."
)


def benchmark(
    name: Annotated[str, Argument(help=_NAMES)],
    data: Annotated[
        list[Path] | None, Option(help="A data set, or the raw files to prepare it from. May be repeated.")
    ] = None,
    seeds: Annotated[int | None, Option(min=1, max=1000, help="[default: the benchmark's]")] = None,
    methods: Annotated[
        str | None, Option(help="Only these rows or methods, with commas between, and the baselines.")
    ] = None,
    steps: Annotated[int | None, Option(min=1, help="Steps for every method, as for a quick try.")] = None,
    target_mix: Annotated[
        str | None,
        Option(help="idle: four fifths of the target is its stillest class. half: it lacks every other class."),
    ] = None,
    target_labels: TargetLabels = None,
    pairs: Annotated[
        str | None, Option(help="leave-one-out: each domain is the target of all the others. NAME may be a data set.")
    ] = None,
    jobs: Annotated[int, Option(min=1, help="Cells at a time; they share the cores.")] = 1,
    cluster: Annotated[str | None, Option(help="The address of a Dask scheduler to run the cells.")] = None,
    out: Annotated[Path | None, Option(help="Finished cells in it are skipped.  [default: results/NAME]")] = None,
) -> None:
    """Run pairs x methods x seeds, and write the table, its ranks and tests, and its figures."""
    from harda.cli.leave_one_out import LEAVE_ONE_OUT, leaving_one_out, open_benchmark
    from harda.configs.benchmark import find_benchmark
    from harda.configs.schema import check_label_count

    if pairs not in (None, LEAVE_ONE_OUT):
        raise HardaError(f"--pairs takes only {LEAVE_ONE_OUT}. Give other pairs in a TOML file.")
    if not pairs and head(Path(name)).startswith(HDF5_SIGNATURE):
        raise HardaError(
            f"{name} is a data set. Add --pairs {LEAVE_ONE_OUT}, or name a benchmark and pass it with --data."
        )
    preset, origin, data = open_benchmark(name, data) if pairs else (*find_benchmark(name), data)
    count = check_label_count(target_labels)
    preset = (
        preset.with_rows(methods).with_steps(steps).with_values(seeds=seeds, target_mix=target_mix, target_labels=count)
    )
    out = out or Path(
        "results", "-".join(filter(None, [origin.stem, pairs, target_mix, f"{count}-labels" if count else None]))
    )
    _refuse_foreign(out)

    from harda.cli.benchmark_data import datasets_for
    from harda.evaluation.benchmark import run_benchmark
    from harda.evaluation.table_files import write_tables
    from harda.evaluation.tables import tabulate
    from harda.inference.folder import locked

    with locked(out):
        datasets = datasets_for(preset, data or (), out / "cells")
        preset = leaving_one_out(preset, datasets) if pairs else preset
        (out / "cells").mkdir(parents=True, exist_ok=True)
        results = run_benchmark(preset, origin, datasets, out, jobs, cluster, verbose=True)
        tables = tabulate(results)
        files = write_tables(tables, out)
    _print(tables)
    print(f"\nWritten to {out}: {', '.join(files)}.")
    for failure in results.failures:
        print(f"Failed: {failure}", file=sys.stderr)
    if results.failures:
        raise HardaError(f"{len(results.failures)} cell(s) failed. The same command runs only those again.")


def _print(tables: "Tables") -> None:
    from harda.evaluation.table_files import rank_grid, score_grid

    print(f"{tables.title}\n")
    print_table(score_grid(tables))
    print("", *tables.notes, sep="\n")
    if tables.ranking:
        print()
        print_table(rank_grid(tables.ranking))
        print("", *tables.ranking.notes, sep="\n")


def _refuse_foreign(out: Path) -> None:
    """The tables are written with no --force, so the folder must be a benchmark's. A user may have `cells` too."""
    names = [path.name for path in (out / "cells").glob("*")]
    has_cell = any(re.fullmatch(r"[0-9a-f]{20}\.\w+", name) for name in names)
    has_more = any(not path.name.startswith(".") and path != out / "cells" for path in out.glob("*"))
    never_ran = not has_more and all(name.endswith((".h5", ".part")) for name in names)
    if not (has_cell or never_ran or head(out / "cells.csv").startswith(b"method,pair,seed")):
        raise HardaError(f"{out} exists and holds no benchmark. Choose another --out.")
