"""Time zones, and the step from a local clock to Unix time.

A zone is kept as text: a name of the IANA database such as Europe/Berlin, a fixed offset such as +02:00, or the offsets
that a file states in turn, as in `+01:00, +02:00 from 2024-03-31T01:00:00Z`. A local time is given as the seconds
that it would be in UTC.
"""

import re
from bisect import bisect_right
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

DAY_SECONDS = 86_400.0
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


def zone_of(offsets: Mapping[float, float]) -> str | None:
    """The zone whose clocks were so many seconds ahead of UTC at these moments, each until the next."""
    parts, earlier = list[str](), None
    for moment in sorted(offsets):
        if (name := offset_name(offsets[moment])) and name != earlier:
            parts.append(f"{name} from {_moment(moment):%Y-%m-%dT%H:%M:%SZ}" if parts else name)
            earlier = name
    return ", ".join(parts) or None


def is_fixed(zone: str) -> bool:
    """Whether it is one offset, which cannot know of a change of the clocks."""
    return zone == "UTC" or bool(_OFFSET.fullmatch(zone))


@lru_cache(maxsize=64)
def _offsets_in(zone: str) -> tuple[list[float], list[float]] | None:
    """The moments at which it changes, and its offsets before and after each. None for a name of the database."""
    names, _, moments = zip(*(part.partition(" from ") for part in zone.split(", ")), strict=True)
    if not is_fixed(names[0]):
        return None
    offsets = [datetime.strptime(name.replace("UTC", "Z"), "%z").utcoffset() or timedelta() for name in names]
    return [datetime.fromisoformat(each).timestamp() for each in moments[1:]], [x.total_seconds() for x in offsets]


def utc_offset(zone: str | None, unix_seconds: float) -> float:
    """The seconds by which the zone's clocks are ahead of UTC at this moment. With no zone, times stay as written."""
    zone = zone or "UTC"
    if stated := _offsets_in(zone):
        changes, offsets = stated
        return offsets[bisect_right(changes, unix_seconds)]
    return (_moment(unix_seconds).astimezone(ZoneInfo(zone)).utcoffset() or timedelta()).total_seconds()


def local_offset(zone: str | None, local_seconds: float, fold: int = 0) -> float:
    """Likewise, when its clocks show this time. Where they show it twice, a `fold` of 1 means the second."""
    before, after = (utc_offset(zone, local_seconds + step) for step in (-DAY_SECONDS, DAY_SECONDS))
    fitting = [offset for offset in (before, after) if utc_offset(zone, local_seconds - offset) == offset]
    return fitting[-fold] if fitting else before


def day_around(zone: str | None, unix_seconds: float) -> tuple[float, float]:
    """The local midnights before and after this moment, as Unix time."""
    midnight = (unix_seconds + utc_offset(zone, unix_seconds)) // DAY_SECONDS * DAY_SECONDS
    start, end = (local - local_offset(zone, local) for local in (midnight, midnight + DAY_SECONDS))
    return float(start), float(end)


def _moment(seconds: float) -> datetime:
    """A garbled time is kept within the years that `datetime` has."""
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=min(float(seconds), 1e11) if seconds > 0 else 0)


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
