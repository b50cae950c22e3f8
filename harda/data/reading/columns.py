"""Which of a table's columns is the time, which the label, and which are channels."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from harda.data.reading.devices import Device
from harda.data.reading.options import ReadOptions
from harda.data.reading.table import Table, is_value
from harda.data.sensors import AXES, UNITS, Sensor, find_sensor, plain_unit, split_channel, words
from harda.errors import HardaError

_TIME = re.compile(r"time|epoch|elapsed|\b(t|ts|date|unix|utc|seconds?|secs?|millis\w*|micros\w*|nanos\w*|[mun]s)\b")
_LABEL = re.compile(r"\b(labels?|activity|activities|class|gesture|exercise|annotation|action)\b")
_NO_CHANNEL = re.compile(
    r"counter|packet|batt|status|latitude|longitude|altitude|gps|rssi|accuracy|unnamed|absolute|"
    r"\b(index|idx|id|row|n|no|nr|seq\w*|samples?|frame|count|steps?|volt\w*|lat|lon|lng|alt|speed|course|bearing|"
    r"satellites|location|state|flags?|marker|event|subject|user|participant|person|session|trial|set|temp\w*)\b"
)
_UNIT_IN_BRACKETS = re.compile(r"[(\[](.*)[)\]]\s*$")
_UNIT_AT_THE_END = re.compile(r"[_ ](m?g|m/s\S*|m_?p?s2|m?dps|(?:deg|rad)[/_]?s|ut)$", re.IGNORECASE)


@dataclass(frozen=True)
class Channel:
    column: int
    name: str
    unit: str  # after conversion; "" where it is not known
    factor: float = 1.0


@dataclass
class Columns:
    time: int | None = None
    label: int | None = None
    channels: list[Channel] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def name_and_unit(table: Table, column: int, device: Device) -> tuple[str, str]:
    name = re.sub(device.clutter, "", unicodedata.normalize("NFKC", table.names[column]), flags=re.IGNORECASE)
    if found := _UNIT_IN_BRACKETS.search(name):
        return name[: found.start()].strip(), plain_unit(found[1])
    if found := _UNIT_AT_THE_END.search(name):
        unit = re.sub(r"^(deg|rad|m)_?s", r"\1/s", found[1].lower())
        return name[: found.start()], plain_unit(unit)
    return name, plain_unit(table.units[column].strip("[]-"))


def find_columns(table: Table, device: Device, options: ReadOptions) -> Columns:
    names = [" ".join(words(name_and_unit(table, column, device)[0])) for column in table.head]
    found = Columns(label=_asked(table, options.label_column, "--label-column"))
    if options.label_column is None:
        found.label = _label(table, names)
    times = [column for column, name in enumerate(names) if _TIME.search(name) and _holds_times(table.head[column])]
    if not any(names) and _rises(table, 0):
        times = [0]
    found.time = _asked(table, options.time_column, "--time-column")
    if options.time_column is None and times:
        found.time = max(times, key=lambda column: _time_merit(table, column))

    others = [column for column in table.head if column not in (found.label, found.time, *times)]
    signals = [column for column in others if _is_signal(table, column, names)]
    for place, column in enumerate(signals):
        name, unit = name_and_unit(table, column, device)
        if not name:
            name = AXES[place] if len(signals) == 3 else f"column{column + 1}"
        found.channels.append(_channel(table, column, name, unit, device, options, found.notes))
    channels = [channel.name for channel in found.channels]
    for twin in (name for name in channels if channels.count(name) > 1):
        raise HardaError(f"{table} has two columns that both read as {twin}. Name the columns with --columns.")
    if skipped := [table.names[column] or f"column {column + 1}" for column in others if column not in signals]:
        found.notes.append(f"no channels: {', '.join(skipped)}")
    return found


def _asked(table: Table, name: str | None, option: str) -> int | None:
    """The column with this name or this number from 1; None for "none"."""
    if name is None or name.lower() == "none":
        return None
    for column, own in enumerate(table.names):
        if words(name) in (words(own), words(_UNIT_IN_BRACKETS.sub("", own)), [str(column + 1)]):
            return column
    raise HardaError(f"{table} has no column {name!r} for {option}. It has {', '.join(filter(None, table.names))}.")


def _label(table: Table, names: list[str]) -> int | None:
    labels = [column for column, name in enumerate(names) if _LABEL.search(name) and not _TIME.search(name)]
    if not any(names):
        text = (column for column in table.head if table.head[column].notna().any())
        labels = [column for column in text if not table.head[column].dropna().astype(str).map(is_value).any()]
    if len(labels) > 1:
        titles = " and ".join(table.names[column] or f"column {column + 1}" for column in labels)
        raise HardaError(f"{table} may have its labels in {titles}. Choose one with --label-column.")
    return labels[0] if labels else None


def _holds_times(column: pd.Series) -> bool:
    is_clock = column.dtype.kind in "mM"
    return bool(column.notna().any()) and (is_clock or column.dropna().astype(str).str.contains(r"\d").mean() > 0.5)


def _rises(table: Table, column: int) -> bool:
    values = table.numbers(table.head[column])
    if np.isnan(values).all():
        return _holds_times(table.head[column])
    return bool(len(values) > 1 and np.mean(np.diff(values) >= 0) > 0.9 and values[-1] > values[0])


def _time_merit(table: Table, column: int) -> tuple[bool, int]:
    """A clock that tells the rows apart; then one that the sensors share: an epoch, a date, and last a stopwatch."""
    head = table.head[column].dropna()
    values = table.numbers(head)
    is_text = head.dtype.kind in "mM" or np.isnan(values).all()
    return head.nunique() > len(head) / 2, 1 if is_text else 2 if np.nanmedian(values) > 1e8 else 0


def _is_signal(table: Table, column: int, names: list[str]) -> bool:
    values = table.numbers(table.head[column])
    if split_channel(names[column])[1]:  # even if it is empty at first, as a sensor that starts late is
        return True
    if np.isfinite(values).mean() < 0.5 or (any(names) and not names[column]):
        return False
    if _NO_CHANNEL.search(names[column]) or _LABEL.search(names[column]):
        return False
    return not (len(values) > 2 and (np.diff(values) == 1).all())  # a counter, whatever its name


def _channel(
    table: Table, column: int, name: str, unit: str, device: Device, options: ReadOptions, notes: list[str]
) -> Channel:
    sensor, axis = split_channel(name)
    if axis and not sensor:
        sensor = _sensor_of_file(table, unit, device)
    if not sensor or not axis:
        return Channel(column, "_".join(words(name)), unit)
    known, stated = UNITS[sensor.kind], unit
    given = options.units.get(sensor.kind) or options.units.get("acc", "") * (known is UNITS["acc"])
    if unit not in known:
        unit = plain_unit(given) or unit or device.units.get(sensor.kind, "")
    if axis == "x":
        source = "" if unit == stated else " (as you say)" if given else f" (as {device.name} writes it)"
        notes.append(f"{sensor} in {unit or 'no stated unit'}{source}")
    if unit not in known:
        return Channel(column, f"{sensor}_{axis}", unit)
    return Channel(column, f"{sensor}_{axis}", next(iter(known)), known[unit])


def _sensor_of_file(table: Table, unit: str, device: Device) -> Sensor:
    """For columns that name only an axis: by the file's name, or else the unit, or else acceleration."""
    stem = " ".join(words(table.origin.stem)) if isinstance(table.origin, Path) else ""
    named = find_sensor(stem) if len(stem) > 1 else None
    if named and (not unit or unit in UNITS[named.kind] or not any(unit in units for units in UNITS.values())):
        model = "uncalibrated" * ("uncalibrated" in stem)
        return Sensor(device.files.get(stem.replace(model, "").strip(), named.kind), model=model)
    return Sensor(next((kind for kind, units in UNITS.items() if unit in units), "acc"))
