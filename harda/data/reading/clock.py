"""Time columns to seconds, and the rate that they show."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from harda.data.reading.options import HIGHEST_RATE_HZ, LOWEST_RATE_HZ, ReadOptions
from harda.data.sensors import plain_unit, words
from harda.errors import HardaError

TICKS_A_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}
DAY_SECONDS = 86_400.0
_EPOCH_SECONDS = (6e8, 5e9)  # 1989 to 2128
_UNIT_WORDS = {"nanos": "ns", "uss": "us", "mss": "ms"}
_SPAN = 16  # rows over which a clock's jitter evens out


@dataclass(frozen=True)
class Clock:
    seconds: Callable[[pd.Series], np.ndarray]  # NaN where a cell is no time
    description: str
    wraps_at: float | None = None  # in seconds


def is_epoch(seconds: float) -> bool:
    return _EPOCH_SECONDS[0] < seconds < _EPOCH_SECONDS[1]


def epoch_unit(value: float) -> str | None:
    return next((unit for unit, ticks in TICKS_A_SECOND.items() if is_epoch(value / ticks)), None)


def stated_unit(name: str) -> str | None:
    """The unit in a name like `Time (s)`, `time_ms` or `millis`."""
    units = (_UNIT_WORDS.get(unit, unit) for unit in map(plain_unit, reversed(words(name))))
    return next((unit for unit in units if unit in TICKS_A_SECOND), None)


def infer_unit(values: np.ndarray, stated: str | None, where: str) -> str:
    """The unit of a numeric time column, from its first values. A stated one is checked against them."""
    ordered = np.sort(values[np.isfinite(values)])
    span = max(min(_SPAN, len(ordered) // 4), 1)
    steps = (ordered[span:] - ordered[:-span]) / span
    if not steps.any():
        raise HardaError(f"{where} does not advance. Choose another --time-column, or none with --input-rate.")
    step, by_date = np.median(steps) or steps.mean(), epoch_unit(ordered[len(ordered) // 2])
    if (
        stated
        and (by_date in (None, stated) or stated != "s")
        and TICKS_A_SECOND[stated] / step >= LOWEST_RATE_HZ / 100
    ):
        return stated
    # The units are a thousand apart, so at most one of them gives a rate in this range.
    unit = by_date or next((unit for unit, ticks in TICKS_A_SECOND.items() if 2 <= ticks / step < 2000), None)
    if stated:
        low, high = np.percentile(steps, [25, 75])
        remedy = (
            f"If they are {unit}, pass --time-unit {unit}" if unit and high < 2 * low else "No unit gives a steady rate"
        )
        raise HardaError(f"{where} says {stated}, but its values, such as {ordered[0]:.6g}, are not. {remedy}.")
    if not unit or (not by_date and abs(step - 1) < 0.01):
        raise HardaError(
            f"{where} advances by {step:.3g} a row, which leaves its unit open. "
            "Pass --time-unit, or --time-column none with --input-rate."
        )
    return unit


def text_clock(examples: pd.Series, where: str, options: ReadOptions, day_first: bool | None = None) -> Clock:
    """For dates and times. Those with no zone are taken as UTC."""
    if examples.dtype.kind in "mM":
        return Clock(_seconds, "date-times" if examples.dtype.kind == "M" else "durations")
    texts = _tidy(examples.dropna())
    first = texts.iloc[0]
    if re.fullmatch(r"\d+:\d\d(:\d\d)?(\.\d+)?", first):
        hours = "00:" * (first.count(":") == 1)
        return Clock(
            lambda x: _seconds(pd.to_timedelta(hours + _tidy(x), errors="coerce")), "times of day", DAY_SECONDS
        )

    def parse(column: pd.Series, form: str) -> np.ndarray:
        tidy = _tidy(column)
        parsed = pd.to_datetime(tidy, format=form, utc=True, errors="coerce")
        seconds = _seconds(parsed)
        if "%S" in form and (lost := np.isnan(seconds)).any():  # whole seconds are often written without ".000"
            other = form.replace(".%f", "") if "%f" in form else form.replace("%S", "%S.%f")
            seconds[lost] = _seconds(pd.to_datetime(tidy[lost], format=other, utc=True, errors="coerce"))
        return seconds

    if options.date_order or day_first is None:
        dotted = bool(re.match(r"\d+\.\d+\.", first))  # no country writes the month first with points
        day_first = options.date_order == "day-first" if options.date_order else dotted or None
    with warnings.catch_warnings(action="ignore"):
        guesses = [_guess(first, each) for each in (True, False) if day_first in (None, each)]
    forms = ["ISO8601"] if re.match(r"\d{4}[-/.]", first) else list(dict.fromkeys(filter(None, guesses)))
    readable = {form: np.isfinite(parse(texts, form)).sum() for form in forms}
    forms = [form for form in forms if readable[form] == max(readable.values()) > 0]
    if not forms:
        raise HardaError(f"{where} holds {first!r}, which is no known form of time. Write it as 2024-12-31 23:59:59.5.")
    if len(forms) > 1:
        raise HardaError(f"{where} holds {first!r}, where day and month could be swapped. Pass --date-order.")
    return Clock(lambda column: parse(column, forms[0]), f"date-times ({forms[0]})")


def _guess(text: str, day_first: bool) -> str | None:
    if half_day := re.search(r" ?[AP]m$", text):  # which pandas does not guess
        form = guess_datetime_format(text[: half_day.start()], dayfirst=day_first)
        return form and form.replace("%H", "%I") + half_day[0][:-2] + "%p"
    return guess_datetime_format(text, dayfirst=day_first)


def _tidy(column: pd.Series) -> pd.Series:
    """With a point before the fraction of a second, where some devices write a comma or a colon."""
    return column.astype(str).str.strip().str.title().str.replace(r"(\d:\d\d:\d\d)[,:](\d)", r"\1.\2", regex=True)


def _seconds(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
    return (column / pd.Timedelta(seconds=1)).to_numpy(np.float64, copy=True, na_value=np.nan)


def unwrap(times: np.ndarray, period: float) -> None:
    """Undo, in place, the falls of a clock that starts again after `period`."""
    for row in np.flatnonzero(np.diff(times) < -period / 2):
        times[row + 1 :] += period


def find_rate(times: np.ndarray, where: str) -> float:
    """The rate that a sensor was set to, which lost samples and pauses do not change. `times` must rise."""
    steps = np.diff(times[: 2**20])
    usual = np.median(steps)
    running = steps[steps < max(10 * usual, 0.25)]
    regular = running[np.abs(running - usual) < 0.55 * usual]
    # Where samples are stamped in bursts as they arrive, no step is the usual one, and only the mean tells.
    rate_hz = float(f"{1 / (regular if regular.sum() > 0.4 * running.sum() else running).mean():.5g}")
    if rate_hz > HIGHEST_RATE_HZ:
        raise HardaError(f"{where} gives {rate_hz:g} Hz, over the limit of {HIGHEST_RATE_HZ} Hz. Check --time-unit.")
    return rate_hz
