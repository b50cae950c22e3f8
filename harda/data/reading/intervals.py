"""Files that give labels as intervals of time: tables, ELAN's .eaf and Label Studio's JSON."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from harda.data.reading.claims.channels import is_axis
from harda.data.reading.claims.clock import TICKS_A_SECOND, epoch_unit, stated_unit
from harda.data.reading.claims.column import Column, columns_of
from harda.data.reading.claims.moments import text_clock
from harda.data.reading.claims.profiles import Profile
from harda.data.reading.claims.roles import ABOUT_A_LABEL
from harda.data.reading.classes import Classes
from harda.data.reading.options import ReadOptions
from harda.data.reading.tables import File, NoTable, Table, open_tables
from harda.data.recording import UNLABELLED
from harda.data.sensors import words
from harda.errors import HardaError

LABEL_WORDS = {"label", "labels", "annotation", "annotations", "intervals", "elan"}  # in a label file's name
MOST_BYTES = 2**26
_MOST_DOCUMENT_BYTES = 2**24  # of JSON or XML, which takes many times its size to parse
_START = re.compile(r"\b(start|begin|onset|from)(ed)?(time)?\b")
_END = re.compile(r"\b(end|stop|offset|to|until|finish)(ed)?(time)?\b")
_DURATION = re.compile(r"\b(duration|length)\b")
_LABELS = [  # in order of trial
    re.compile(r"^labels?$"),
    re.compile(r"\b(labels?|activity|class|gesture|exercise|action|behaviou?r|trial type)\b"),
    re.compile(r"\b(annotation|event|category|type|value|text|default|description)\b"),
    re.compile(r"\bname\b"),
]
_OWNER = re.compile(r"^(recording|file|filename|subject|participant|user|person)( (id|name))?$")
_SAMPLES = re.compile(r"\b(samples?|index|idx|rows?)\b")


@dataclass(frozen=True)
class Intervals:
    """As the file has them. Their unit and their clock are settled against the recording, in checks/labels.py."""

    name: str
    starts: np.ndarray  # an interval holds its start and not its end
    ends: np.ndarray  # infinite where a label lasts to the recording's end
    labels: np.ndarray  # an index into `classes`
    classes: tuple[str, ...]
    # Times of day, dates and stated units are in seconds here. 09:06 is two parts: hours and minutes, or minutes and s.
    form: Literal["number", "seconds", "samples", "date", "time of day", "two parts"] = "seconds"
    has_zone: bool = False
    owners: np.ndarray | None = None  # for each, the recording or the person that it names
    is_sheet: bool = False  # of a few stretches that a model guessed at, and so no account of a whole recording

    def select(self, rows: np.ndarray) -> "Intervals":
        owners = None if self.owners is None else self.owners[rows]
        return replace(self, starts=self.starts[rows], ends=self.ends[rows], labels=self.labels[rows], owners=owners)


@dataclass(frozen=True)
class _Layout:
    start: Column
    end: Column | None  # or a duration. With neither, a label lasts until the next
    label: Column
    owner: Column | None = None


def is_label_document(file: File) -> bool:
    if file.suffix == ".json":
        with file.open() as content:
            return b'"timeserieslabels"' in content.read(2**20)
    return file.suffix == ".eaf"


def is_label_table(table: Table) -> bool:
    names = [" ".join(words(name)) for name in table.names]
    may_be = any(map(_START.search, names)) or "label" in table.stem.lower() or not any(names)
    return may_be and _layout(table) is not None


def read_intervals(source: str | Path | File | Table, options: ReadOptions) -> Intervals:
    """Rows whose label is empty are left out."""
    if isinstance(source, Table):
        return _from_table(source, options)
    file = source if isinstance(source, File) else File(Path(source))
    if file.suffix in (".eaf", ".json"):
        content = file.read(_MOST_DOCUMENT_BYTES, "a label file in JSON or XML")
        return _from_eaf(file, content) if file.suffix == ".eaf" else _from_label_studio(file, content, options)
    try:
        tables = open_tables(file, label_options(options))
    except NoTable:
        tables = []
    if not (table := next((table for table in tables if _layout(table)), None)):
        raise HardaError(f"{file} is no label file, or has no rows. It needs the columns start, end and label.")
    return _from_table(table, options)


def label_options(options: ReadOptions) -> ReadOptions:
    """The separator and the decimal mark that a user names are those of the sensor files."""
    return options.model_copy(update={"delimiter": None, "decimal": None, "first_row": None})


def _layout(table: Table) -> _Layout | None:
    columns = columns_of(table, table.head().head(200), Profile())
    is_named = bool(LABEL_WORDS & set(words(table.stem)))
    if not any(table.names):
        return _bare_layout(columns, is_named)
    if any(map(is_axis, columns)):
        return None
    times = [column for column in columns if column.is_numeric or column.holds_moments or not len(column.filled)]
    starts, ends, durations = ([c for c in times if word.search(c.name)] for word in (_START, _END, _DURATION))
    if not starts and "label" in table.stem.lower():
        starts = [column for column in times if re.search(r"time|^t$", column.name)]
    if not starts or not (ends or durations or is_named):
        return None
    taken = {column.number for column in (*starts, *ends, *durations)}
    others = [column for column in columns if column.number not in taken and column.name]
    owner = next((column for column in others if _OWNER.match(column.name)), None)
    others = [column for column in others if column is not owner and not column.holds_moments]
    others = [column for column in others if not ABOUT_A_LABEL.search(column.name)]
    named = next(filter(None, ([column for column in others if word.search(column.name)] for word in _LABELS)), [])
    if not named and len(others) > 1:
        raise HardaError(f"{table} has several columns that may be the label. Name one of them `label`.")
    if not others:
        return None
    label = min(named or others, key=lambda column: not column.is_text)  # a class's name before its number
    # Where the date has a column of its own, the time is the one that changes.
    start, end = (max(each, key=lambda c: c.changes > 0.5, default=None) for each in (starts, ends or durations))
    return _Layout(start, end, label, owner) if start else None


def _bare_layout(columns: list[Column], is_named: bool) -> _Layout | None:
    """ELAN's tab export (tier, participant, times, label); or start and end, with the label first or last."""
    first, last = columns[0], columns[-1]
    times = [column for column in columns[:-1] if column.is_numeric]
    times = times if len(times) > 1 else [column for column in columns[:-1] if column.holds_moments]
    is_elan = first.is_text and len(times) in (2, 3) and (is_named or not len(columns[1].filled))
    if is_elan or (len(columns) == 3 and len(times) == 2 and (is_named or last.is_text)):
        return _Layout(times[0], times[1], last)
    if is_named and len(columns) == 3 and first.is_text and not last.is_text:
        return _Layout(columns[1], last, first)
    return None


