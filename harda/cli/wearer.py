"""The commands for a new wearer of a shipped model: what to label, and adapting to their recordings."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from harda.cli.inference import Force, Recordings, Run, run_files, warn
from harda.cli.output import print_run
from harda.cli.reading import as_words, with_reading_options
from harda.cli.run_options import OwnBackbone, TargetLabels
from harda.errors import HardaError

if TYPE_CHECKING:
    import numpy as np

    from harda.adapter import Adapter
    from harda.data.store import Dataset
    from harda.data.windows import Windows
    from harda.inference.wearer import Wearer

_ONE_MORE = "For more stretches, choose another --out, outside the recordings' folder, and copy its rows over."


@with_reading_options
def suggest(
    run: Run,
    path: Recordings,
    count: Annotated[int, Option(min=1, max=2000, help="How many stretches, each as long as one window.")] = 20,
    out: Annotated[
        Path | None, Option(help="A CSV file.  [default: labels.csv in the folder, or NAME.labels.csv beside the file]")
    ] = None,
    backbone: OwnBackbone = None,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Write the stretches that are most worth labelling, with the model's guesses, as a label file to correct."""
    from harda.files import refuse_existing, spreadsheet_text, write_whole
    from harda.inference.wearer import label_table, usual_label_file

    if _is_data_set(path):
        raise HardaError(f"{path} is a data set. Pass raw recordings, or use Adapter.suggest in Python.")
    out = out or usual_label_file(path)
    if out.suffix.lower() != ".csv":
        raise HardaError(f"suggest writes CSV, which any spreadsheet opens. Use --out {out.parent / out.stem}.csv.")
    refuse_existing(out, True, path, *run_files(run, backbone), begins=b"start,end,label")
    if out.exists() and not force:
        raise HardaError(f"{out} already exists, and --force would lose any labels that you put in it. {_ONE_MORE}")
    from harda.adapter import load

    model = load(run, backbone)
    wearer = _raw(model, path, reading, ignored="--target-labels")
    others = [each for each in wearer.label_files if not (out.exists() and out.samefile(each))]
    if others and path.resolve() in out.resolve().parents:
        raise HardaError(f"{path} has the label file {others[0]} already, and a recording takes only one. {_ONE_MORE}")
    rows = model.suggest(wearer.windows, count)
    table = label_table(wearer, rows, model.predict(wearer.windows.select(rows)), path)
    write_whole(out, spreadsheet_text(table))
    is_found = out.resolve() == usual_label_file(path).resolve()
    print(f"{out}: {len(table)} stretches, {(table['end'] - table['start']).sum():.0f} s in all.")
    print("Its labels are the model's guesses. Correct them, empty those that you do not know, and then run:")
    options = ["--target-labels", "all"] if is_found else ["--labels", str(out)]
    options += as_words(reading | ({"backbone": backbone} if backbone else {}))
    print(shlex.join(["harda", "calibrate", str(run), str(path), *options, "--out", "NEW_RUN"]))


