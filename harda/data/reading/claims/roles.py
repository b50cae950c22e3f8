"""What each column is for: a clock, a counter, the label, a key that tells streams apart, a reading, or nothing."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from harda.data.reading.claims.channels import is_axis, sensor_named
from harda.data.reading.claims.column import Column, split_unit
from harda.data.reading.claims.profiles import Profile
from harda.data.reading.options import ReadOptions, some
from harda.data.reading.tables import Table
from harda.data.sensors import words
from harda.errors import HardaError

_ID = r"( ?(id|no|nr|num|number|name|code|index|address|tag|type))?$"
TIME = re.compile(
    r"time|epoch|elapsed|stamp|zeit|\b(t|ts|date|datum|unix|utc|seconds?|secs?|millis\w*|micros\w*|nanos\w*|[mun]s|"
    r"clock|ticks?|temps|tiempo|tempo|tijd)\b"
)
_NO_CLOCK = re.compile(r"delta|diff|duration|interval|zone|offset|\bdt\b")
_COUNTER = re.compile(r"counter|packet|^(unnamed 0|index|idx|row|n|no|nr|seq\w*|samples?|frame|count|cnt)" + _ID)
_LABEL = re.compile(r"\b(labels?|activity|activities|class|gesture|exercise|annotation|action)\b")
_LESS_CLEAR_LABEL = re.compile(r"^(act|gt|ground ?truth|target|category|posture|behaviou?r|movement|task)" + _ID)
ABOUT_A_LABEL = re.compile(r"confidence|prob|score|predict|guess|novelty|\b(level|count)\b")
_PERSON = re.compile(r"^(subj\w*?|sub|user|participant|person|patient|volunteer|wearer|athlete|animal|[psu]id)" + _ID)
_DEVICE = re.compile(r"^(device|node|imu|sensor|mac|address|placement)" + _ID)
_TAKE = re.compile(r"^(trial|session|recording|take|run|set|series|segment|sequence|file|experiment|exp)" + _ID)
_NO_READING = re.compile(
    r"counter|packet|batt|status|latitude|longitude|altitude|gps|rssi|accuracy|unnamed|absolute|"
    r"\b(index|idx|id|row|n|no|nr|seq\w*|samples?|frame|count|steps?|volt\w*|lat|lon|lng|alt|speed|course|bearing|"
    r"satellites|location|state|flags?|marker|event|subject|user|participant|person|session|trial|set|temp\w*|"
    r"age|weight|height|gender|sex|dt|year|month|day|hour|minute)\b"
)
ROLES = ("time", "counter", "label", "domain", "person", "device", "sensor", "take", "-")  # any other is a channel
_STEADY = 0.05  # a column that changes on a smaller share of its rows names a state, and is no signal
_MOST_INTERLEAVED = 16


@dataclass
class Roles:
    clocks: list[Column] = field(default_factory=list)
    counter: Column | None = None  # shows lost rows, where there is no clock
    label: Column | None = None
    keys: dict[str, Column] = field(default_factory=dict)  # by what they tell apart: domain, person, device or sensor
    readings: list[Column] = field(default_factory=list)
    takes: list[Column] = field(default_factory=list)  # a new value begins a new take
    states: list[Column] = field(default_factory=list)  # words or numbers that seldom change, of no known meaning
    unused: list[Column] = field(default_factory=list)
    named: dict[int, str] = field(default_factory=dict)  # the columns whose channel is given, and its name


def find_roles(
    table: Table, columns: list[Column], profile: Profile, options: ReadOptions, given: dict[int, str]
) -> Roles:
    """Each column gets the first role that fits it. What the user said goes first: options, then `given` roles."""
    time = asked_column(table, options.time_column, "--time-column")
    label = asked_column(table, options.label_column, "--label-column")
    domain = asked_column(table, options.domain_column, "--domain-column")
    given = {number: role for number, role in given.items() if number not in (time, label, domain)}
    roles = Roles(named={number: role for number, role in given.items() if role not in ROLES})
    free = [column for column in columns if column.number not in (time, label, domain, *given)]
    free = [column for column in free if not re.search(profile.unused, column.name)]

    def told(role: str) -> list[Column]:
        return [columns[number] for number in sorted(given) if given[number] == role]

    def take(chosen: list[Column]) -> list[Column]:
        free[:] = [column for column in free if column not in chosen]
        return chosen

    has_header, may_guess = any(table.names), time is None and not told("time")
    roles.clocks = told("time") + take(_clocks(free, has_header, may_guess, options.input_rate))
    if options.time_column:
        roles.clocks = [] if time is None else [columns[time]]
    counters = told("counter") + take([column for column in free if _is_counter(column)])
    roles.counter = counters[0] if counters and not options.time_column else None

    guessed = _keys(free)
    for what in ("domain", "person", "sensor", "device"):
        if what == "domain" and domain is not None:
            roles.keys[what] = columns[domain]
        elif keys := told(what) or take([guessed[what]] if what in guessed else []):
            roles.keys[what] = keys[0]
    if not roles.clocks and not options.time_column and (key := roles.keys.get("sensor") or roles.keys.get("device")):
        own = key.codes == key.codes[0]  # each may count from a zero of its own
        parts = [replace(column, cells=column.cells[own], values=column.values[own]) for column in free]
        roles.clocks = take([columns[part.number] for part in _clocks(parts, has_header, True, options.input_rate)])
    labels = take(_labels(free, has_header))
    if label is not None:
        roles.label = columns[label]
    elif (labels := told("label") or labels) and not options.label_column:
        roles.label = _one_label(table, labels)

    roles.takes = told("take") + take([column for column in free if _TAKE.match(column.name) and column.holds_codes])
    states = _states([*free, *(columns[number] for number in roles.named)], has_header)
    roles.states = take([column for column in states if column in free])
    roles.states += [column for column in told("-") if column.changes < _STEADY]
    roles.readings = take([column for column in free if _is_reading(column, has_header)])
    roles.unused = [*counters, *roles.takes, *free, *(column for column in told("-") if column not in roles.states)]
    return roles


def asked_column(table: Table, name: str | None, option: str) -> int | None:
    """The column with this name or this number from 1; None for "none"."""
    if name is None or name.lower() == "none":
        return None
    for number, own in enumerate(table.names):
        if words(name) in (words(own), words(split_unit(own)[0]), [str(number + 1)]):
            return number
    have = some(list(filter(None, table.names)), 30) or "no header, so give a number"
    raise HardaError(f"{table} has no column {name!r} for {option}. It has {have}.")


def _clocks(columns: list[Column], has_header: bool, may_guess: bool, rate: float | None) -> list[Column]:
    def is_named(column: Column) -> bool:
        if column.unit in ("s", "ms", "us", "ns") and _keeps_rising(column):  # X (s)
            return True
        is_time = TIME.search(column.name) and not _NO_CLOCK.search(column.name) and not is_axis(column)
        return bool(is_time) and (column.is_numeric or column.filled.head(20).astype(str).str.contains(r"\d").any())

    clocks = [column for column in columns if is_named(column) or column.holds_moments]
    if clocks or not may_guess:
        return clocks
    # With no word to go by, a clock is a column that keeps rising. One that rises by ones may only count the rows.
    rising = [column for column in columns if _keeps_rising(column) and not _COUNTER.search(column.name)]
    timed = [column for column in rising if np.median(np.abs(column.steps[column.steps != 0])) != 1]
    if has_header:
        first = [column for column in timed if column.number == 0 and not is_axis(column) and not rate]
        # pandas gives no heading to its row numbers, and some may have been dropped.
        return [column for column in first if column.name or not column.holds_codes or column.values[0] > 1e8]
    in_step = [column for column in timed[1:] if _keeps_pace(column, timed[0])]  # an epoch, and the seconds elapsed
    return timed[:1] + in_step or ([] if rate else rising[:1])


def _keeps_pace(column: Column, clock: Column) -> bool:
    return bool(np.mean(column.steps > 0) > 0.9 and pd.Series(column.values).corr(pd.Series(clock.values)) > 0.9999)


def _keeps_rising(column: Column) -> bool:
    steps = column.steps
    if column.number == 0 and not column.name:  # it may be coarse, or in reverse order
        is_one_way = len(steps) and abs(np.sign(steps).sum()) > 0.5 * np.count_nonzero(steps)
        return column.changes > 0.01 and bool(is_one_way and max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9)
    return len(steps) > 20 and bool(np.mean(steps >= 0) > 0.95 and np.mean(steps > 0) > 0.2)


def _is_counter(column: Column) -> bool:
    if not column.is_numeric or not column.holds_codes or is_axis(column) or len(column.steps) < 2:
        return False
    is_named = _COUNTER.search(column.name) and np.mean(column.steps >= 0) > 0.9 and column.changes > _STEADY
    return bool(is_named or np.mean(column.steps == 1) > 0.8)


def _keys(columns: list[Column]) -> dict[str, Column]:
    """The columns that say whose row this is."""
    coded = [column for column in columns if column.holds_codes and not is_axis(column)]
    readings = [column for column in columns if column.is_numeric and column.changes > _STEADY]
    keys = {}
    if person := next((column for column in coded if _PERSON.match(column.name)), None):
        keys["person"] = person
    coded = [column for column in coded if not _PERSON.match(column.name) and not _LABEL.search(column.name)]
    if not any(sensor_named(column.name) for column in columns if is_axis(column)):
        if sensors := [column for column in coded if _names_sensors(column, readings)]:
            keys["sensor"] = sensors[0]
        coded = [column for column in coded if column not in sensors]
    devices = [column for column in coded if _DEVICE.match(column.name) and _may_name_devices(column)]
    if not devices and not any(key.changes > _STEADY / 2 for key in keys.values()):  # else all turn with that key
        devices = [column for column in coded if _interleaves(column, readings)]
    if devices:
        keys["device"] = max(devices, key=lambda column: column.codes.max())
    return keys


def _names_sensors(column: Column, readings: list[Column]) -> bool:
    if len(readings) < 3:
        return False
    if column.is_text:
        shares = column.filled.astype(str).value_counts(normalize=True).head(40)
        named = {name: share for name, share in shares.items() if sensor_named(name, in_a_cell=True)}
        if any(len(name) == 1 for name in named):  # A and G, unless they are only two letters of the alphabet
            return len(named) == len(shares) > 1
        # A label such as "acceleration" names a sensor too, but the other labels do not.
        return sum(named.values()) > (0.3 if column.changes > _STEADY or column.name in ("sensor", "type") else 0.9)
    # Android's numbers for its accelerometer and its gyroscope, in a column that could as well count four devices.
    numbers = set(column.values)
    return {1, 4} <= numbers and not {2, 3} <= numbers and _interleaves(column, readings) and not _is_device(column)


def _is_device(column: Column) -> bool:
    return bool(_DEVICE.match(column.name)) and not column.name.startswith("sensor")


def _may_name_devices(column: Column) -> bool:
    """A column called `sensor1` or `sensor` may as well hold one's readings."""
    return column.is_text or column.changes < _STEADY or (column.codes.max() < _MOST_INTERLEAVED and " " in column.name)