def _from_table(table: Table, options: ReadOptions) -> Intervals:
    layout, classes = _layout(table), Classes()
    assert layout and table.file
    if table.file.size > MOST_BYTES:
        raise HardaError(f"{table} is over the limit of {MOST_BYTES >> 20} MiB for a label file.")
    columns = [column for column in (layout.start, layout.end, layout.owner) if column]
    frames, rows = [], 0
    for block in table.blocks([layout.label.number, *([layout.owner.number] if layout.owner else [])]):
        if block.left_out["too many cells"]:
            raise HardaError(
                f"{table} has a row with more cells than the header. Put quotes around a cell with a comma."
            )
        if (rows := rows + len(block.rows)) > MOST_BYTES // 16:
            raise HardaError(f"{table} is over the limit of {MOST_BYTES // 16:,} rows for a label file.")
        labels = classes.encode(block.rows[layout.label.number], table)
        frames.append(block.rows[[column.number for column in columns]].assign(label=labels))
    frame = pd.concat(frames)
    if layout.end:
        frame = frame[frame["label"] != UNLABELLED]
    found = Intervals(str(table), np.empty(0), np.empty(0), frame["label"].to_numpy(), classes.names)
    found = replace(found, is_sheet=["guess"] in map(words, table.names))
    if frame.empty:
        return found

    found = _timed(found, table, layout.start, frame[layout.start.number], options)
    if not layout.end:
        ends = np.r_[found.starts[1:], np.inf]
    elif _END.search(layout.end.name) or not layout.end.name:
        ends = _timed(found, table, layout.end, frame[layout.end.number], options, like=layout.start).starts
    else:
        ends = found.starts + _timed(found, table, layout.end, frame[layout.end.number], options).starts
    crosses_midnight = (found.starts - ends > (43_200 if found.form == "time of day" else 720)) & (
        found.form in ("time of day", "two parts")
    )
    for line in frame.index[~(ends >= found.starts) & ~crosses_midnight]:
        raise HardaError(f"{table}, line {line}: the start or the end is no time, or the end comes first. Correct it.")
    owners = frame[layout.owner.number].fillna("").astype(str).to_numpy() if layout.owner else None
    return replace(found, ends=ends, owners=owners).select(found.labels != UNLABELLED)


