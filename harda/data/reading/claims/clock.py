"""Time columns to seconds: their unit, and which of several to trust."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harda.data.reading.claims.column import Column
from harda.data.reading.claims.moments import DAY_SECONDS, Clock, text_clock
from harda.data.reading.options import LOWEST_RATE_HZ, ReadOptions
from harda.data.reading.tables import Table
from harda.data.sensors import find_sensor, plain_unit, words
from harda.errors import HardaError

TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
_EPOCH_SECONDS = (6e8, 5e9)  # 1989 to 2128
SPREADSHEET_EPOCH_DAYS = 25_569  # a spreadsheet counts days from the end of 1899
_UNIT_WORDS = {"nanos": "ns", "uss": "us", "mss": "ms"}
_SPAN = 16  # rows over which a clock's jitter evens out
_SENSORS_OWN = re.compile(r"sensor|device|chip|boot|creat|sample|event|hardware|measure")


@dataclass(frozen=True)
class Hints:
    """What is known of a table's time from outside its time columns."""

    ticks_a_second: float | None = None
    rate_hz: float | None = None
    day_first: bool | None = None


def is_epoch(seconds: float) -> bool:
    return _EPOCH_SECONDS[0] < seconds < _EPOCH_SECONDS[1]


def epoch_unit(value: float) -> str | None:
    return next((unit for unit, ticks in TICKS_A_SECOND.items() if is_epoch(value / ticks)), None)


def unit_by_rate(step: float) -> str | None:
    """The units are a thousand apart, so at most one of them gives a rate from 2 to 2,000 Hz."""
    return next((unit for unit, ticks in TICKS_A_SECOND.items() if step > 0 and 2 <= ticks / step < 2000), None)


def stated_unit(name: str) -> str | None:
    """The unit in a name like `Time (s)`, `time_ms` or `millis`."""
    units = (_UNIT_WORDS.get(unit, unit) for unit in map(plain_unit, reversed(words(name))))
    return next((unit for unit in units if unit in TICKS_A_SECOND), None)


def choose_clock(table: Table, columns: list[Column], hints: Hints, options: ReadOptions) -> tuple[Column, Clock]:
    """The sensor's own time where a logger stamps the rows too, set to the logger's, which other files share."""
    shared = max(columns, key=_merit)
    clock = _clock(table, shared, hints, options)
    clock = replace(clock, is_local=clock.form == "date" and clock.utc_offset is None)
    times = clock.seconds(shared.cells)
    best, best_clock, best_steadiness = shared, clock, _steadiness(shared, times)
    for column in (column for column in columns if column is not shared):
        with suppress(HardaError):
            other = _clock(table, column, hints, options.model_copy(update={"time_unit": None}))
            ahead = times - (own := other.seconds(column.cells))
            if np.isfinite(ahead).mean() < 0.9:
                continue
            zero = float(np.nanmedian(ahead))
            if clock.form == "time of day" and other.form == "date" and not np.any(own[np.isfinite(own)] % DAY_SECONDS):
                return shared, _on_its_date(clock, own[np.isfinite(own)][0])
            if np.nanmedian(np.abs(ahead - zero)) > 0.1 * (np.nanmax(times) - np.nanmin(times)):
                continue  # it does not keep pace
            if other.form == "date" and clock.utc_offset is None and abs(zero - 900 * round(zero / 900)) < 2:
                offset = other.utc_offset if other.utc_offset is not None else -900.0 * round(zero / 900)
                clock, best_clock = replace(clock, utc_offset=offset), replace(best_clock, utc_offset=offset)
            if (steadiness := _steadiness(column, own)) > best_steadiness + 0.02:
                best, best_steadiness = column, steadiness
                description = f"{other.description}, set to {shared.title}"
                best_clock = replace(other, description=description, utc_offset=clock.utc_offset, zero=zero)
    return best, replace(best_clock, is_local=clock.is_local)


def _merit(column: Column) -> tuple[bool, bool, int]:
    """A clock that tells the rows apart; then one that the sensors share: an epoch, a date, and last a stopwatch."""
    distinct = column.filled.nunique()
    is_an_epoch = column.is_numeric and epoch_unit(np.nanmedian(column.values)) is not None
    is_shared = (is_an_epoch or not column.is_numeric) and not _SENSORS_OWN.search(column.name)
    return distinct > len(column.cells) / 4, distinct > 1, 2 * is_shared + is_an_epoch


def _steadiness(column: Column, times: np.ndarray) -> float:
    """The share of steps that are near the usual one, with a little more for a name that says it is the sensor's."""
    steps = np.diff(times[np.isfinite(times)])
    if not (steps > 0).any():
        return 0.0
    usual = np.median(steps[steps > 0])
    is_own = bool(_SENSORS_OWN.search(column.name) or find_sensor(column.name))
    return float(np.mean(np.abs(steps - usual) < 0.25 * usual)) + 0.05 * is_own


