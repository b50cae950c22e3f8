"""Predictions from live samples, as their windows complete."""

import itertools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harda.data.reading.resample import default_gap
from harda.data.windows import Windows, WindowSpec
from harda.errors import HardaError
from harda.inference.smoothing import Smoother
from harda.models.ensemble import Model

_FASTEST, _SLOWEST = 1.5, 0.3  # stamped samples to one of the model's, beyond which the input has another rate
_SAMPLES_TO_JUDGE = 64


@dataclass(frozen=True)
class Prediction:
    start: float  # in seconds, on the clock of the time stamps or from the first sample; in samples with no rate
    end: float
    label: Any
    confidence: float
    probabilities: np.ndarray = field(repr=False, compare=False)


@dataclass
class _Stretch:
    """The time since the last gap. Positions count the model's samples from its start."""

    zero: float
    samples: np.ndarray  # resampled, from position `first` on
    first: int = 0
    next_window: int = 0
    last: tuple[float, np.ndarray] | None = None  # the latest sample that came, and its position
    belief: np.ndarray | None = None


class Stream:
    """Keeps less than one window of samples, however long it runs. Get one from `Adapter.stream`."""

    def __init__(
        self,
        model: Model,
        spec: WindowSpec,
        classes: np.ndarray,
        stride: int,
        smoother: Smoother | None,
        max_gap: float | None,
    ) -> None:
        self._model, self._spec, self._classes, self._stride, self._smoother = model, spec, classes, stride, smoother
        self._rate = spec.rate_hz or 1.0
        self._max_gap = max_gap or default_gap(self._rate)
        self.reset()

    def reset(self) -> None:
        """Forget the past, as for a new recording."""
        self._stretch: _Stretch | None = None
        self._pushed, self._previous = 0, -math.inf
        self._stamped: bool | None = None
        self._first_times = np.empty(0)

    def push(self, samples: Any, times: Any = None) -> list[Prediction]:
        """Add (samples, channels) at about the model's rate, and get a prediction for each window that they complete.

        `times` are their stamps in seconds. Lost samples, seen as a step in time or as a row with NaN, are
        interpolated; after a longer gap, or a fall of the clock, windows begin anew.
        """
        samples, times = self._checked(samples, times)
        whole = np.isfinite(samples).all(axis=1) & np.isfinite(times)
        samples, times = samples[whole], times[whole]
        if not len(times):
            return []
        gaps = np.abs(np.diff(times, prepend=self._previous)) > self._max_gap
        self._previous, predictions = times[-1], []
        for first, stop in itertools.pairwise(sorted({0, *np.flatnonzero(gaps).tolist(), len(times)})):
            if gaps[first] or not self._stretch:
                self._stretch = _Stretch(times[first], np.empty((0, samples.shape[1]), np.float32))
            self._extend(self._stretch, samples[first:stop], times[first:stop])
            predictions += self._predict(self._stretch)
        return predictions

    def _checked(self, samples: Any, times: Any) -> tuple[np.ndarray, np.ndarray]:
        channels, samples = self._spec.shape[0], np.asarray(samples, np.float32)
        if samples.shape in ((0,), (channels,)):
            samples = samples.reshape(-1, channels)
        if samples.ndim != 2 or samples.shape[1] != channels:
            hint = " It looks transposed." if samples.ndim == 2 and len(samples) == channels else ""
            raise HardaError(f"push takes (samples, {channels} channels), not {samples.shape}.{hint}")
        if times is not None:
            times = np.atleast_1d(np.asarray(times, np.float64))
            if times.shape != samples.shape[:1] or not self._spec.rate_hz:
                raise HardaError("Give one time for each sample, to a model that was trained with rate_hz.")
            self._check_rate(times)
        if self._stamped == (times is None):
            raise HardaError("Give times with every push or with none. Call reset() to change.")
        self._stamped, self._pushed = times is not None, self._pushed + len(samples)
        return samples, np.arange(self._pushed - len(samples), self._pushed) / self._rate if times is None else times

    def _check_rate(self, times: np.ndarray) -> None:
        """Stamps in milliseconds would make every sample a gap, and a faster device would alias: both in silence."""
        if len(self._first_times) == _SAMPLES_TO_JUDGE:
            return
        first = np.r_[self._first_times, times[np.isfinite(times)]][:_SAMPLES_TO_JUDGE]
        if len(first) == _SAMPLES_TO_JUDGE:
            steps = np.diff(first)
            running = steps[np.abs(steps) <= self._max_gap]
            step = running.mean() if len(running) > len(steps) / 2 else np.median(steps)
            if not 1 / _FASTEST < step * self._rate < 1 / _SLOWEST:
                raise HardaError(
                    f"The times advance by {step:.3g} a sample, where the model's {self._rate:g} Hz is "
                    f"{1 / self._rate:.3g} s. Give them in seconds, and resample a device of another rate first."
                )
        self._first_times = first

    def _extend(self, stretch: _Stretch, samples: np.ndarray, times: np.ndarray) -> None:
        positions = (times - stretch.zero) * self._rate
        nearest = positions.round()
        positions = np.where(np.abs(positions - nearest) < 1e-3, nearest, positions)  # a stamp's rounding is no jitter
        if stretch.last:
            positions, samples = np.r_[stretch.last[0], positions], np.vstack([stretch.last[1], samples])
        rising = np.r_[True, positions[1:] > np.maximum.accumulate(positions)[:-1]]
        positions, samples = positions[rising], samples[rising]
        stretch.last = positions[-1], samples[-1].copy()
        grid = np.arange(stretch.first + len(stretch.samples), math.floor(positions[-1]) + 1)
        resampled = np.stack([np.interp(grid, positions, channel) for channel in samples.T], axis=1)
        stretch.samples = np.vstack([stretch.samples, resampled.astype(np.float32)])

    def _predict(self, stretch: _Stretch) -> list[Prediction]:
        length, stop = self._spec.samples, stretch.first + len(stretch.samples)
        starts, predictions = np.arange(stretch.next_window, stop - length + 1, self._stride), []
        if len(starts):
            windows = Windows(stretch.samples, starts - stretch.first, self._spec.shape)
            for start, probabilities in zip(starts, self._model.probabilities(windows), strict=True):
                if self._smoother:
                    probabilities = stretch.belief = self._smoother.step(stretch.belief, probabilities)
                best, begins = probabilities.argmax(), float(stretch.zero + start / self._rate)
                label, confidence = self._classes.tolist()[best], float(probabilities[best])
                predictions.append(Prediction(begins, begins + length / self._rate, label, confidence, probabilities))
            stretch.next_window = int(starts[-1]) + self._stride
        done = min(stretch.next_window, stop) - stretch.first
        stretch.samples, stretch.first = stretch.samples[done:].copy(), stretch.first + done
        return predictions