def _timed(
    found: Intervals, table: Table, column: Column, cells: pd.Series, options: ReadOptions, like: Column | None = None
) -> Intervals:
    """With these cells as its starts. An end that states no unit has that of the start, `like`."""
    if column.holds_moments:
        return _with_moments(found, cells, f"{table}: the column {column.title}", options)
    heading = " ".join(f"{each.unit} {each.name}" for each in (like, column) if each)
    unit = stated_unit(heading) or next((unit for unit in words(heading) if unit.startswith("min")), None)
    return _with_numbers(found, table.numbers(cells), unit or ("samples" if _SAMPLES.search(heading) else None))


def _with_numbers(found: Intervals, values: np.ndarray, unit: str | None) -> Intervals:
    by_date = epoch_unit(np.nanmax(values, initial=0))
    if unit == "samples":
        return replace(found, starts=values, form="samples")
    if unit and (unit != "s" or not by_date):
        return replace(found, starts=values / TICKS_A_SECOND.get(unit, 1 / 60), form="seconds")
    if by_date:
        return replace(found, starts=values / TICKS_A_SECOND[by_date], form="date", has_zone=True)
    return replace(found, starts=values, form="number")


def _with_moments(found: Intervals, cells: pd.Series, where: str, options: ReadOptions) -> Intervals:
    clock = text_clock(cells.dropna(), where, options)
    found = replace(found, starts=clock.seconds(cells), has_zone=clock.utc_offset is not None)
    if cells.astype(str).str.fullmatch(r"\s*\d\d?:\d\d\s*").all():
        return replace(found, form="two parts")
    return replace(found, form="seconds" if clock.form == "number" else clock.form)


def _from_eaf(file: File, content: bytes) -> Intervals:
    try:
        document = ElementTree.fromstring(content)
        slots = {slot.get("TIME_SLOT_ID"): slot.get("TIME_VALUE", "") for slot in document.iter("TIME_SLOT")}
        notes = list(document.iter("ALIGNABLE_ANNOTATION"))
        starts, ends = (np.array([int(slots[note.get(f"TIME_SLOT_REF{n}")]) / 1000 for note in notes]) for n in (1, 2))
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise HardaError(f"{file} is damaged, or has annotations with no time. Export it from ELAN as text.") from error
    classes = Classes()
    labels = classes.encode(pd.Series([note.findtext("ANNOTATION_VALUE") for note in notes], dtype=object), file)
    return Intervals(str(file), starts, ends, labels, classes.names).select(labels != UNLABELLED)


def _from_label_studio(file: File, content: bytes, options: ReadOptions) -> Intervals:
    """Its JSON and JSON-MIN exports. Times are as the recording's time column has them."""
    try:
        tasks = json.loads(content)
        spans = [span for task in (tasks if isinstance(tasks, list) else [tasks]) for span in _spans(task)]
        frame = pd.DataFrame(spans, columns=["start", "end", "label", "owner"])
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise HardaError(f"{file} is damaged, or no export of time series labels from Label Studio.") from error
    classes = Classes()
    found = Intervals(str(file), np.empty(0), np.empty(0), classes.encode(frame["label"], file), classes.names)
    times = pd.concat([frame["start"], frame["end"]])
    numbers = pd.to_numeric(times, errors="coerce").to_numpy(float)
    if np.isnan(numbers).any():
        found = _with_moments(found, times, str(file), options)
    else:
        found = _with_numbers(found, numbers, None)
    starts, ends = np.split(found.starts, 2)
    if not (ends >= starts).all():
        raise HardaError(f"{file} has a label whose start or end is no time, or whose end comes first. Correct it.")
    return replace(found, starts=starts, ends=ends, owners=frame["owner"].to_numpy())


def _spans(task: dict) -> list[tuple[object, object, str, str]]:
    done = [each for each in task.get("annotations", ()) if not each.get("was_cancelled")]
    values = [result["value"] for annotation in done for result in annotation["result"]]
    if "annotations" not in task:
        values = [value for field in task.values() if isinstance(field, list) for value in field]
    sources = (source for source in task.get("data", task).values() if isinstance(source, str))
    source = next((source for source in sources if re.search(r"\.(csv|tsv|txt)\b", source)), "")
    name = re.sub(r"^[0-9a-f]{8}-", "", source.partition("?")[0].rpartition("/")[2] or source.rpartition("/")[2])
    return [
        (value["start"], value["end"], label, name)
        for value in values
        if isinstance(value, dict) and not value.get("instant")
        for label in value.get("timeserieslabels", ())
    ]