def _on_its_date(clock: Clock, midnight: float) -> Clock:
    return replace(clock, zero=midnight, is_local=True, description="times of day, from the date beside them")


def _clock(table: Table, column: Column, hints: Hints, options: ReadOptions) -> Clock:
    where = f"{table}: the time column {column.title.removeprefix('column ')}"
    if not column.is_numeric:
        return text_clock(column.filled, where, options, hints.day_first)
    stated = stated_unit(f"{column.name} {column.unit}")
    if options.time_unit:
        ticks = TICKS_A_SECOND[options.time_unit]
    elif not stated and _is_packed_date(column.values):
        return Clock(lambda cells: _packed_dates(cells, table), "date-times as digits", "date")
    elif not stated and _counts_days(column.values):
        return Clock(lambda cells: (table.numbers(cells) - SPREADSHEET_EPOCH_DAYS) * DAY_SECONDS, "days", "date")
    elif not stated and column.unit in ("min", "h"):
        ticks = {"min": 1 / 60, "h": 1 / 3600}[column.unit]
    else:
        ticks = _ticks_a_second(column.values, stated, hints, where)
    unit = next((unit for unit, each in TICKS_A_SECOND.items() if each == ticks), f"steps of {1 / ticks:g} s")
    return Clock(lambda cells: table.numbers(cells) / ticks, unit, ticks_a_second=ticks)


def _counts_days(values: np.ndarray) -> bool:
    """At such a step, seconds would give a rate far over the limit."""
    return 32_000 < np.nanmedian(values) < 73_000 and 0 < np.nanmedian(np.abs(np.diff(values))) < 2e-5


def _is_packed_date(values: np.ndarray) -> bool:
    """As in 20241231235959, with or without its milliseconds. A stopwatch in ns takes far longer steps."""
    is_date = re.fullmatch(r"20\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d[0-5]\d(\d{3})?", f"{np.nanmin(values):.0f}")
    return bool(is_date and np.nanmedian(np.abs(np.diff(values))) <= 1000)


def _packed_dates(cells: pd.Series, table: Table) -> np.ndarray:
    digits = cells.to_numpy() if cells.dtype.kind == "i" else table.numbers(cells)  # a float rounds 17 digits
    ticks = 1000 if np.nanmax(digits, initial=0) > 1e15 else 1
    whole = pd.Series(np.nan_to_num(digits // ticks).astype(np.int64)).astype(str)
    dates = pd.to_datetime(whole, format="%Y%m%d%H%M%S", errors="coerce") - pd.Timestamp(0)
    return dates.dt.total_seconds().to_numpy() + digits % ticks / ticks


def _ticks_a_second(values: np.ndarray, stated: str | None, hints: Hints, where: str) -> float:
    """From a numeric time column's first values. A stated unit is checked against them."""
    ordered = np.sort(values[np.isfinite(values)])
    span = max(min(_SPAN, len(ordered) // 4), 1)
    steps = (ordered[span:] - ordered[:-span]) / span
    if not steps.any():
        raise HardaError(f"{where} does not advance. Choose another --time-column, or none with --input-rate.")
    step = np.median(steps) or steps.mean()
    by_rate = unit_by_rate(step)
    by_date = epoch_unit(ordered[len(ordered) // 2])
    if by_date and by_rate == "ns" and not stated and TICKS_A_SECOND[by_date] / step < LOWEST_RATE_HZ / 2:
        by_date = None  # a stopwatch in ns soon has the size of an epoch in s or ms
    if stated:
        if (by_date in (None, stated) or stated != "s") and TICKS_A_SECOND[stated] / step >= LOWEST_RATE_HZ / 100:
            return TICKS_A_SECOND[stated]
        unit, (low, high) = by_date or by_rate, np.percentile(steps, [25, 75])
        remedy = (
            f"If they are {unit}, pass --time-unit {unit}" if unit and high < 2 * low else "No unit gives a steady rate"
        )
        raise HardaError(f"{where} says {stated}, but its values, such as {ordered[0]:.6g}, are not. {remedy}.")
    if hints.rate_hz and abs((power := np.log10(step * hints.rate_hz)) - round(power)) < 0.02 and round(power) >= 0:
        return 10.0 ** round(power)  # the one that gives the stated rate
    if hints.rate_hz and abs(step - 1) < 0.01 and not by_date:
        return hints.rate_hz  # it counts samples
    if hints.ticks_a_second and hints.ticks_a_second / step >= LOWEST_RATE_HZ:
        return hints.ticks_a_second
    if not (unit := by_date or by_rate) or (not by_date and abs(step - 1) < 0.01):
        raise HardaError(
            f"{where} advances by {step:.3g} a row, which leaves its unit open. "
            "Pass --input-rate if it counts samples, or else --time-unit."
        )
    return TICKS_A_SECOND[unit]