@with_reading_options
def calibrate(
    run: Run,
    path: Annotated[Path, Argument(help="Raw recordings of the new wearer, or a data set.")],
    out: Annotated[Path, Option(help="The folder for the calibrated model.")],
    target: Annotated[str | None, Option(help="In a data set: the domain whose train windows are used.")] = None,
    target_labels: TargetLabels = None,
    labels: Annotated[
        Path | None, Option(help="A label file for raw recordings, if it lies elsewhere. All of it is learned from.")
    ] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Of each stage of training.  [default: 60, and more for labels]")
    ] = None,
    backbone: OwnBackbone = None,
    force: Force = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Adapt a shipped model to a new wearer, without the source's data, and with a few labels or none."""
    from harda.configs.schema import check_label_count
    from harda.inference import folder

    count = check_label_count(target_labels or ("all" if labels else None))
    refuse_own_folder(run, out)
    with folder.claimed(out, force, "Pass --force to replace it, or choose another --out."):
        from harda.adapter import load
        from harda.evaluation import runs
        from harda.evaluation.given import first_of_each, labels_alone

        shipped = load(run, backbone).set_params(verbose=True)
        windows, names = _windows_and_labels(shipped, path, target, reading, labels or bool(count))
        given = first_of_each(names, count, path) if count else None
        model, baselines = shipped.calibrate(windows, steps), {"uncalibrated": shipped}
        dataset, domain = _domain(shipped, path, target) if count and _is_data_set(path) else (None, "")
        is_scored = dataset is not None and (dataset.labels(domain, "test") != "").any()
        if given is not None:
            baselines["no_labels"], model = model, model.with_target_labels(windows, given, steps)
            baselines |= labels_alone(shipped, windows, given) if is_scored else {}
            if not dataset:
                model.training_ = model.training_ | {folder.NO_TEST_DATA: True}
        runs.save_calibrated(model, baselines, run, out)
    if dataset and is_scored:
        print_run(runs.evaluate(out, dataset, domain, backbone), as_json=False)
    else:
        print(textwrap.fill(f"{out}: {' '.join(model.training_['remarks'])}", 120, break_on_hyphens=False))


def refuse_own_folder(run: Path, out: Path) -> None:
    from harda.inference import folder

    model_file = (run / folder.MODEL if run.is_dir() else run).resolve()
    if out.is_dir() and any(home.exists() and out.samefile(home) for home in (run, model_file.parent)):
        raise HardaError(f"{out} is the shipped model's own folder. Choose another --out.")


def wearers_windows(model: "Adapter", path: Path, target: str | None, reading: dict[str, Any]) -> "Windows":
    """All the windows of raw recordings, or the train windows of a data set's domain."""
    return _windows_and_labels(model, path, target, reading, labels=False)[0]


def _windows_and_labels(
    model: "Adapter", path: Path, target: str | None, reading: dict[str, Any], labels: bool | Path
) -> "tuple[Windows, np.ndarray]":
    if not _is_data_set(path):
        if target and path.exists():
            raise HardaError(
                f"--target names a domain of a data set, but {path} is raw recordings, which would all be used. "
                "Leave it out, and pass only this wearer's file or folder."
            )
        wearer = _raw(model, path, reading, labels)
        return wearer.windows, wearer.table["label"].to_numpy(str)
    if isinstance(labels, Path):
        raise HardaError(f"{path} is a data set, which has its own labels. Pass --target-labels in place of --labels.")
    dataset, domain = _domain(model, path, target)
    windows = dataset.windows(domain, "train")
    _check_length(path, len(windows))
    return windows, dataset.labels(domain, "train")


def _raw(
    model: "Adapter", path: Path, reading: dict[str, Any], labels: bool | Path = False, ignored: str = "harda calibrate"
) -> "Wearer":
    """Warnings that hold the words `ignored` would only advise what the user is doing."""
    from harda.inference.wearer import read_wearer

    warnings: list[str] = []
    wearer = read_wearer(path, model.info_, reading, warnings, labels)
    warn([each for each in warnings if ignored not in each])
    _check_length(path, len(wearer.windows))
    return wearer


def _domain(model: "Adapter", path: Path, target: str | None) -> "tuple[Dataset, str]":
    from harda.data.store import Dataset
    from harda.evaluation.runs import fitting

    dataset = fitting(model.spec_, Dataset(path))
    if target is None and len(dataset.domains) > 1:
        raise HardaError(f"{path} is a data set. Choose its domain with --target: {', '.join(dataset.domains)}.")
    return dataset, target or dataset.domains[0]


def _is_data_set(path: Path) -> bool:
    import h5py

    return h5py.is_hdf5(path)


def _check_length(path: Path, windows: int) -> None:
    if windows < 2:
        raise HardaError(f"{path} is too short: it gives {windows} window(s). Record a minute of each activity.")