def _interleaves(column: Column, readings: list[Column]) -> bool:
    """Whether its values take turns, and the readings are smoother among the rows of each than from row to row."""
    if column.changes < _STEADY / 2 or column.codes.max() >= _MOST_INTERLEAVED or len(column.codes) < 40:
        return False
    turn = column.codes.max() + 1
    if column.is_text and column.changes > 0.9 and np.mean(column.codes[turn:] == column.codes[:-turn]) > 0.9:
        return True  # names in strict turns, however alike their signals are
    order = np.argsort(column.codes, kind="stable")
    within, across = np.diff(column.codes[order]) == 0, np.diff(column.codes) != 0
    ratios = []
    for reading in (each for each in readings[:12] if each.number != column.number):
        own, mixed = np.abs(np.diff(reading.values[order]))[within], np.abs(np.diff(reading.values))[across]
        ratios.append(np.nan_to_num(own).mean() / max(np.nan_to_num(mixed).mean(), 1e-30))
    return bool(ratios) and np.median(ratios) < 0.6


def _labels(columns: list[Column], has_header: bool) -> list[Column]:
    if not has_header:
        return [column for column in columns if column.is_text]
    fit = [column for column in columns if not ABOUT_A_LABEL.search(column.name) and not is_axis(column)]
    fit = [column for column in fit if column.holds_codes or column.changes < _STEADY]
    named = [column for column in fit if _LABEL.search(column.name)]
    steady = (column for column in fit if column.is_text or column.changes < _STEADY)
    unnamed = [column for column in fit if column.is_text and not column.name and column.changes < _STEADY]
    return named or unnamed or [column for column in steady if _LESS_CLEAR_LABEL.match(column.name)][:1]


