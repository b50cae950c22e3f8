"""A new wearer's raw recordings as one sequence of windows, with their times and any labels that are handed over."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.data.reading import ReadOptions
from harda.data.reading.checks.labels import rows_naming
from harda.data.reading.intervals import Intervals, read_intervals
from harda.data.reading.layout import Entry
from harda.data.reading.study import labels_in_names
from harda.data.recording import Recording
from harda.data.windows import Windows, joined, window_labels
from harda.errors import HardaError
from harda.inference.inputs import find_for_model, read_as_model, sound_windows
from harda.inference.saved import ModelInfo

_MAJORITY = 0.5  # of a window's samples must have its label, as in `prepare recordings`


@dataclass(frozen=True)
class Wearer:
    windows: Windows
    table: (
        pd.DataFrame
    )  # a row for each window: its start and end in seconds, its label or "", and its recording's path
    recordings: list[Path]


def usual_label_file(path: Path) -> Path:
    """Where the labels of a recording, or of a folder of them, are found without being named."""
    return path / "labels.csv" if path.is_dir() else path.with_name(f"{path.stem}.labels.csv")


def read_wearer(
    path: Path, info: ModelInfo, options: dict[str, Any], warnings: list[str], labels: bool | Path = False
) -> Wearer:
    """With `labels`, they come from that file, or else from label files, label columns or the recordings' names."""
    entries, settings = find_for_model(
        path, info, ({"label_column": None} if labels is True else {}) | options, warnings
    )
    if not isinstance(labels, Path) and not path.is_dir() and usual_label_file(path).is_file():
        entries[0].label_file = usual_label_file(path)
    names: list[str | None] = [None] * len(entries)
    if isinstance(labels, Path):
        _attach(labels, entries, settings)
    elif not labels:
        for unused in dict.fromkeys(str(entry.label_file) for entry in entries if entry.label_file):
            warnings.append(f"The labels in {unused} were not used. `calibrate --target-labels all` learns from them.")
        for entry in entries:
            entry.label_file = None
    elif not any(entry.label_file for entry in entries):
        names = labels_in_names(entries, path if path.is_dir() else path.parent, settings)

    parts, tables = [], []
    for entry, name in zip(entries, names, strict=True):
        recording = read_as_model(entry, settings, info, warnings)
        windows, starts = sound_windows(recording, info, warnings)
        assert info.spec.rate_hz
        own = (name or _labels_of(recording, windows)) if labels else ""
        times = {"start": starts, "end": starts + info.spec.samples / info.spec.rate_hz}
        parts.append(windows)
        tables.append(pd.DataFrame(times).assign(label=own, recording=entry.path))
    return Wearer(joined(parts), pd.concat(tables, ignore_index=True), [entry.path for entry in entries])


def label_table(wearer: Wearer, rows: np.ndarray, labels: np.ndarray, top: Path) -> pd.DataFrame:
    """These windows as a label file, in order of time. `top` is the folder that the recordings were found in."""
    table = wearer.table.iloc[rows].assign(label=labels).sort_index().round({"start": 3, "end": 3})
    if len(wearer.recordings) == 1:
        return table.drop(columns="recording")
    names = {path: _own_name(path, wearer.recordings, top) for path in set(table["recording"])}
    return table.assign(recording=table["recording"].map(names))


def _own_name(path: Path, paths: list[Path], top: Path) -> str:
    """What a label file can call this recording, so that no other one is meant too."""
    for name in (path.relative_to(top).as_posix(), "/".join(path.absolute().parts[-2:])):
        naming = Intervals("", np.zeros(1), np.zeros(1), np.zeros(1), (), owners=np.array([name]))
        if [each for each in paths if rows_naming(naming, each).any()] == [path]:
            return name
    raise HardaError(f"A label file could not tell {path} from another recording of that name. Rename one of them.")


def _attach(label_file: Path, entries: list[Entry], settings: ReadOptions) -> None:
    """To the only recording, or to those that its rows name."""
    intervals = read_intervals(label_file, settings)
    for entry in entries:
        entry.label_file = label_file if len(entries) == 1 or rows_naming(intervals, entry.path).any() else None
    if not any(entry.label_file for entry in entries):
        raise HardaError(f"{label_file} names none of the {len(entries)} recordings. Give it a column `recording`.")


def _labels_of(recording: Recording, windows: Windows) -> np.ndarray:
    codes = window_labels(recording.labels, windows.starts, windows.shape[-1], _MAJORITY)
    return np.array([*recording.classes, ""])[codes]
