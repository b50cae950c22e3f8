"""Dates and times of day, as people and devices write them, to seconds."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from harda.data.reading.options import ReadOptions
from harda.data.zones import DAY_SECONDS
from harda.errors import HardaError

_ZONE = re.compile(r"\d:\d\d[\d:.]* ?(?:[AP]m ?)?(?:Z|([-+])(\d\d?):?(\d\d)?)$")
_TIME_OF_DAY = re.compile(r"(\d+):(\d\d?(?:\.\d+)?)(?::(\d\d?(?:\.\d+)?))? ?([AP]m)?Z?")
_TIDYING = {
    r"\s\s+|[^\S ]": " ",
    r"^(20\d\d)-?(\d\d)-?(\d\d)[-_ T](\d\d)[-_]?(\d\d)[-_]?(\d\d)(?:[-_.](\d+))?$": r"\1-\2-\3 \4:\5:\6.\g<7>0",
    r" ?\[\w+(/[\w+-]+)*\]$": "",  # a zone's name after its offset
    r"(?<=\d)_(?=\d\d?:)": " ",
    r" ?(Utc|Gmt)$": "Z",
    r" ?(Utc|Gmt)(?=[-+])": "",
    r"(:\d\d?:\d\d?):(\d)$": r"\1.00\2",  # after a colon, the milliseconds are a number of their own
    r"(:\d\d?:\d\d?):(\d\d)$": r"\1.0\2",
    r"(\d:\d\d?:\d\d?):(\d)": r"\1.\2",
    r"(:\d\d?),(\d)": r"\1.\2",
}


@dataclass(frozen=True)
class Clock:
    seconds: Callable[[pd.Series], np.ndarray]  # NaN where a cell is no time
    description: str
    form: Literal["number", "date", "time of day"] = "number"
    ticks_a_second: float = 1.0
    utc_offset: float | None = None  # in seconds, where its times state a zone
    zero: float = 0.0  # added to its seconds, to put them on the clock that other files share
    is_local: bool = False  # whether those are dates that name no zone
    offsets: dict[float, float] = field(default_factory=dict)  # those that `seconds` has met, by their first time


def text_clock(examples: pd.Series, where: str, options: ReadOptions, day_first: bool | None = None) -> Clock:
    """For dates and times. Those with no zone are taken as UTC."""
    if examples.dtype.kind == "m":
        return Clock(_seconds, "durations")
    if examples.dtype.kind == "M":
        return _with_offsets(Clock(_seconds, "date-times", "date"), examples.iloc[0])
    texts = _tidy(examples.dropna().head(2000))
    first = next((text for text in texts if re.search(r"\d", text)), "")
    if _TIME_OF_DAY.fullmatch(first) or re.match(r"\d+ Days? \d", first):
        return Clock(_time_of_day, "times of day", "time of day")

    if options.date_order:
        day_first = options.date_order == "day-first"
    elif day_first is None and re.match(r"\d+\.\d+\.", first):  # no country writes the month first with points
        day_first = True
    with warnings.catch_warnings(action="ignore"):
        guesses = [_guess(first, each) for each in (True, False) if day_first in (None, each)]
    forms = list(dict.fromkeys(filter(None, guesses)))
    if re.match(r"\d{4}[-/.]", first):
        forms = [form for form in forms if "%p" in form][-1:] or ["ISO8601"]
    readable = {form: np.isfinite(_parse(texts, form)).sum() for form in forms}
    forms = [form for form in forms if readable[form] == max(readable.values()) > 0]
    if not forms:
        raise HardaError(f"{where} holds {first!r}, which is no known form of time. Write it as 2024-12-31 23:59:59.5.")
    if len(forms) > 1 and not np.array_equal(_parse(texts, forms[0]), _parse(texts, forms[1]), equal_nan=True):
        raise HardaError(f"{where} holds {first!r}, where day and month could be swapped. Pass --date-order.")
    return _with_offsets(Clock(partial(_dates, form=forms[0]), f"date-times ({forms[0]})", "date"), first)


def _with_offsets(clock: Clock, example: str | pd.Timestamp) -> Clock:
    """Dates that state their offset from UTC also show when the clocks changed, so the clock notes that as it reads."""
    if (stated := _utc_offset(example)) is None:
        return clock

    def seconds(cells: pd.Series) -> np.ndarray:
        def offset(row: int) -> float:
            own = _utc_offset(cells.iloc[row])
            return stated if own is None else own

        times = clock.seconds(cells)
        if len(rows := np.flatnonzero(np.isfinite(times))):
            first, last = offset(rows[0]), offset(rows[-1])
            change = 0 if first == last else bisect_left(rows, True, key=lambda row: offset(row) == last)
            clock.offsets.update({times[rows[0]]: first, times[rows[change]]: last})
        return times

    return replace(clock, seconds=seconds, utc_offset=stated)


def _guess(text: str, day_first: bool) -> str | None:
    if half_day := re.search(r" ?[AP]m$", text):  # which pandas does not guess
        form = _guess(text[: half_day.start()], day_first)
        return form and form.replace("%H", "%I") + half_day[0][:-2] + "%p"
    if short_year := re.match(r"(\d\d?([-/.])\w+\2)(\d\d\b.*)", text):  # nor this
        form = _guess(f"{short_year[1]}20{short_year[3]}", day_first)
        return form and form.replace("%Y", "%y")
    return guess_datetime_format(text, dayfirst=day_first)


def _utc_offset(cell: str | pd.Timestamp) -> float | None:
    if isinstance(cell, pd.Timestamp):
        return None if cell.tz is None else cell.utcoffset().total_seconds()
    if not (zone := _ZONE.search(_tidy(pd.Series([cell])).iloc[0])):
        return None
    seconds = 3600.0 * int(zone[2] or 0) + 60 * int(zone[3] or 0)
    return -seconds if zone[1] == "-" else seconds


def _dates(cells: pd.Series, form: str) -> np.ndarray:
    texts, seconds = _tidy(cells), np.full(len(cells), np.nan)
    # Whole seconds are often written without ".000", and whole minutes without ":00".
    for each in dict.fromkeys([form, *(re.sub(r"%M(:%S(\.%f)?)?", end, form) for end in ("%M:%S.%f", "%M:%S", "%M"))]):
        if (lost := np.isnan(seconds)).any():
            seconds[lost] = _parse(texts[lost], each)
    return seconds


def _parse(texts: pd.Series, form: str) -> np.ndarray:
    return _seconds(pd.to_datetime(texts, format=form, utc=True, errors="coerce"))


def _time_of_day(cells: pd.Series) -> np.ndarray:
    """Two parts with no AM or PM are minutes and seconds."""
    texts = _tidy(cells)
    parts = texts.str.extract(rf"^(?:(\d+) Days? )?{_TIME_OF_DAY.pattern}$")
    days, first, second, third = (pd.to_numeric(parts[place]).to_numpy(float, na_value=np.nan) for place in range(4))
    has_half, is_afternoon = parts[4].notna().to_numpy(), (parts[4] == "Pm").to_numpy(bool, na_value=False)
    hours = np.where(has_half, first % 12 + 12 * is_afternoon, first)
    whole = DAY_SECONDS * np.nan_to_num(days) + 3600 * hours + 60 * second + np.nan_to_num(third)
    return np.where(np.isnan(third) & ~has_half, 60 * first + second, whole)


def _tidy(cells: pd.Series) -> pd.Series:
    """A column keeps to one spelling, so only the mending that its first cells need is done."""
    texts = cells.astype(str).str.strip().str.title()
    first = list(texts.dropna().head(500))
    for pattern, replacement in _TIDYING.items():
        if any(re.search(pattern, text) for text in first):
            texts = texts.str.replace(re.compile(pattern), replacement, regex=True)
    return texts


def _seconds(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True).dt.as_unit("us") - pd.Timestamp(0, tz="UTC").as_unit("us")
    return column.dt.total_seconds().to_numpy(np.float64, copy=True, na_value=np.nan)
