"""Live samples with uneven stamps onto a model's steady clock, with the values that reading their file would give."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import scipy  # which imports its slow `signal` only on first use

from harda.data.cubic import pchip
from harda.data.reading.checks.timing import find_rate
from harda.data.reading.options import HIGHEST_RATE_HZ
from harda.data.reading.resample import default_gap, low_pass, oversampling
from harda.errors import HardaError

_FASTEST, _SLOWEST = 1.5, 0.3  # stamped samples to one of the model's, beyond which the input has another rate
_ANOTHER_UNIT = 100  # steps so many times too long are no stall
_SAMPLES_A_TRIAL, _TRIALS = 64, 16
_LATEST_SECONDS = 2.0  # a clock that falls by more was set back; one that falls by less brings late samples

Piece = tuple[bool, np.ndarray, np.ndarray]  # whether it comes after a gap, its times and its samples


class Stamps:
    """Judges the times of samples as they come: their rate, single wrong stamps, and gaps."""

    def __init__(self, model_hz: float, stated_hz: float | None, is_any_rate: bool, max_gap: float | None) -> None:
        self._rate_hz = rate_hz = stated_hz or model_hz
        self._shortest_step = 1 / HIGHEST_RATE_HZ / _FASTEST if is_any_rate else 1 / (_FASTEST * rate_hz)
        self._longest_step = 1 / (_SLOWEST * min(rate_hz, model_hz))
        self._trials = _TRIALS if stated_hz or is_any_rate else 1
        self._trials_left = self._trials
        self._jump = default_gap(rate_hz)
        self._max_gap = self._jump if max_gap is None else max(max_gap, 1.5 / rate_hz)  # one step is no loss
        self._unjudged = np.empty(0)
        self._previous = -math.inf
        self._held: tuple[float, np.ndarray] | None = None

    def check_rate(self, times: np.ndarray) -> None:
        """Stamps in milliseconds would make every sample a gap, and a faster device would alias: both in silence.

        A link may stall as it starts and then catch up, so a rate that was stated has several trials to show itself.
        """
        if not self._trials_left:
            return
        times = np.r_[self._unjudged, times[np.isfinite(times)]]
        while self._trials_left and len(times) >= _SAMPLES_A_TRIAL:
            steps, times = np.diff(times[:_SAMPLES_A_TRIAL]), times[_SAMPLES_A_TRIAL:]
            running = steps[np.abs(steps) <= self._jump]
            step = running.mean() if len(running) > len(steps) / 2 else np.median(steps)
            if self._shortest_step < step < self._longest_step:
                self._trials_left = 0
            elif self._trials_left > 1 and step * self._rate_hz < _ANOTHER_UNIT:
                self._trials_left -= 1
            else:
                self._unjudged, self._trials_left = np.empty(0), self._trials
                raise HardaError(
                    f"The times advance by {step:.3g} a sample, where {self._rate_hz:g} Hz is "
                    f"{1 / self._rate_hz:.3g} s. Give them in seconds. For a device of another rate, use "
                    "stream(input_rate=...) or --input-rate."
                )
        self._unjudged = times.copy() if self._trials_left else np.empty(0)

    def pieces(self, times: np.ndarray, samples: np.ndarray) -> Iterator[Piece]:
        steps = times - np.concatenate([[self._previous], times[:-1]])
        if len(times) and not self._held and np.abs(steps).max() <= min(self._jump, self._max_gap):  # as is usual
            self._previous = times[-1]
            yield False, times, samples
            return
        times, samples = self._without_strays(times, samples)
        if not len(times):
            return
        steps, self._previous = np.diff(times, prepend=self._previous), times[-1]
        gaps = (steps > self._max_gap) | (-steps > min(self._max_gap, max(_LATEST_SECONDS, self._jump)))
        for first, stop in itertools.pairwise(sorted({0, *np.flatnonzero(gaps).tolist(), len(times)})):
            yield bool(gaps[first]), times[first:stop], samples[first:stop]

    def _without_strays(self, times: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A jump of the clock counts once the next stamp bears it out. If that one jumps back, the first was wrong."""
        if self._held:
            times, samples = np.r_[self._held[0], times], np.vstack([self._held[1], samples])
        self._held, kept = None, np.ones(len(times), bool)
        before = np.r_[self._previous, times]  # for each sample, the time of the last one that was kept
        for row in np.flatnonzero(np.abs(np.diff(before)) > self._jump):
            jump = abs(times[row] - before[row])
            if not self._jump < jump < math.inf:
                continue
            if row == len(times) - 1:
                self._held, kept[row] = (times[row], samples[row].copy()), False
            elif abs(times[row + 1] - before[row]) < jump / 2:
                before[row + 1], kept[row] = before[row], False
        return times[kept], samples[kept]


