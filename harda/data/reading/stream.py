"""One file's samples on the file's own clock, put in order, with every row accounted for."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from harda.data.reading.clock import find_rate
from harda.data.recording import FileReport
from harda.errors import HardaError

BLOCK = 2**20  # rows handled at a time, so that a week of data needs no second copy of itself
_MOST_REPEATS = 0.2


@dataclass
class Stream:
    name: str
    times: np.ndarray  # (samples,) in seconds
    values: dict[str, np.ndarray]  # by channel, each (samples,) in float32
    units: dict[str, str]
    rows_read: int
    dropped: Counter[str] = field(default_factory=Counter)  # rows, by reason
    notes: list[str] = field(default_factory=list)
    labels: np.ndarray | None = None  # (samples,): an index into `classes`, or UNLABELLED
    classes: tuple[str, ...] = ()
    rate_hz: float | None = None
    unused: int = 0  # samples at times when another sensor has none

    def arrays(self) -> list[np.ndarray]:
        return [self.times, *self.values.values(), *([] if self.labels is None else [self.labels])]

    def report(self, clipping: dict[str, float]) -> FileReport:
        dropped = self.dropped + Counter({"another sensor has no data then": self.unused})
        used = len(self.times) - self.unused
        return FileReport(self.name, self.rate_hz, self.rows_read, used, dict(dropped), tuple(self.notes), clipping)

    def clipping(self) -> dict[str, float]:
        """Measured before resampling, which would round a flat top off."""
        shares = {}
        for name, values in self.values.items():
            low, high = values.min(), values.max()
            end = high if high >= -low else low
            at_end, near_end = values == end, np.abs(values[:BLOCK] - end) < 0.1 * (high - low)
            # A coarse sensor at rest repeats its extreme value too, but takes few values near it.
            if (at_end[1:] & at_end[:-1]).sum() >= 3 and len(np.unique(values[:BLOCK][near_end])) > 5:
                shares[name] = float(((values == low) | (values == high)).mean())
        return shares

    def keep(self, wanted: np.ndarray, reason: str) -> None:
        """Drop the other rows, in place."""
        count = int(wanted.sum())
        if count == len(wanted):
            return
        self.dropped[reason] += len(wanted) - count
        for array in self.arrays():
            filled = 0
            for first in range(0, len(wanted), BLOCK):
                kept = array[first : first + BLOCK][wanted[first : first + BLOCK]]
                array[filled : filled + len(kept)] = kept
                filled += len(kept)
        self.times, self.values = self.times[:count], {name: x[:count] for name, x in self.values.items()}
        self.labels = None if self.labels is None else self.labels[:count]


def put_in_order(stream: Stream) -> None:
    """Sort by time, drop repeats and find the rate."""
    falls = np.flatnonzero(stream.times[1:] < stream.times[:-1]) + 1
    if len(falls):
        _refuse_restart(stream, falls)
        order = np.argsort(stream.times, kind="stable")
        firsts = range(0, len(order), BLOCK)
        places = (np.arange(first, min(first + BLOCK, len(order))) for first in firsts)
        moved = np.concatenate([rows[order[rows] != rows] for rows in places])
        order = order[moved]
        for array in stream.arrays():
            array[moved] = array[order]
        stream.notes.append(f"sorted by time, which ran backwards {len(falls)} time(s)")
    repeated = np.r_[False, stream.times[1:] == stream.times[:-1]]
    rows = np.flatnonzero(repeated)
    differing = np.logical_or.reduce([values[rows] != values[rows - 1] for values in stream.values.values()])
    if differing.sum() > max(_MOST_REPEATS * len(repeated), 2):
        raise HardaError(
            f"{stream.name}: {differing.sum()} of {len(repeated)} rows repeat an earlier time with other values. "
            "Give each sensor its own file; or, if the clock is too coarse, pass --time-column none with --input-rate."
        )
    stream.keep(~repeated, "repeated time")
    if len(stream.times) < 2:
        raise HardaError(f"{stream.name} has fewer than two samples, so it has no rate.")
    stream.rate_hz = stream.rate_hz or find_rate(stream.times, stream.name)


def _refuse_restart(stream: Stream, falls: np.ndarray) -> None:
    """Two recordings in one file, each from its own zero, would be shuffled into each other by sorting."""
    times, values = stream.times, next(iter(stream.values.values()))
    edges = np.r_[0, falls, len(times)]
    for before, fall, after in list(zip(edges, edges[1:], edges[2:], strict=False))[:100]:
        if min(fall - before, after - fall) < 20 or times[fall - 1] - times[fall] < 0.25:
            continue
        later = np.arange(fall, fall + 20)
        nearest = before + np.searchsorted(times[before:fall], times[later]).clip(max=fall - before - 1)
        covered = np.abs(times[nearest] - times[later]) <= np.median(np.diff(times[later]))
        if (covered & (values[nearest] != values[later])).sum() > 10:
            raise HardaError(
                f"{stream.name}: at sample {fall + 1} the time falls from {times[fall - 1]:.3f} to "
                f"{times[fall]:.3f} s and goes on with other values. Save each recording in its own file."
            )
