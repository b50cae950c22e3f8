"""Intervals against their recording: which unit and which clock put them on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

import numpy as np

from harda.data.reading.claims.clock import SPREADSHEET_EPOCH_DAYS, TICKS_A_SECOND, is_epoch
from harda.data.reading.claims.moments import DAY_SECONDS
from harda.data.reading.classes import Classes
from harda.data.reading.intervals import Intervals
from harda.data.reading.options import ReadOptions, some
from harda.data.reading.stream import Stream
from harda.data.recording import UNLABELLED, Recording
from harda.data.sensors import words
from harda.data.zones import to_unix, utc_offset
from harda.errors import HardaError

_UNITS = TICKS_A_SECOND | {"min": 1 / 60}
_CLOCKS = {"file": "on the file's clock", "start": "from its start", "day": "as times of day"}
_FITS = 0.9  # of the labelled time lies within the recording
_SHORTEST_ACTIVITY_SECONDS = 0.3


@dataclass(frozen=True)
class _Placing:
    """One way to read the intervals' times, and how it fits."""

    unit: str
    clock: str
    starts: np.ndarray  # in seconds on the recording's clock
    ends: np.ndarray
    inside: float  # the share of the labelled time that lies within the recording
    covered: float  # the share of the recording that is labelled

    @property
    def fits(self) -> bool:
        return self.inside >= _FITS

    @property
    def is_plausible(self) -> bool:
        return self.fits and np.median(self.ends - self.starts) >= _SHORTEST_ACTIVITY_SECONDS


def own_intervals(intervals: Intervals, path: Path, person: str = "") -> Intervals:
    """Where a file names several recordings or people, those of this one."""
    owners = [] if intervals.owners is None else list(filter(None, dict.fromkeys(intervals.owners)))
    if len(owners) < 2:
        return intervals
    if not (rows := rows_naming(intervals, path, person)).any():
        raise HardaError(f"{intervals.name} has labels for {some(owners, 4)}, and {path} is none of them.")
    return intervals.select(rows)


def rows_naming(intervals: Intervals, path: Path, person: str = "") -> np.ndarray:
    """Which intervals name this recording, its folder or its person."""
    if intervals.owners is None:
        return np.zeros(len(intervals.labels), bool)
    own = _last_names(path.absolute())

    def names_it(owner: str) -> bool:
        named = _last_names(PureWindowsPath(owner))  # which takes either slash
        return named == own or (len(named) == 1 and named[0] in [*own, words(person)])

    return np.isin(intervals.owners, list(filter(names_it, set(intervals.owners))))


def _last_names(path: Path | PureWindowsPath) -> list[list[str]]:
    *folders, name = path.parts[-2:] or [""]
    stem = name if name.replace(".", "").isdigit() else name.removesuffix(".gz").rsplit(".", 1)[0]
    return list(filter(None, map(words, [*folders, stem])))


def apply_intervals(
    recording: Recording, intervals: Intervals, stream: Stream, options: ReadOptions
) -> tuple[Recording, str]:
    """Label the recording, and say how. Time in no interval keeps its label, and time in two that disagree has none."""
    if not len(intervals.labels):
        return recording, f"no labels in {Path(intervals.name).name}"
    placing, classes = _place(recording, intervals, stream, options), Classes()
    labels = np.full(len(recording.signal), UNLABELLED, np.int16)
    disputed = np.zeros(len(labels), bool)
    earlier = np.array([*(classes.code(name, recording.name) for name in recording.classes), UNLABELLED], np.int16)
    codes = {label: classes.code(intervals.classes[label], intervals.name) for label in np.unique(intervals.labels)}
    firsts, stops = recording.rows_at(placing.starts), recording.rows_at(placing.ends)
    for first, stop, code in zip(firsts, stops, map(codes.__getitem__, intervals.labels), strict=True):
        disputed[first:stop] |= (labels[first:stop] != UNLABELLED) & (labels[first:stop] != code)
        labels[first:stop] = code
    outside = labels == UNLABELLED
    if recording.labels is not None:
        labels[outside] = earlier[recording.labels[outside]]
    labels[disputed] = UNLABELLED

    how = " ".join(filter(None, [placing.unit and f"in {placing.unit}", _CLOCKS[placing.clock]]))
    note = f"labels from {Path(intervals.name).name}, {how}, cover {np.mean(~outside & ~disputed):.0%} of it"
    if not placing.fits:
        note += f"; {1 - placing.inside:.0%} of their time lies outside it"
    if disputed.any():
        note += f"; {disputed.sum()} samples with two labels are left unlabelled"
    return replace(recording, labels=labels, classes=classes.names), note


