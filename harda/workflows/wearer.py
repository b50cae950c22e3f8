"""A shipped model and a new wearer's recordings: calibrating it, and shrinking it."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from harda.configs.schema import check_label_count, split_commas
from harda.data.store import Dataset
from harda.data.windows import Windows
from harda.errors import HardaError, Message, warn
from harda.inference import folder
from harda.workflows.locate import ALL, REMEDY, Data, path_of
from harda.workflows.run import Run

if TYPE_CHECKING:
    from harda.adapter import Adapter
    from harda.inference.wearer import Wearer

MENDED_BY_CALIBRATING = frozenset({"axes", "far", "stale"})  # kinds of warning


def calibrate(
    run: str | PathLike,
    path: Data,
    *,
    out: str | PathLike,
    target: str | None = None,
    target_labels: int | str | None = None,
    labels: str | PathLike | None = None,
    new_classes: Sequence[str] | None = None,
    recipe: str | PathLike = "auto",
    steps: int | None = None,
    backbone: str | None = None,
    force: bool = False,
    verbose: bool = False,
    **reading: Any,
) -> Run:
    """Adapt a shipped model to a new wearer, without the source's data, and with a few labels or none.

    Parameters
    ----------
    run : path or Run
        The shipped model, or one that was calibrated to this wearer before.
    path : path or Dataset
        The wearer's raw recordings, or a data set.
    out : path
        The folder for the calibrated model.
    target : str, optional
        In a data set: the domain whose train windows are used.
    target_labels : int or "all", optional
        Learn from the labels of the first windows of each class, or from all.
    labels : path, optional
        A label file for raw recordings, if it lies elsewhere. All of it is learned from.
    new_classes : list of str, optional
        The labels that are to become new classes. Any other label that the model lacks is an error.
    recipe : path, optional
        A TOML file whose `adaptation` lists the steps, in place of the default's.
    steps : int, optional
        The length of training, for a recipe that trains.
    backbone : str, optional
        "file.py:Class", if the run used a backbone of your own.
    force, verbose : bool
        Replace the run in `out`; show progress on standard error.
    **reading
        The options of `read_recording`.

    Returns
    -------
    Run
        It has scores where a data set gave labels and has more of them to test on.

    Examples
    --------
    >>> for_ben = harda.calibrate("shipped", "recordings/ben", out="for-ben").model
    """
    run, path, out = Path(run), path_of(path), Path(out)
    count = check_label_count("all" if labels and target_labels is None else target_labels)
    _refuse_own_folder(run, out)
    with folder.claimed(out, force, REMEDY):
        from harda.adapter import load
        from harda.evaluation.given import first_of_each, labels_alone
        from harda.workflows import runs

        shipped = load(run, backbone).set_params(verbose=verbose)
        windows, names = _windows_and_labels(shipped, path, target, reading, Path(labels) if labels else bool(count))
        given = first_of_each(names, count, path) if count else None
        dataset, domain = _domain(shipped, path, target) if count and h5py.is_hdf5(path) else (None, "")
        is_scored = dataset is not None and (dataset.labels(domain, "test") != "").any()
        baselines = {"uncalibrated": shipped}
        model = shipped.calibrate(windows, steps, y_target=given, new_classes=new_classes, recipe=str(recipe))
        if given is not None:
            baselines["no_labels"] = shipped.calibrate(windows, steps, recipe=str(recipe))
            baselines |= labels_alone(shipped, windows, given) if is_scored else {}
            if not dataset:
                model.training_ = model.training_ | {folder.NO_TEST_DATA: True}
        runs.save_calibrated(model, baselines, run, out)
    if dataset and is_scored:
        return runs.evaluate(out, dataset, domain, backbone)
    return Run(out, model, None, model.training_)


def shrink(
    run: str | PathLike,
    path: Data,
    *,
    out: str | PathLike,
    target: str | None = None,
    data: Data | None = None,
    source: str | Sequence[str] | None = None,
    accept_loss: bool = False,
    steps: int | None = None,
    backbone: str | None = None,
    force: bool = False,
    verbose: bool = False,
    **reading: Any,
) -> Run:
    """Distil a model into one tiny network for a wearer, which can be exported as C.

    Parameters
    ----------
    data : path or Dataset, optional
        The source's data set, which stands in for activities that the recordings lack.
    source : str or list of str, optional
        The domains of `data` to use; by default the run's, or all.
    accept_loss : bool
        Go on although the small model will forget activities.
    run, path, out, target, steps, backbone, force, verbose, **reading
        As for `calibrate`.

    Returns
    -------
    Run
        Its `metrics["shrunk"]` has the student's size and its agreement with the teacher.

    Examples
    --------
    >>> harda.shrink("shipped", "recordings/ben", accept_loss=True, out="small").model.export("model.c")
    """
    run, path, out = Path(run), path_of(path), Path(out)
    if source and not data:
        raise HardaError("--source names domains of the source's data set. Give that with --data.")
    _refuse_own_folder(run, out)
    with folder.claimed(out, force, REMEDY):
        from harda.adapter import load
        from harda.workflows import runs

        teacher = load(run, backbone).set_params(verbose=verbose)
        stand_in = (
            _source_windows(teacher, runs.fitting(teacher.spec_, Dataset(path_of(data))), source) if data else None
        )
        windows = _windows_and_labels(teacher, path, target, reading, labels=False)[0]
        student = teacher.shrink(windows, stand_in, steps=steps, accept_loss=accept_loss)
        runs.save_shrunk(student, teacher, out)
    return Run(out, student, None, student.training_)


def raw_windows(
    model: "Adapter", path: Path, reading: dict[str, Any], labels: bool | Path, unsaid: frozenset[str]
) -> "Wearer":
    """The wearer's raw recordings. The kinds of warning that are `unsaid` would only advise what the user is doing."""
    from harda.inference.wearer import read_wearer

    messages: list[Message] = []
    wearer = read_wearer(path, model.info_, reading, messages, labels)
    for message in messages:
        if message.kind not in unsaid:
            warn(message)
    _check_length(path, len(wearer.windows))
    return wearer