def _one_label(table: Table, labels: list[Column]) -> Column:
    """A class's number and its name are one label, in two columns."""
    if len(labels) > 1 and not all(column.name and np.array_equal(column.codes, labels[0].codes) for column in labels):
        titles = " and ".join(column.title.strip("'") for column in labels)
        raise HardaError(f"{table} may have its labels in {titles}. Choose one with --label-column.")
    return min(labels, key=lambda column: not column.is_text)


def _states(columns: list[Column], has_header: bool) -> list[Column]:
    """As a channel, such a column would hand a model the class or the person."""
    numeric = [column for column in columns if column.is_numeric]
    if not has_header and len(numeric) == 3:
        numeric = []  # three axes, however still
    others_move = any(column.changes > _STEADY for column in numeric)
    has_axes = any(map(is_axis, numeric))
    stems = [column.name.rstrip("0123456789 ") for column in numeric]

    def is_state(column: Column, stem: str) -> bool:
        in_a_family = bool(stem) and stem != column.name and stems.count(stem) > 2  # pressure1 to pressure8
        is_steady = column.changes < _STEADY and (column.holds_codes or not column.changes)
        if has_axes and column.holds_codes and column.codes.max() < 20:  # classes that come in short bouts
            is_steady = column.changes < 0.25
        return others_move and is_steady and not in_a_family and not is_axis(column)

    states = [column for column, stem in zip(numeric, stems, strict=True) if is_state(column, stem)]
    return states + [
        column for column in columns if column.is_text and column.changes < _STEADY and not is_axis(column)
    ]


def _is_reading(column: Column, has_header: bool) -> bool:
    if is_axis(column):  # even if it is empty at first, as a sensor that starts late is
        return True
    if np.isfinite(column.values).mean() < 0.5 or (has_header and not column.name):
        return False
    return not any(pattern.search(column.name) for pattern in (_NO_READING, TIME, _LABEL))
