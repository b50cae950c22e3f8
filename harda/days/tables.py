"""One person's labelled recordings, added up by the minute and by the local day."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harda.data.reading.claims.clock import is_epoch
from harda.data.zones import DAY_SECONDS, day_around, offset_name, utc_offset, zone_of
from harda.days.labelling import Labelled
from harda.days.spans import NO_DATA, NOT_WORN, Spans

_LONGEST_LISTED_GAP_SECONDS = 31 * DAY_SECONDS  # the days of a longer one, as between two visits, get no rows
_OVERLAP_SECONDS = 60  # two files of one device may share a little


@dataclass(frozen=True)
class Wearer:
    """One person's tables. docs/days.md gives their columns."""

    name: str
    zone: str | None
    days: pd.DataFrame
    minutes: pd.DataFrame
    events: pd.DataFrame
    warnings: list[str]  # about all of their days
    day_warnings: list[list[str]]  # for each row of `days`
    minute_states: np.ndarray  # for each row of `minutes`, the state that fills most of it


def is_dated(labelled: Labelled) -> bool:
    return is_epoch(labelled.spans.edges[0])


def add_up(
    name: str,
    recordings: Sequence[Labelled],
    activities: Sequence[str],
    event_classes: Sequence[str],
    valid_hours: float,
) -> Wearer:
    """Where recordings overlap, one that was worn goes before one that was not, and then the earlier."""
    recordings = sorted(recordings, key=lambda each: each.spans.edges[0])
    layers = [each.spans for each in recordings]
    spans = Spans.layered([*(layer.only(layer.states >= 0) for layer in layers), *layers])
    zone = _zone(recordings)
    clock = _Clock(zone, is_dated(recordings[0]))
    starts, ends = np.array(list(_days(spans, zone))).T
    minutes, minute_states = _minutes(spans, starts, ends, clock, activities)

    on_days = defaultdict(list)
    for moment, text in (warning for each in recordings for warning in each.warnings):
        on_days[None if moment is None else int(np.abs(starts - moment).argmin())].append(text)
    day_warnings = [list(dict.fromkeys(on_days[day])) for day in range(len(starts))]
    warnings = list(dict.fromkeys([*_doubts(layers, spans, clock), *on_days[None]]))

    events = _joined(pd.concat([each.events for each in recordings]))
    days = _day_table(spans, starts, ends, clock, activities, valid_hours)
    for label in event_classes:
        begins = events.loc[events["label"] == label, "start"].to_numpy()
        days[f"events_{label}"] = np.searchsorted(begins, ends) - np.searchsorted(begins, starts)
    days["warnings"] = [" ".join([*warnings, *own]) for own in day_warnings]
    events = events.assign(**{edge: clock.times(events[edge].to_numpy(float), "ms") for edge in ("start", "end")})
    events = events.astype({"start": str, "end": str})  # also where there is none
    for table in (days, minutes, events):
        table.insert(0, "person", name)
    return Wearer(name, zone, days, minutes, events, warnings, day_warnings, minute_states)


@dataclass(frozen=True)
class _Clock:
    zone: str | None
    is_dated: bool

    def times(self, moments: np.ndarray, unit: str = "s") -> list[str]:
        """As 2024-03-31T03:00:00+02:00; with no zone, as they were written; and with no dates, as day 1 03:00:00."""
        offsets = np.array([utc_offset(self.zone, each) for each in moments])
        local = np.rint(1000 * (moments + offsets)).astype("datetime64[ms]")
        texts = np.datetime_as_string(local.astype(f"datetime64[{unit}]")).tolist()
        if not self.is_dated:
            return [f"day {int(at // DAY_SECONDS) + 1} {text[11:]}" for at, text in zip(moments, texts, strict=True)]
        names = {each: (offset_name(each) or "").replace("UTC", "+00:00") if self.zone else "" for each in set(offsets)}
        return [text + names[offset] for text, offset in zip(texts, offsets, strict=True)]

    def dates(self, midnights: np.ndarray) -> list[str]:
        return [text[:10] if self.is_dated else text.rpartition(" ")[0] for text in self.times(midnights)]


