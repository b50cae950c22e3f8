"""A new wearer's raw recordings as one sequence of windows, with their times and any labels that are handed over."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.data.reading import ReadOptions
from harda.data.reading.checks.labels import rows_naming
from harda.data.reading.claims.clock import is_epoch
from harda.data.reading.intervals import Intervals, read_intervals
from harda.data.reading.layout import Entry, label_path
from harda.data.reading.options import some
from harda.data.reading.study import labels_in_names
from harda.data.reading.tables import SUFFIXES
from harda.data.recording import Recording, class_key
from harda.data.windows import Windows, joined, window_labels
from harda.errors import HardaError, Message
from harda.files import usual_label_file
from harda.inference.inputs import find_for_model, read_as_model, sound_windows
from harda.inference.timeline import as_clock
from harda.model.info import ModelInfo

_MAJORITY = 0.5  # of a window's samples must have its label, as in `prepare recordings`


@dataclass(frozen=True)
class Wearer:
    windows: Windows
    # A row for each window: its start and end in seconds, its label or "", and its recording's path.
    table: pd.DataFrame
    recordings: list[Path]
    label_files: list[Path]  # those that were found with them


def read_wearer(
    path: Path, info: ModelInfo, options: dict[str, Any], warnings: list[Message], labels: bool | Path = False
) -> Wearer:
    """With `labels`, they come from that file, or else from label files, label columns or the recordings' names."""
    is_sought = labels is True
    options = ({"label_column": None} if is_sought else {}) | options
    entries, settings = find_for_model(path, info, options, warnings, needs_labels=is_sought)
    if not isinstance(labels, Path) and not path.is_dir() and usual_label_file(path).is_file():
        entries[0].label_file = usual_label_file(path)
    found = list(dict.fromkeys(label_path(entry.label_file) for entry in entries if entry.label_file))
    if isinstance(labels, Path):
        _attach(labels, entries, settings)
    elif not labels:
        for unused in found:
            sentence = f"The labels in {unused} were not used. `calibrate --target-labels all` learns from them."
            warnings.append(Message(sentence, "unused-labels"))
        for entry in entries:
            entry.label_file = None
    else:
        top = path if path.is_dir() else path.parent
        labels_in_names(entries, top, settings, set(map(class_key, info.classes)))
    for label_file in dict.fromkeys(entry.label_file for entry in entries if entry.label_file):
        _check_owners(read_intervals(label_file, settings), [entry.path for entry in entries], warnings)

    parts, tables = [], []
    for entry in entries:
        recording = read_as_model(entry, settings, info, warnings)
        windows, starts = sound_windows(recording, info, warnings)
        assert info.spec.rate_hz
        own = _labels_of(recording, windows, warnings) if labels else ""
        times = {"start": starts, "end": starts + info.spec.samples / info.spec.rate_hz}
        parts.append(windows)
        tables.append(pd.DataFrame(times).assign(label=own, recording=entry.path))
    return Wearer(joined(parts), pd.concat(tables, ignore_index=True), [entry.path for entry in entries], found)


def label_sheet(wearer: Wearer, rows: np.ndarray, guesses: np.ndarray, beside: Path | None) -> pd.DataFrame:
    """These windows as a label file with no labels yet, in order of time.

    A sheet that does not lie `beside` its recordings also names their folder, so that it fits nobody else's.
    """
    table = wearer.table.iloc[rows].assign(guess=guesses, label="").sort_index()
    table = table[["start", "end", "guess", "label", "recording"]]
    if is_epoch(table["start"].min()):  # nobody can find such a time in a video or a diary
        begins = wearer.table.groupby("recording")["start"].transform("min")[table.index]
        table["elapsed"] = [as_clock(seconds) for seconds in table["start"] - begins]
    # Down to a millisecond. Rounded up, a stretch would hold over half of the next window, and label that too.
    table[["start", "end"]] = np.floor(1000 * table[["start", "end"]] + 1e-3) / 1000
    if wearer.recordings == [beside]:
        return table.drop(columns="recording")
    names = {path: _own_name(path, wearer.recordings, beside) for path in set(table["recording"])}
    return table.assign(recording=table["recording"].map(names))


def _own_name(path: Path, paths: list[Path], beside: Path | None) -> str:
    """What a label file can call this recording, so that no other one is meant too."""
    with_folder = "/".join(path.absolute().parts[-2:])
    for name in (path.relative_to(beside).as_posix(), with_folder) if beside else (with_folder,):
        naming = Intervals("", np.zeros(1), np.zeros(1), np.zeros(1), (), owners=np.array([name]))
        if [each for each in paths if rows_naming(naming, each).any()] == [path]:
            return name
    raise HardaError(f"A label file could not tell {path} from another recording of that name. Rename one of them.")


def _attach(label_file: Path, entries: list[Entry], settings: ReadOptions) -> None:
    """To the only recording, or to those that its rows name."""
    intervals, home = read_intervals(label_file, settings), label_file.parent
    neighbours = [each for each in home.iterdir() if each != label_file and usual_label_file(each) == label_file]
    neighbours += [home / name for name in set(() if intervals.owners is None else intervals.owners) if name]
    own = [each.resolve() for each in neighbours if each.exists()]
    if own and not any(entry.path.resolve().is_relative_to(each) for entry in entries for each in own):
        raise HardaError(f"{label_file} has the labels of {own[0]}. Pass that recording, or a label file for these.")
    for entry in entries:
        entry.label = None  # only the file's labels are handed over
        entry.label_file = label_file if len(entries) == 1 or rows_naming(intervals, entry.path).any() else None
    if not any(entry.label_file for entry in entries):
        raise HardaError(f"{label_file} names none of the {len(entries)} recordings. Give it a column `recording`.")


def _check_owners(intervals: Intervals, paths: list[Path], warnings: list[Message]) -> None:
    """Most recordings begin at 0, so the times of another one's labels would fit."""
    if intervals.owners is None or not len(intervals.owners):
        return
    is_named = np.any([rows_naming(intervals, path) for path in paths], axis=0)
    owners = list(filter(None, dict.fromkeys(intervals.owners)))
    if is_named.any() and not is_named.all() and len(owners) > 1:
        strays = some([repr(name) for name in dict.fromkeys(intervals.owners[~is_named])], 4)
        sentence = (
            f"{(~is_named).sum()} row(s) of {intervals.name} were not used, since they name none of these "
            f"recordings: {strays}."
        )
        warnings.append(Message(sentence, "stray-labels"))
    elif not is_named.any() and len(paths) == len(owners) == 1:
        other = paths[0].parent / owners[0]
        if other.suffix.lower() in (*SUFFIXES, paths[0].suffix.lower() or None) or other.exists():
            raise HardaError(
                f"{intervals.name} has the labels of {owners[0]}, and not of {paths[0]}. "
                "Pass that recording, or correct its name in the label file."
            )


def _labels_of(recording: Recording, windows: Windows, warnings: list[Message]) -> np.ndarray:
    codes = window_labels(recording.labels, windows.starts, windows.shape[-1], _MAJORITY)
    if idle := [name for code, name in enumerate(recording.classes) if code not in codes]:
        sentence = (
            f"No window of {recording.name} got the label {some(idle, 4)}. A label must lie within the recording, "
            "and cover more than half of a window."
        )
        warnings.append(Message(sentence, "stray-labels"))
    return np.array([*recording.classes, ""])[codes]