class Resampler:
    """One stretch without a gap. A sample is given out once no later input can change it.

    As for a file, a cubic goes through the input, and where that is faster than `rate_hz`, the cubic is taken at a
    multiple of the rate and filtered. The cubic looks one sample ahead, and the filter ten of the output.
    """

    def __init__(self, zero: float, channels: int, rate_hz: float, input_hz: float | None, seconds: float) -> None:
        """Where `input_hz` is None, it is measured on the first `seconds`."""
        self.zero, self.input_hz, self._rate_hz, self._seconds = zero, input_hz, rate_hz, seconds
        self._times, self._values = np.empty(0), np.empty((0, channels), np.float32)
        self._dense = np.empty((0, channels))  # the cubic's values that the filter still needs
        self._ticks = 0

    def add(self, times: np.ndarray, samples: np.ndarray) -> np.ndarray:
        times, values = np.concatenate([self._times, times - self.zero]), np.concatenate([self._values, samples])
        rising = np.concatenate([[True], times[1:] > np.maximum.accumulate(times)[:-1]])
        self._times, self._values = times[rising], values[rising]
        if self.input_hz is None:
            enough = max(int(np.searchsorted(self._times, self._seconds)), 1) + 1
            enough = min(enough, math.ceil(HIGHEST_RATE_HZ * self._seconds) + 2)
            if len(self._times) < enough:
                return self._values[:0]
            self.input_hz = find_rate(self._times[:enough], "The stream")
        return self._settled(ended=False)

    def finish(self) -> np.ndarray:
        """The samples that waited for what would come after them."""
        return self._settled(ended=True) if self.input_hz else self._values[:0]

    def _settled(self, ended: bool) -> np.ndarray:
        assert self.input_hz
        factor = oversampling(self.input_hz, self._rate_hz)
        places = self._times * self._rate_hz * factor
        snapped = np.where(np.abs(places - places.round()) < 1e-3, places.round(), places)  # rounding is no jitter
        places = snapped if (snapped[1:] > snapped[:-1]).all() else places
        waits = not ended and len(places) > 1 and math.floor(places[-2]) + 1 < places[-1]
        ticks = np.arange(self._ticks, math.floor(places[-2 if waits else -1]) + 1)
        rows = np.searchsorted(places, ticks)
        on_time = (places[rows] == ticks).all()
        dense = self._values[rows] if on_time else pchip(places, self._values, ticks)
        self._times, self._values = self._times[-3:].copy(), self._values[-3:].copy()
        is_first, self._ticks = not self._ticks, self._ticks + len(ticks)
        if factor == 1:
            return dense.astype(np.float32)
        taps = low_pass(factor)
        reach = len(taps) // 2  # beyond its ends, the signal holds still
        before, after = dense[:1].repeat(reach * is_first, axis=0), self._values[-1:].repeat(reach * ended, axis=0)
        self._dense = np.vstack([self._dense, before, dense, after])
        count = (len(self._dense) - len(taps)) // factor + 1
        if count < 1:
            return self._values[:0]
        filtered = scipy.signal.upfirdn(taps, self._dense, down=factor, axis=0)[2 * reach // factor :][:count]
        self._dense = self._dense[count * factor :].copy()
        return filtered.astype(np.float32)
