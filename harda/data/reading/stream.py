"""One sensor's or device's samples on the file's own clock, with every row accounted for."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harda.data.recording import UNLABELLED, FileReport

BLOCK = 2**20  # rows handled at a time, so that a week of data needs no second copy of itself
_LAG_SECONDS = 0.04  # of a slope, so that a faster device does not seem to move faster by its noise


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
    cuts: list[float] = field(default_factory=list)  # times at which a new stretch begins, though no gap shows it
    keys: dict[str, str] = field(default_factory=dict)  # its domain, person and device, where its table names them
    ticks_a_second: float = 1.0  # of its time column
    zone: str | None = None  # as in `Recording`
    # The first row and the stop of each run of filler that was dropped, and the file's first time. Labels count both.
    filler: np.ndarray = field(default_factory=lambda: np.empty((0, 2), int))
    began: float | None = None

    def arrays(self) -> list[np.ndarray]:
        return [self.times, *self.values.values(), *([] if self.labels is None else [self.labels])]

    def classes_between(self, start: float, end: float) -> list[str]:
        if self.labels is None:
            return []
        codes = self.labels[np.searchsorted(self.times, start) : np.searchsorted(self.times, end, side="right")]
        return [self.classes[code] for code in pd.unique(codes) if code != UNLABELLED]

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
            near_end = np.abs(values[:BLOCK] - end) < 0.1 * (high - low)
            at_end = (values[first : first + BLOCK + 1] == end for first in range(0, len(values), BLOCK))
            repeats = sum(np.count_nonzero(block[1:] & block[:-1]) for block in at_end)
            # A coarse sensor at rest repeats its extreme value too, but takes few values near it.
            if repeats >= 3 and len(np.unique(values[:BLOCK][near_end])) > 5:
                shares[name] = float(((values == low) | (values == high)).mean())
        return shares

    def motion(self) -> np.ndarray | None:
        """Of its first three channels, whatever their unit and rate: the logs of how much they move, and how fast."""
        first = np.stack([values[:BLOCK] for values in list(self.values.values())[:3]], axis=1).astype(float)
        lag = max(round(_LAG_SECONDS * (self.rate_hz or 0)), 1)
        if not self.rate_hz or len(first) <= lag or not (variance := first.var(axis=0).sum()):
            return None
        slopes = (first[lag:] - first[:-lag]) * self.rate_hz / lag
        return np.log([variance / np.square(first).mean(axis=0).sum(), slopes.var(axis=0).sum() / variance + 1e-9]) / 2

    def hashes(self) -> np.ndarray:
        """Of some runs of 32 of its first rows, chosen by content, so that a file that holds them has them too."""
        first = np.stack([values[: BLOCK // 4] for values in list(self.values.values())[:3]], axis=1)
        rows = pd.util.hash_pandas_object(pd.DataFrame(first), index=False).to_numpy()
        sums = np.cumsum(rows * np.r_[True, rows[1:] != rows[:-1]])  # which wrap around. Rows at a standstill add 0
        runs = sums[32:] - sums[:-32]
        return np.unique(runs[(runs > 0) & (runs % 16 == 0)])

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
