"""Running a benchmark into its folder."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from harda.configs.benchmark import find_benchmark
from harda.configs.schema import check_label_count
from harda.data.store import Dataset
from harda.errors import HardaError
from harda.files import HDF5_SIGNATURE, head
from harda.inference.folder import locked
from harda.workflows.leave_one_out import LEAVE_ONE_OUT, leaving_one_out, open_benchmark
from harda.workflows.locate import Data, find_dataset, path_of

if TYPE_CHECKING:
    from harda.evaluation.tables import Tables
    from harda.workflows.new_wearer import WearerBenchmark

NEW_WEARER = "new-wearer"


@dataclass(frozen=True)
class BenchmarkRun:
    """A benchmark's folder, the names of the `files` in it, its `tables`, and a sentence for each cell that failed."""

    path: Path
    files: list[str]
    tables: "Tables"
    failures: list[str]

    @property
    def cells(self) -> pd.DataFrame:
        """A row for each method, pair and seed, with its scores."""
        return pd.read_csv(self.path / "cells.csv")


def benchmark(
    name: str | PathLike,
    data: Data | Sequence[Data] | None = None,
    *,
    seeds: int | None = None,
    methods: str | Sequence[str] | None = None,
    steps: int | None = None,
    target_mix: str | None = None,
    target_labels: int | str | None = None,
    events: str | Sequence[str] | None = None,
    false_alarms: str | float | None = None,
    pairs: str | None = None,
    ablate: bool = False,
    jobs: int = 1,
    cluster: str | None = None,
    out: str | PathLike | None = None,
    verbose: bool = False,
) -> "BenchmarkRun | WearerBenchmark":
    """Run pairs x methods x seeds, and write the table, its ranks and tests, and its figures.

    Parameters
    ----------
    name : str or path
        One of harda's benchmarks, or a TOML file.
    data : path, Dataset or a list of them, optional
        The data sets, or the raw files to prepare them from.
    seeds, methods, steps, target_mix, target_labels, events, false_alarms, pairs, ablate, jobs, cluster, out
        The options of `harda benchmark`.
    verbose : bool
        Show progress on standard error.

    Returns
    -------
    BenchmarkRun or WearerBenchmark
        The second is for "new-wearer". Both have `path` and `cells`.

    Examples
    --------
    >>> harda.benchmark("watch", methods=["dann"], seeds=1).cells
    """
    name = str(name)
    paths = None if data is None else [path_of(each) for each in ([data] if isinstance(data, Data) else data)]
    methods = methods if methods is None or isinstance(methods, str) else ",".join(methods)

    if name == NEW_WEARER:
        if any((target_mix, target_labels, events, false_alarms, pairs, cluster, jobs > 1)):
            raise HardaError(f"{NEW_WEARER} takes only --data, --methods, --seeds, --steps, --ablate and --out.")
        if len(paths or ()) > 1:
            raise HardaError(f"{NEW_WEARER} takes one data set.")
        dataset = Dataset(paths[0]) if paths else find_dataset([])
        _refuse_foreign(out := Path(out or Path("results", f"{NEW_WEARER}-{dataset.path.stem}")))
        from harda.workflows.new_wearer import new_wearer_benchmark

        with locked(out):
            return new_wearer_benchmark(dataset, out, methods, seeds or 3, steps, ablate, verbose)
    if ablate:
        raise HardaError(f"--ablate is for the benchmark {NEW_WEARER}.")
    if pairs not in (None, LEAVE_ONE_OUT):
        raise HardaError(f"--pairs takes only {LEAVE_ONE_OUT}. Give other pairs in a TOML file.")
    if not pairs and head(Path(name)).startswith(HDF5_SIGNATURE):
        raise HardaError(
            f"{name} is a data set. Add --pairs {LEAVE_ONE_OUT}, or name a benchmark and pass it with --data."
        )
    preset, origin, paths = open_benchmark(name, paths) if pairs else (*find_benchmark(name), paths)
    count = check_label_count(target_labels)
    preset = (
        preset.with_rows(methods).with_steps(steps).with_values(seeds=seeds, target_mix=target_mix, target_labels=count)
    )
    preset = preset.with_events(events, false_alarms)
    words = [origin.stem, pairs, target_mix, f"{count}-labels" if count else None, "events" if events else None]
    out = Path(out or Path("results", "-".join(filter(None, words))))
    _refuse_foreign(out)

    from harda.evaluation.benchmark import run_benchmark
    from harda.evaluation.table_files import write_tables
    from harda.evaluation.tables import tabulate
    from harda.workflows.benchmark_data import datasets_for

    with locked(out):
        datasets = datasets_for(preset, paths or (), out / "cells")
        preset = leaving_one_out(preset, datasets) if pairs else preset
        (out / "cells").mkdir(parents=True, exist_ok=True)
        results = run_benchmark(preset, origin, datasets, out, jobs, cluster, verbose)
        tables = tabulate(results)
        files = write_tables(tables, out)
    return BenchmarkRun(out, files, tables, results.failures)


def _refuse_foreign(out: Path) -> None:
    """The tables are written with no --force, so the folder must be a benchmark's. A user may have `cells` too."""
    names = [path.name for path in (out / "cells").glob("*")]
    has_cell = any(re.fullmatch(r"[0-9a-f]{20}\.\w+", name) for name in names)
    has_more = any(not path.name.startswith(".") and path != out / "cells" for path in out.glob("*"))
    never_ran = not has_more and all(name.endswith((".h5", ".part")) for name in names)
    if not (has_cell or never_ran or head(out / "cells.csv").startswith(b"method,pair,seed")):
        raise HardaError(f"{out} exists and holds no benchmark. Choose another --out.")
