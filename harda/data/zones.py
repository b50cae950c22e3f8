"""Time zones, and the step from a local clock to Unix time.

A zone is kept as text: a name of the IANA database such as Europe/Berlin, which knows when the clocks change, or a
fixed offset such as +02:00. A local time is given as the seconds that it would be in UTC.
"""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from itertools import pairwise
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

_OFFSET = re.compile(r"(?:utc|gmt)? ?([-+])(0?\d|1[0-4])(?::?([0-5]\d))?")
_SHORTEST_CHANGE_SECONDS = 900  # no zone moves its clocks by less
_ROWS_A_BLOCK = 2**20


def zone_name(text: str) -> str | None:
    """The usual spelling of a zone, as +01:00 for `GMT +1`. None if the text names no zone."""
    text = text.strip().casefold()
    if offset := _OFFSET.fullmatch(text):
        return offset_name(int(offset[1] + "1") * (3600 * int(offset[2]) + 60 * int(offset[3] or 0)))
    return "UTC" if text in ("utc", "gmt", "z") else _database().get(text.replace(" ", "_"))


@cache
def _database() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones() - {"localtime"}}


def offset_name(seconds: float | None) -> str | None:
    """The zone that is always so many seconds ahead of UTC. None for None, and for what no zone has."""
    if seconds is None or abs(seconds) > 15 * 3600:
        return None
    hours, minutes = divmod(round(abs(seconds) / 60), 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if hours or minutes else "UTC"


def zone_info(zone: str | None) -> tzinfo:
    """For `datetime` and pandas. With no zone, times are shown as they were written."""
    if zone is None or zone == "UTC":
        return UTC
    if zone[0] in "+-":
        return timezone(int(zone[0] + "1") * timedelta(hours=int(zone[1:3]), minutes=int(zone[4:])))
    return ZoneInfo(zone)


def utc_offset(zone: str | None, unix_seconds: float) -> float:
    """The seconds by which the zone's clocks are ahead of UTC at this moment."""
    return (_moment(unix_seconds).astimezone(zone_info(zone)).utcoffset() or timedelta()).total_seconds()


def local_offset(zone: str | None, local_seconds: float, fold: int = 0) -> float:
    """Likewise, when its clocks show this time. Where they show it twice, a `fold` of 1 means the second."""
    moment = _moment(local_seconds).replace(tzinfo=zone_info(zone), fold=fold)
    return (moment.utcoffset() or timedelta()).total_seconds()


def _moment(seconds: float) -> datetime:
    """A garbled time is kept within the years that `datetime` has."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=float(np.clip(np.nan_to_num(seconds), 0, 1e11)))


def to_unix(zone: str | None, local_seconds: np.ndarray) -> np.ndarray:
    """Single readings of the zone's clocks, such as the times of labels, as Unix time."""
    return local_seconds - np.array([local_offset(zone, each) for each in local_seconds])


def set_to_unix(zone: str, times: np.ndarray) -> None:
    """Turn a recording's local times into Unix time, in place.

    A phone's clock jumps when the zone's clocks change, so the offset is looked up anew after each jump. A logger's
    clock runs on: once it has passed a change with no jump, it keeps its offset to the end.
    """
    jumps = [
        first + 1 + int(row)
        for first in range(0, len(times), _ROWS_A_BLOCK)
        for row in np.flatnonzero(np.abs(np.diff(times[first : first + _ROWS_A_BLOCK + 1])) > _SHORTEST_CHANGE_SECONDS)
    ]
    offset, follows_the_zone = 0.0, True
    for first, stop in pairwise([0, *jumps, len(times)] if len(times) else []):
        if follows_the_zone:
            offset = local_offset(zone, times[first])
            if first and times[first] - offset < times[first - 1]:
                offset = local_offset(zone, times[first], fold=1)
        times[first:stop] -= offset
        follows_the_zone = follows_the_zone and utc_offset(zone, times[stop - 1]) == offset