def _place(recording: Recording, intervals: Intervals, stream: Stream, options: ReadOptions) -> _Placing:
    """Of the usual readings, the one that covers most. If an unusual one fits far better, the user must choose."""
    placer = _Placer(recording, intervals, stream, options)
    usual = list(placer.usual())
    candidates = [placing for placing in usual if placing.inside >= 0.5] or usual
    most = max(placing.covered for placing in candidates)
    best = next(placing for placing in candidates if placing.covered >= 0.98 * most)

    times = f"{intervals.starts.min():.3f} to {intervals.ends.max():.3f}"
    misfit = f"The intervals in {intervals.name} ({times})"
    runs = f"{recording.name}, which runs from {placer.begins:.3f} to {placer.ends:.3f} s"
    if better := [other for other in placer.unusual() if _is_far_better(other, best)]:
        unit = max(better, key=lambda other: other.covered).unit
        raise HardaError(
            f"{misfit} state no unit. As {unit}, not as seconds, they fit {runs}. Pass --label-unit {unit}, or s."
        )
    is_told = options.label_offset or options.label_clock
    if not is_told and best.inside < 0.75 and (hours := placer.hours_off(best)):
        raise HardaError(f"{misfit} seem to be in another time zone than {runs}. Pass --label-offset {3600 * hours:g}.")
    if not best.covered or (not is_told and best.inside < 0.5 and not placer.is_spanned_by(best)):
        misses = "mostly miss" if best.covered else "miss"
        raise HardaError(f"{misfit} {misses} {runs}. Line them up with --label-offset or --label-clock.")
    return best


def _is_far_better(other: _Placing, usual: _Placing) -> bool:
    if not other.is_plausible:
        return False
    if usual.fits:  # a few labels on a long recording are common, so the other must cover nearly all of it
        return other.covered > 0.9 and usual.covered < 0.09
    return other.covered > 0.5 or usual.inside < 0.1