def _windows_and_labels(
    model: "Adapter", path: Path, target: str | None, reading: dict[str, Any], labels: bool | Path
) -> tuple[Windows, np.ndarray]:
    """All the windows of raw recordings, or the train windows of a data set's domain."""
    if not h5py.is_hdf5(path):
        if target and path.exists():
            raise HardaError(
                f"--target names a domain of a data set, but {path} is raw recordings, which would all be used. "
                "Leave it out, and pass only this wearer's file or folder."
            )
        wearer = raw_windows(model, path, reading, labels, MENDED_BY_CALIBRATING)
        return wearer.windows, wearer.table["label"].to_numpy(str)
    if isinstance(labels, Path):
        raise HardaError(f"{path} is a data set, which has its own labels. Pass --target-labels in place of --labels.")
    dataset, domain = _domain(model, path, target)
    windows = dataset.windows(domain, "train")
    _check_length(path, len(windows))
    return windows, dataset.labels(domain, "train")


def _domain(model: "Adapter", path: Path, target: str | None) -> tuple[Dataset, str]:
    from harda.workflows.runs import fitting

    dataset = fitting(model.spec_, Dataset(path))
    if target is None and len(dataset.domains) > 1:
        raise HardaError(f"{path} is a data set. Choose its domain with --target: {', '.join(dataset.domains)}.")
    return dataset, target or dataset.domains[0]


def _source_windows(teacher: "Adapter", dataset: Dataset, named: str | Sequence[str] | None) -> Windows:
    domains = [name for name in teacher.training_.get("source", ()) if name in dataset.domains] or dataset.domains
    if named:
        domains = [str(named)] if named in dataset.domains else dataset.domains if named == ALL else split_commas(named)
    windows = dataset.windows(domains, "train")
    if not len(windows):
        raise HardaError(
            f"{', '.join(domains)} has no train windows in {dataset.path}. Choose other domains with --source."
        )
    return windows


def _refuse_own_folder(run: Path, out: Path) -> None:
    model_file = (run / folder.MODEL if run.is_dir() else run).resolve()
    if out.is_dir() and any(home.exists() and out.samefile(home) for home in (run, model_file.parent)):
        raise HardaError(f"{out} is the shipped model's own folder. Choose another --out.")


def _check_length(path: Path, windows: int) -> None:
    if windows < 2:
        raise HardaError(f"{path} is too short: it gives {windows} window(s). Record a minute of each activity.")