def _zone(recordings: Sequence[Labelled]) -> str | None:
    """Where they differ, as before and after a change of the clocks, each one's holds from its start."""
    if len({each.zone for each in recordings}) == 1:
        return recordings[0].zone
    offsets, until = dict[float, float](), -np.inf
    for each in recordings:
        start, end = max(each.spans.edges[0], until), each.spans.edges[-1]
        quarters = np.arange(start // 900 * 900, end, 900)  # clocks change on a quarter of an hour
        offsets |= {moment: utc_offset(each.zone, moment) for moment in quarters.tolist()}
        until = max(until, end)
    return zone_of(offsets)


def _joined(events: pd.DataFrame) -> pd.DataFrame:
    """In order of time. An event that two days or two recordings both saw is one."""
    events = events.sort_values(["label", "start"], ignore_index=True)
    reached = events.groupby("label")["end"].cummax().groupby(events["label"]).shift()
    rules = {"start": "min", "end": "max", "label": "first", "confidence": "mean"}
    joined = events.groupby((~(events["start"] < reached)).cumsum()).agg(rules)
    return joined.sort_values("start", ignore_index=True).round({"confidence": 4})


def _days(spans: Spans, zone: str | None) -> Iterator[tuple[float, float]]:
    moment = spans.edges[0]
    while moment < spans.edges[-1]:
        start, end = day_around(zone, moment)
        yield start, end
        following = spans.next_with_data(end)
        moment = following if following - end > _LONGEST_LISTED_GAP_SECONDS else end


def _day_table(
    spans: Spans, starts: np.ndarray, ends: np.ndarray, clock: _Clock, activities: Sequence[str], valid_hours: float
) -> pd.DataFrame:
    active = {name: spans.seconds(state, starts, ends) / 60 for state, name in enumerate(activities)}
    length, worn, not_worn = (ends - starts) / 60, sum(active.values()), spans.seconds(NOT_WORN, starts, ends) / 60
    columns = {
        "date": clock.dates(starts),
        "valid": np.round(worn, 2) >= 60 * valid_hours,
        "day_minutes": length,
        "wear_minutes": worn,
        "not_worn_minutes": not_worn,
        "no_data_minutes": (length - worn - not_worn).clip(min=0),
        **{f"minutes_{name}": minutes for name, minutes in active.items()},
        **{f"bouts_{name}": spans.bouts(state, starts, ends) for state, name in enumerate(activities)},
    }
    return pd.DataFrame(columns).round(2)


def _minutes(
    spans: Spans, day_starts: np.ndarray, day_ends: np.ndarray, clock: _Clock, activities: Sequence[str]
) -> tuple[pd.DataFrame, np.ndarray]:
    by_day = [np.arange(start, end, 60) for start, end in zip(day_starts, day_ends, strict=True)]
    starts = np.concatenate(by_day)
    active = np.column_stack([spans.seconds(state, starts, starts + 60) for state in range(len(activities))])
    worn, not_worn = active.sum(axis=1), spans.seconds(NOT_WORN, starts, starts + 60)
    no_data = (60 - worn - not_worn).clip(min=0)
    states = np.choose(np.argmax([worn, not_worn, no_data], axis=0), [active.argmax(axis=1), NOT_WORN, NO_DATA])
    columns = {
        "date": np.repeat(clock.dates(day_starts), list(map(len, by_day))),
        "time": clock.times(starts),
        "label": np.array([*activities, "not worn", "no data"], object)[states],
        "wear_seconds": worn,
        "not_worn_seconds": not_worn,
        "no_data_seconds": no_data,
        **{f"seconds_{name}": seconds for name, seconds in zip(activities, active.T, strict=True)},
    }
    return pd.DataFrame(columns).round(2), states


def _doubts(layers: Sequence[Spans], spans: Spans, clock: _Clock) -> Iterator[str]:
    if (twice := sum(layer.seconds_with_data for layer in layers) - spans.seconds_with_data) > _OVERLAP_SECONDS:
        yield (
            f"The recordings overlap by {twice / 60:.0f} minutes, which are counted once. "
            "If they are of several people, give each person a folder."
        )
    if not clock.is_dated:
        yield "The recording's clock has no dates, so its days count from its start."
    elif clock.zone in (None, "UTC"):
        written = "UTC" if clock.zone else "the times as they are written, or UTC where those are Unix time"
        yield f"No local time zone is known, so the days follow {written}. Name the zone with --zone."