class _Placer:
    """Lays the intervals on the recording in each way that their times could be meant."""

    def __init__(self, recording: Recording, intervals: Intervals, stream: Stream, options: ReadOptions) -> None:
        assert recording.rate_hz
        first, stop, last_begins = list(recording.spans())[-1]
        self.begins, self.ends = recording.stretches[0], last_begins + (stop - first) / recording.rate_hz
        self.intervals, self.stream, self.options = intervals, stream, options

    def usual(self) -> Iterator[_Placing]:
        """In order of preference."""
        intervals, options = self.intervals, self.options
        if intervals.form == "samples" or (intervals.form == "number" and options.label_unit == "samples"):
            yield self._in_samples()
        elif intervals.form == "date":
            yield from self._as_dates(intervals.starts, intervals.ends, intervals.has_zone)
            if options.label_clock == "start":
                raise HardaError(f"{intervals.name} has dates, which cannot count from a start. Drop --label-clock.")
        elif intervals.form in ("time of day", "two parts"):
            if options.label_clock in (None, "day"):
                yield from self._in_the_day(60 if intervals.form == "two parts" else 1)
            if options.label_clock != "day":
                yield from self._on_clocks("")
        elif intervals.form == "seconds" or options.label_unit:
            yield from self._on_clocks((options.label_unit or "") if intervals.form == "number" else "")
        else:
            yield from self._on_clocks("s")
            days = (DAY_SECONDS * (each - SPREADSHEET_EPOCH_DAYS) for each in (intervals.starts, intervals.ends))
            local = (to_unix(self.stream.zone, each) for each in days)
            if (placing := self._placing("a spreadsheet's days", "file", *local)).is_plausible:
                yield placing
            for unit, ticks in TICKS_A_SECOND.items():
                if ticks == self.stream.ticks_a_second != 1:  # the unit of the recording's own time column
                    yield from (placing for placing in self._on_clocks(unit) if placing.is_plausible)

    def unusual(self) -> Iterator[_Placing]:
        if self.intervals.form == "number" and not self.options.label_unit:
            yield self._in_samples()
            for unit in ("ms", "us", "ns", "min"):
                yield from self._on_clocks(unit)

    def hours_off(self, placing: _Placing) -> float | None:
        """The one whole number of hours by which a shift would put all the intervals on the recording."""
        if self.intervals.form != "date" and placing.clock != "day" and placing.covered:
            return None
        hours = (
            hour
            for hour in range(-14, 15)
            if self._shares(placing.starts + 3600 * hour, placing.ends + 3600 * hour)[0] > 0.98
        )
        return min(hours, key=abs, default=None)

    def is_spanned_by(self, placing: _Placing) -> bool:
        """As by the labels of a whole session, of which this recording is a part."""
        overlap = min(placing.ends.max(), self.ends) - max(placing.starts.min(), self.begins)
        return overlap > 0.5 * (self.ends - self.begins)

    def _on_clocks(self, unit: str) -> Iterator[_Placing]:
        starts, ends = (times / _UNITS.get(unit, 1) for times in (self.intervals.starts, self.intervals.ends))
        zeros = {"file": 0.0, "start": self.begins if self.stream.began is None else self.stream.began}
        if is_epoch(self.begins) or self.options.label_clock == "day":
            zeros["day"] = self._midnight(utc_offset(self.stream.zone, self.begins))
        for clock, zero in zeros.items():
            if self.options.label_clock in (None, clock):
                yield self._placing(unit, clock, zero + starts, zero + ends)

    def _as_dates(self, starts: np.ndarray, ends: np.ndarray, has_zone: bool) -> Iterator[_Placing]:
        """Dates with no zone are those of the wearer's own watch, and are UTC only if they then miss the recording."""
        zone = None if has_zone else self.stream.zone
        yield (local := self._placing("", "file", to_unix(zone, starts), to_unix(zone, ends)))
        if zone and local.inside < 0.5 and not self.is_spanned_by(local):
            yield self._placing("", "file", starts, ends)

    def _midnight(self, offset: float) -> float:
        return self.begins - (self.begins + offset) % DAY_SECONDS

    def _in_the_day(self, scale: int) -> Iterator[_Placing]:
        starts, ends = scale * self.intervals.starts, scale * self.intervals.ends
        if starts.max() > DAY_SECONDS or (self.begins < 60 and not self.options.label_clock):
            return  # a stopwatch has no time of day
        ends = np.where(ends < starts, ends + DAY_SECONDS, ends)
        for offset in (utc_offset(self.stream.zone, self.begins), 0.0):
            midnight = self._midnight(offset)
            days = DAY_SECONDS * ((midnight + ends <= self.begins) & (midnight + starts + DAY_SECONDS < self.ends))
            yield (placing := self._placing("", "day", midnight + days + starts, midnight + days + ends))
            if placing.inside >= 0.5 or self.is_spanned_by(placing):
                return

    def _in_samples(self) -> _Placing:
        """They count the recording's rows from 0, whatever its clock skips."""
        times, rate_hz = self.stream.times, self.stream.rate_hz or 1

        def seconds(samples: np.ndarray) -> np.ndarray:
            for first, stop in self.stream.filler[::-1]:
                samples = samples - (samples - first).clip(0, stop - first)
            rows = samples.clip(0, len(times) - 1).astype(int)
            return times[rows] + (samples - rows) / rate_hz

        return self._placing("samples", "start", seconds(self.intervals.starts), seconds(self.intervals.ends))

    def _placing(self, unit: str, clock: str, starts: np.ndarray, ends: np.ndarray) -> _Placing:
        starts, ends = starts + self.options.label_offset, ends + self.options.label_offset
        ends = np.where(np.isinf(ends), np.maximum(starts, self.ends), np.maximum(starts, ends))
        return _Placing(unit, clock, starts, ends, *self._shares(starts, ends))

    def _shares(self, starts: np.ndarray, ends: np.ndarray) -> tuple[float, float]:
        within = float((ends.clip(self.begins, self.ends) - starts.clip(self.begins, self.ends)).sum())
        return within / max(float((ends - starts).sum()), 1e-12), within / (self.ends - self.begins)
