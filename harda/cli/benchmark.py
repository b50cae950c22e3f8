"""The command that builds a table."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from harda.cli.output import print_table
from harda.errors import HardaError
from harda.files import head

if TYPE_CHECKING:
    from harda.configs.benchmark import Benchmark
    from harda.data.store import Dataset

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
    methods: Annotated[str | None, Option(help="Only these rows, with commas between, and the baselines.")] = None,
    steps: Annotated[int | None, Option(min=1, help="Steps for every method, as for a quick try.")] = None,
    target_mix: Annotated[
        str | None,
        Option(help="idle: four fifths of the target is its stillest class. half: it lacks every other class."),
    ] = None,
    jobs: Annotated[int, Option(min=1, help="Cells at a time; they share the cores.")] = 1,
    cluster: Annotated[str | None, Option(help="The address of a Dask scheduler to run the cells.")] = None,
    out: Annotated[Path | None, Option(help="Finished cells in it are skipped.  [default: results/NAME]")] = None,
) -> None:
    """Run pairs x methods x seeds, and write the table as Markdown, CSV and LaTeX."""
    from harda.configs import check
    from harda.configs.benchmark import Benchmark, find_benchmark

    preset, origin = find_benchmark(name)
    preset = _narrowed(preset, seeds, methods, steps)
    if target_mix:
        preset = check(Benchmark, dict(preset) | {"target_mix": target_mix}, "Options")
    out = out or Path("results", f"{origin.stem}-{target_mix}" if target_mix else origin.stem)
    _refuse_foreign(out)

    from harda.evaluation.benchmark import run_benchmark
    from harda.evaluation.tables import tabulate
    from harda.inference.folder import locked

    with locked(out):
        datasets = [_opened(preset, path, out) for path in data] if data else _found(preset, out)
        (out / "cells").mkdir(parents=True, exist_ok=True)
        results = run_benchmark(preset, origin, datasets, out, jobs, cluster, verbose=True)
        tables = tabulate(results)
        tables.write(out)
    print(f"{tables.title}\n")
    print_table(tables.grid())
    print("", *tables.notes, f"Written to {out}: table.md, table.csv, table.tex, cells.csv and report.html.", sep="\n")
    for failure in results.failures:
        print(f"Failed: {failure}", file=sys.stderr)
    if results.failures:
        raise HardaError(f"{len(results.failures)} cell(s) failed. The same command runs only those again.")


def _refuse_foreign(out: Path) -> None:
    """The tables are written with no --force, so the folder must be a benchmark's. A user may have `cells` too."""
    names = [path.name for path in (out / "cells").glob("*")]
    has_cell = any(re.fullmatch(r"[0-9a-f]{20}\.\w+", name) for name in names)
    has_more = any(not path.name.startswith(".") and path != out / "cells" for path in out.glob("*"))
    never_ran = not has_more and all(name.endswith((".h5", ".part")) for name in names)
    if not (has_cell or never_ran or head(out / "cells.csv").startswith(b"method,pair,seed")):
        raise HardaError(f"{out} exists and holds no benchmark. Choose another --out.")


def _narrowed(preset: "Benchmark", seeds: int | None, methods: str | None, steps: int | None) -> "Benchmark":
    from harda.configs.benchmark import DEFAULT, FOREST, NO_TARGET, SOURCE_ONLY, Row

    rows, pairs = preset.methods, preset.pairs
    if methods is not None:
        wanted = {name.strip() for name in methods.split(",")}
        extra = {FOREST, NO_TARGET, DEFAULT} - {row.name for row in preset.rows}  # any table can have these
        known = [*preset.rows, *map(Row.model_validate, sorted(extra))]
        for unknown in sorted(wanted - {row.name for row in known}):
            raise HardaError(
                f"This benchmark has no row {unknown!r}. Its rows are {', '.join(row.name for row in known)}."
            )
        rows = tuple(row for row in known if row.name in wanted or row.name == SOURCE_ONLY)
    if steps:
        rows = tuple(row.model_copy(update={"steps": steps}) if "steps" in row.settings else row for row in rows)
        pairs = tuple(pair.model_copy(update={"settings": pair.settings | {"steps": steps}}) for pair in pairs)
    note = f"{preset.note} Every method was given {steps} steps.".strip() if steps else preset.note
    return preset.model_copy(update={"seeds": seeds or preset.seeds, "methods": rows, "pairs": pairs, "note": note})


def _opened(preset: "Benchmark", path: Path | None, out: Path) -> "Dataset":
    """A prepared file as it is. Anything else is prepared as the benchmark says, beside its cells."""
    import h5py

    from harda import data_prep
    from harda.data.store import Dataset

    if path and (not preset.dataset or path.suffix == ".h5" or h5py.is_hdf5(path)):
        return Dataset(path)
    assert preset.dataset
    prepared = out / "cells" / f"{path.resolve().stem if path else preset.dataset}.h5"
    return data_prep.prepare(preset.dataset, path, prepared, force=True, **preset.prepare)


def _found(preset: "Benchmark", out: Path) -> list["Dataset"]:
    """For each pair, the one file in data/ that has it; failing any, the set that needs no path."""
    from harda.cli.locate import DATA, datasets_at_hand
    from harda.evaluation.benchmark import has_pair

    at_hand = [each for each in datasets_at_hand()[0] if preset.dataset in (None, each.info.name)]
    # Sets can share domain names, as AdaTime's do: one that is known to be another benchmark's is no candidate.
    protocols = {None, *(paper.protocol for paper in preset.published)}
    at_hand = [each for each in at_hand if not preset.published or each.info.protocol in protocols]
    found = []
    for pair in preset.pairs:
        having = [each for each in at_hand if has_pair(each, pair)]
        if len(having) > 1:
            raise HardaError(f"{', '.join(str(each.path) for each in having)} all have {pair}. Choose one with --data.")
        found += having
    if not found and not preset.dataset:
        raise HardaError(
            f"No data set in {DATA}/ has {preset.pairs[0]}. Make one with `harda prepare`, or pass --data."
        )
    return found or [_opened(preset, None, out)]
