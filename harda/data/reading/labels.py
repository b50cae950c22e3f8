"""Labels: their names, and files that give them as intervals of time."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from harda.data.reading.clock import DAY_SECONDS, TICKS_A_SECOND, epoch_unit, is_epoch, stated_unit, text_clock
from harda.data.reading.options import ReadOptions
from harda.data.reading.table import find_decimal, frame_of, head_lines, is_number, is_value, split_cells, text_file
from harda.data.recording import UNLABELLED, Recording
from harda.data.sensors import words
from harda.errors import HardaError

MOST_CLASSES = 1000
_MOST_BYTES = 2**26
_HEADS = {
    "start": r"\b(start|begin|onset|from)(time)?\b",
    "end": r"\b(end|stop|offset|to|until)(time)?\b",
    "label": r"\b(label|activity|class|gesture|exercise|annotation|action|name|value|text|default)\b",
}


class Classes:
    """Numbers labels as they come. Those that differ only in case or spacing are one class, spelled as it first was."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self.names: tuple[str, ...] = ()

    def code(self, label: object) -> int:
        name = " ".join(unicodedata.normalize("NFC", str(label)).replace("\0", "").split())
        name = re.sub(r"^(-?\d+)[.,]0*$", r"\1", name)
        key = unicodedata.normalize("NFKC", name).casefold()
        if key in ("", "-1", "nan"):
            return UNLABELLED
        if key not in self._codes:
            self._codes[key] = len(self.names)
            self.names += (name,)
        return self._codes[key]

    def encode(self, column: pd.Series, origin: object) -> np.ndarray:
        rows, labels = pd.factorize(column)
        if len(labels) + len(self.names) > 2 * MOST_CLASSES or len(labels) > MOST_CLASSES:
            raise HardaError(
                f"{origin} has over {MOST_CLASSES} different labels. Choose another --label-column, or none."
            )
        return np.array([*map(self.code, labels), UNLABELLED], np.int16)[rows]


@dataclass(frozen=True)
class Intervals:
    path: Path
    starts: np.ndarray  # in seconds; an interval holds its start and not its end
    ends: np.ndarray
    labels: list[str]


def is_label_file(path: Path) -> bool:
    return path.suffix.lower() == ".eaf" or _layout(head_lines(path), path) is not None


def _layout(lines: list[str], path: Path) -> tuple[str, int, dict[str, int]] | None:
    """The separator, the first line of the rows, and the columns of the start, the end and the label."""
    for delimiter in ("\t", ";", ",", "|"):
        rows = split_cells(lines[:50], delimiter)
        for line, row in enumerate(rows):
            names = [" ".join(words(cell)) for cell in row]
            found = {key: [i for i, name in enumerate(names) if re.search(head, name)] for key, head in _HEADS.items()}
            if len(row) > 2 and found["start"] and found["end"] and not any(map(is_value, row)):
                times = found["start"] + found["end"]
                others = [i for i in found["label"] or range(len(row)) if i not in times and "duration" not in names[i]]
                if len(others) > 1 and not found["label"]:
                    raise HardaError(f"{path} has several columns that may be the label. Name one of them `label`.")
                if others:
                    return delimiter, line + 1, {"start": found["start"][0], "end": found["end"][0], "label": others[0]}
        filled = [(line, row) for line, row in enumerate(rows) if len(row) > 2]
        if filled and (columns := _bare_columns([row for _, row in filled], "label" in " ".join(words(path.stem)))):
            return delimiter, filled[0][0], columns
    return None


def _bare_columns(rows: list[list[str]], named_labels: bool) -> dict[str, int] | None:
    """With no header: ELAN's tab export (tier, participant, times, label), or just start, end and label."""
    row = max(rows, key=len)
    numeric = [column for column, cell in enumerate(row[:-1]) if is_number(cell)]
    times = numeric if len(numeric) > 1 else [column for column, cell in enumerate(row[:-1]) if is_value(cell)]
    is_elan = not is_value(row[0]) and (not row[1] or named_labels) and len(times) in (2, 3) and times[0] > 0
    if is_elan or (len(row) == 3 and times == [0, 1] and (named_labels or not is_value(row[2]))):
        return {"start": times[0], "end": times[1], "label": len(row) - 1}
    return None


