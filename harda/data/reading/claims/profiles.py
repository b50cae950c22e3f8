"""Devices' profiles, which profiles.toml holds as data. All else is read in the same way for every device."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from harda.configs import check, read_toml
from harda.configs.schema import Strict


class Profile(Strict):
    name: str = ""
    signs: tuple[str, ...] = ()  # patterns, all of which must be found
    refusal: str = ""  # why such a file cannot be used
    columns: tuple[str, ...] = ()  # for a table with no header
    header_rows: int = 0  # that look like samples
    rename: dict[str, str] = {}  # noqa: RUF012 (patterns for the lower-case words of a column's name, and replacements)
    unused: str = "(?!)"  # a pattern for the words of columns that play no part
    units: dict[str, str] = {}  # noqa: RUF012 (by kind of sensor)
    negated: tuple[str, ...] = ()  # the kinds of sensor whose signs are the other way round
    negated_since_0_2: bool = False  # harda 0.2 kept them as they are, and its models expect that
    ticks_a_second: float | None = None  # of its time column
    rate_hz: float | None = None  # for a table with no time column
    start: str | None = None  # likewise: a pattern with the group `date`, and perhaps `time`
    starts_in_utc: bool = False  # otherwise that start is local time, unless it is an epoch
    is_app: bool = False  # then a folder of such files is one recording, whatever their names


@cache
def _profiles() -> list[Profile]:
    path = Path(__file__).with_suffix(".toml")
    return [check(Profile, values, path) for values in read_toml(path)["profile"]]


def find_profile(facts: str) -> Profile:
    """All the profiles whose signs a table shows, as one."""
    merged: dict[str, Any] = {}
    for profile in _profiles():
        if all(re.search(sign, facts, re.IGNORECASE | re.MULTILINE) for sign in profile.signs):
            for key, value in profile.model_dump(exclude_unset=True).items():
                merged[key] = merged.get(key, {}) | value if isinstance(value, dict) else value
    return Profile(**merged)
