"""Writing a model's predictions for raw recordings, never where they could pass for labels or replace some."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py
import pandas as pd

from harda.data.reading import ReadOptions
from harda.data.reading.layout import label_file_at
from harda.errors import HardaError
from harda.files import head, refuse_existing, spreadsheet_text, usual_label_file, write_whole
from harda.workflows.locate import run_files
from harda.workflows.wearer import MENDED_BY_CALIBRATING, raw_windows

if TYPE_CHECKING:
    from harda.inference.timeline import Timeline

_SHEET, _PREDICTIONS = b"start,end,guess,label", b"start,end,label,confidence"  # how each begins
_ONE_MORE = "For more stretches, choose another --out, outside the recordings' folder, and copy its rows over."


def suggest(
    run: str | PathLike,
    path: str | PathLike,
    *,
    count: int = 20,
    out: str | PathLike | None = None,
    backbone: str | None = None,
    force: bool = False,
    **reading: Any,
) -> pd.DataFrame:
    """Write a sheet of the stretches that are most worth labelling, for the wearer to fill in.

    Parameters
    ----------
    run : path or Run
    path : path
        The wearer's raw recordings.
    count : int
        How many stretches, each as long as one window.
    out : path, optional
        A CSV file; by default labels.csv in the folder, or NAME.labels.csv beside the file.
    backbone : str, optional
        "file.py:Class", if the run used a backbone of your own.
    force : bool
        Replace an earlier sheet in which nothing has been written. No other file is ever replaced.
    **reading
        The options of `read_recording`.

    Returns
    -------
    DataFrame
        The sheet: `start`, `end`, the model's `guess`, and an empty `label`.

    Examples
    --------
    >>> harda.suggest("shipped", "recordings/ben", count=20)
    """
    run, path = Path(run), Path(path)
    if h5py.is_hdf5(path):
        raise HardaError(f"{path} is a data set. Pass raw recordings, or use Adapter.suggest in Python.")
    out = Path(out or usual_label_file(path))
    if out.suffix.lower() != ".csv":
        raise HardaError(f"suggest writes CSV, which any spreadsheet opens. Use --out {out.parent / out.stem}.csv.")
    if out.is_file() and not _is_untouched(out):
        raise HardaError(f"{out} already exists, and is never replaced: that would lose any labels in it. {_ONE_MORE}")
    refuse_existing(out, force, path, *run_files(run, backbone), begins=_SHEET)
    from harda.adapter import load
    from harda.inference.wearer import label_sheet

    model = load(run, backbone)
    wearer = raw_windows(model, path, reading, False, MENDED_BY_CALIBRATING | {"unused-labels"})
    others = [each for each in wearer.label_files if not (out.exists() and out.samefile(each))]
    if others and path.resolve() in out.resolve().parents:
        raise HardaError(f"{path} has the label file {others[0]} already, and a recording takes only one. {_ONE_MORE}")
    rows, is_beside = model.suggest(wearer.windows, count), out.resolve() == usual_label_file(path).resolve()
    sheet = label_sheet(wearer, rows, model.predict(wearer.windows.select(rows)), path if is_beside else None)
    write_whole(out, spreadsheet_text(sheet))
    return sheet.reset_index(drop=True)


def predict(
    run: Path,
    path: Path,
    out: Path | None,
    *,
    segments: bool,
    events: bool = False,
    backbone: str | None,
    force: bool,
    **options: Any,
) -> tuple["Timeline", pd.DataFrame]:
    """The timeline, and its table of windows, segments or events, which is written to `out` if that is given."""
    if events and (segments or options.get("smooth") or options.get("unknown")):
        raise HardaError(
            "--events follows the model's own operating point. Leave out --segments, --smooth and --unknown."
        )
    if out:
        refuse_existing(out, force, path, *run_files(run, backbone), begins=_PREDICTIONS)
        is_beside = path.resolve() in out.resolve().parents or out.resolve() == usual_label_file(path).resolve()
        if (is_beside and out.name.lower().split(".")[-2:] == ["labels", "csv"]) or _holds_labels(out):
            raise HardaError(f"{out} is for true labels, and predictions never go there. Choose another --out.")
    from harda.adapter import load
    from harda.model.events import operating_point_of

    model = load(run, backbone)
    if events:
        operating_point_of(model.info_)
    timeline = model.timeline(path, **options)
    table = timeline.events if events else timeline.segments if segments else timeline.windows
    table = table.round({"start": 3, "end": 3, "confidence": 4, "novelty": 4})
    if out:
        write_whole(out, spreadsheet_text(table))
    return timeline, table


def _is_untouched(sheet: Path) -> bool:
    if not head(sheet).startswith(_SHEET):
        return False
    try:
        table = pd.read_csv(sheet, dtype=str, keep_default_na=False)
    except ValueError:
        return False
    return not table.drop(columns=["start", "end", "guess", "elapsed", "recording"], errors="ignore").any(axis=None)


def _holds_labels(path: Path) -> bool:
    if not path.is_file() or head(path).startswith(_PREDICTIONS):
        return False
    try:
        return label_file_at(path, ReadOptions()) is not None
    except HardaError:
        return False