def read_intervals(path: Path, options: ReadOptions) -> Intervals:
    if path.stat().st_size > _MOST_BYTES:
        raise HardaError(f"{path} is over the limit of {_MOST_BYTES >> 20} MiB for a label file.")
    if path.suffix.lower() == ".eaf":
        return _read_eaf(path)
    if not (layout := _layout(head_lines(path), path)):
        raise HardaError(f"{path} is no label file. It needs the columns start, end and label.")
    delimiter, first, columns = layout
    with text_file(path) as file:
        rows = split_cells(file.read().split("\n"), delimiter)
    body = {line: row for line, row in enumerate(rows[first:], first + 1) if len(row) > 1}
    header = rows[first - 1] if first and len(rows[first - 1]) > max(columns.values()) else None
    for line in (line for line, row in body.items() if header and len(row) > len(header)):
        raise HardaError(f"{path}, line {line}: more cells than the header has. Put quotes around a cell with a comma.")
    frame = frame_of(body.values(), max(columns.values()) + 1).set_axis(list(body))
    decimal = find_decimal(path, frame[[columns["start"], columns["end"]]].to_numpy().tolist())
    starts, ends = (
        _seconds(frame[columns[key]], header[columns[key]] if header else "", decimal, path, options)
        for key in ("start", "end")
    )
    for line in frame.index[~(ends >= starts)]:
        raise HardaError(f"{path}, line {line}: the start or the end is no time, or the end comes first. Correct it.")
    return Intervals(path, starts, ends, frame[columns["label"]].tolist())


def _seconds(cells: pd.Series, name: str, decimal: str, path: Path, options: ReadOptions) -> np.ndarray:
    if len(cells) and cells.map(is_number).mean() < 0.5:
        return text_clock(cells, f"{path}: the column {name!r}", options).seconds(cells)
    values = pd.to_numeric(cells.astype(str).str.replace(decimal, "."), errors="coerce").to_numpy(float)
    return values / TICKS_A_SECOND[epoch_unit(np.nanmax(values, initial=0)) or stated_unit(name) or "s"]


def _read_eaf(path: Path) -> Intervals:
    try:
        document = ElementTree.parse(path)
        slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE", "") for slot in document.iter("TIME_SLOT")}
        notes = list(document.iter("ALIGNABLE_ANNOTATION"))
        starts, ends = (np.array([int(slots[note.get(f"TIME_SLOT_REF{n}")]) / 1000 for note in notes]) for n in (1, 2))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise HardaError(f"{path} is damaged, or has annotations with no time. Export it from ELAN as text.") from error
    return Intervals(path, starts, ends, [note.findtext("ANNOTATION_VALUE") or "" for note in notes])


def apply_intervals(recording: Recording, intervals: Intervals, options: ReadOptions) -> tuple[Recording, str]:
    """Label the recording, and say how. Time in no interval is unlabelled, and so is time in two that disagree."""
    begins, classes = recording.stretches[0], Classes()
    codes = [classes.code(label) for label in intervals.labels]
    zeros = {"file": 0.0, "start": begins}
    if options.label_clock:
        zeros = {options.label_clock: zeros[options.label_clock]}
    elif is_epoch(intervals.starts.max(initial=0)):
        del zeros["start"]
    elif is_epoch(begins):
        zeros |= {"day": begins - begins % DAY_SECONDS}
    rows = {clock: _rows(recording, intervals, zero + options.label_offset) for clock, zero in zeros.items()}
    covered = {clock: (stops - firsts).sum() for clock, (firsts, stops) in rows.items()}
    clock = next(clock for clock in covered if covered[clock] >= 0.9 * max(covered.values()))
    if codes and not covered[clock]:
        raise HardaError(
            f"The intervals in {intervals.path} ({intervals.starts.min():.3f} to {intervals.ends.max():.3f} s) miss "
            f"{recording.name}, which starts at {begins:.3f} s. Line them up with --label-offset."
        )
    labels = np.full(len(recording.signal), UNLABELLED, np.int16)
    disputed = np.zeros(len(labels), bool)
    for first, stop, code in zip(*rows[clock], codes, strict=True):
        if code != UNLABELLED:
            disputed[first:stop] |= (labels[first:stop] != UNLABELLED) & (labels[first:stop] != code)
            labels[first:stop] = code
    labels[disputed] = UNLABELLED
    how = {"file": "on the file's clock", "start": "in seconds from its start", "day": "as times of day"}[clock]
    note = f"labels from {intervals.path.name}, {how}, cover {np.mean(labels != UNLABELLED):.0%} of it"
    if disputed.any():
        note += f"; {disputed.sum()} samples with two labels are left unlabelled"
    return replace(recording, labels=labels, classes=classes.names), note


def _rows(recording: Recording, intervals: Intervals, zero: float) -> tuple[np.ndarray, np.ndarray]:
    """For each interval, its first row and the row after its last."""
    firsts, stops, seconds = map(np.array, zip(*recording.spans(), strict=True))

    def first_from(times: np.ndarray) -> np.ndarray:
        span = (np.searchsorted(seconds, times, side="right") - 1).clip(min=0)
        inside = np.ceil((times - seconds[span]) * recording.rate_hz - 1e-3).clip(0, stops[span] - firsts[span])
        return firsts[span] + inside.astype(int)

    return first_from(intervals.starts + zero), first_from(intervals.ends + zero)
