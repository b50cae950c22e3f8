"""Predictions from live samples, as their windows complete."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from harda.data.diagnosis import gravity_unit, motion_level
from harda.data.phase import cleaning_of
from harda.data.reading.options import HIGHEST_RATE_HZ, LOWEST_RATE_HZ
from harda.data.windows import Windows
from harda.errors import HardaError, Message, warn
from harda.inference.input_warnings import input_warnings
from harda.inference.inputs import unit_factor
from harda.inference.live_clock import Resampler, Stamps
from harda.inference.live_input import Columns
from harda.model.decoding import Decoder
from harda.model.ensemble import Model
from harda.model.profile import measures_of

_WINDOWS_TO_JUDGE = 10  # at a time, and no nearer to each other than the model's own stride
_WINDOWS_A_BATCH = 64


@dataclass(frozen=True)
class Prediction:
    start: float  # in seconds, on the clock of the time stamps or from the first sample; in samples with no rate
    end: float
    label: Any
    confidence: float
    probabilities: np.ndarray = field(repr=False, compare=False)  # in the order of the model's classes
    novelty: float = 0.0  # from 0 to 1


@dataclass
class _Stretch:
    """The time since the last gap. Positions count the model's samples from its start."""

    clock: Resampler
    samples: np.ndarray  # resampled, from position `first` on
    first: int = 0
    next_window: int = 0
    belief: np.ndarray | None = None


class Stream:
    """Keeps less than one window of samples, however long it runs. Get one from `Adapter.stream`.

    `warnings` has a sentence for each kind of fault that the input has shown. Each is also a Python warning, once.
    """

    def __init__(
        self,
        model: Model,
        smooth: bool = False,
        stride: int | None = None,
        max_gap: float | None = None,
        units: Mapping[str, str] | None = None,
        input_rate: float | None = None,
        unknown: bool = False,
    ) -> None:
        info, spec = model.info, model.info.spec
        if spec.modality == "image" or not (stride is None or (isinstance(stride, Integral) and stride >= 1)):
            raise HardaError("A stream needs a model of time series, and a stride of at least one whole sample.")
        if max_gap is not None and not max_gap >= 0:
            raise HardaError(f"max_gap is {max_gap}. Give the longest loss to bridge, in seconds.")
        if input_rate is not None and not (spec.rate_hz and LOWEST_RATE_HZ <= input_rate <= HIGHEST_RATE_HZ):
            raise HardaError(
                f"input_rate must be {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz, for a model trained with rate_hz."
            )
        self._model, self._spec, self._profile = model, spec, info.profile
        self._stride = stride or spec.usual_stride
        self._decoder = Decoder(model, smooth, unknown, self._stride / spec.usual_stride)
        self._rate, self._input_rate, self._max_gap = spec.rate_hz or 1.0, input_rate, max_gap
        self._has_phases = cleaning_of(spec.channels) is not None
        self._ceiling = info.profile.ceiling
        self._columns = Columns(spec, info.profile, units or {})
        self.reset()

    def reset(self) -> None:
        """Forget the past, as for a new recording."""
        is_wifi = self._spec.modality == "csi" and not self._input_rate  # whose packets come at any rate
        self._stamps = Stamps(self._input_rate or self._rate, self._max_gap, may_be_faster=is_wifi)
        self._input_hz = None if is_wifi else self._input_rate or self._rate
        self._stretch: _Stretch | None = None
        self._stamped: bool | None = None
        self._pushed = self._predicted = self._measured = 0
        self._measures = np.zeros((_WINDOWS_TO_JUDGE, 4, self._spec.shape[0]))
        self._scales = np.ones((self._spec.shape[0], 1), np.float32)
        self._unit_known: set[str] = set()
        self._warned: dict[tuple[str, str], Message] = {}

    @property
    def warnings(self) -> list[Message]:
        return list(self._warned.values())

    def push(self, samples: Any, times: Any = None) -> list[Prediction]:
        """Add samples, and get a prediction for each window that they complete.

        `samples` is (samples, channels) in the model's order, a table with named columns, or complex WiFi packets.
        `times` are their stamps in seconds. Lost samples, seen as a step in time or as a row with NaN, are
        interpolated; after a longer gap, or a fall of the clock, windows begin anew.
        """
        samples, times = self._columns.read(samples, times)
        times, predictions = self._checked(times, len(samples)), []
        sound = (np.abs(samples) <= self._ceiling).all(axis=1)
        if not sound.all() and np.isfinite(samples[~sound]).all(axis=1).any():
            sentence = f"The stream had a value beyond {self._ceiling:.0e}. Such samples count as lost."
            self._warn(Message(sentence, "left-out"))
        sound &= np.isfinite(times)
        times, samples = times[sound], samples[sound]
        if self._has_phases:  # they are resampled as points on a circle
            decibels, phases = np.hsplit(samples, 2)
            samples = np.hstack([decibels, np.sin(phases), np.cos(phases)])
        for after_gap, own_times, own_samples in self._stamps.pieces(times, samples):
            if after_gap:
                predictions += self.flush()
            if not self._stretch:
                seconds = (self._spec.samples - 1) / self._rate
                clock = Resampler(own_times[0], samples.shape[1], self._rate, self._input_hz, seconds)
                self._stretch = _Stretch(clock, np.empty((0, self._spec.shape[0]), np.float32))
            predictions += self._predict(self._stretch, self._stretch.clock.add(own_times, own_samples))
            self._input_hz = self._stretch.clock.input_hz
        return predictions

    def flush(self) -> list[Prediction]:
        """At the end of a recording: the predictions that still waited for the next few samples."""
        stretch, self._stretch = self._stretch, None
        return self._predict(stretch, stretch.clock.finish()) if stretch else []

    def _checked(self, times: np.ndarray | None, count: int) -> np.ndarray:
        """The stamps, or else the samples' places at the stated rate."""
        if not count and (times is None or not times.size):
            return np.empty(0)
        if self._stamped == (times is None):
            raise HardaError("Give times with every push or with none. Call reset() to change.")
        if times is not None:
            if times.shape != (count,) or not self._spec.rate_hz:
                raise HardaError("Give one time for each sample, to a model that was trained with rate_hz.")
            self._stamps.check_rate(times)
        self._stamped, self._pushed = times is not None, self._pushed + count
        if times is not None:
            return times
        self._input_hz = self._input_rate or self._rate
        return np.arange(self._pushed - count, self._pushed) / self._input_hz

    def _predict(self, stretch: _Stretch, new: np.ndarray) -> list[Prediction]:
        if self._has_phases:
            decibels, sines, cosines = np.hsplit(new, 3)
            new = np.hstack([decibels, np.arctan2(sines, cosines)])
        stretch.samples = np.vstack([stretch.samples, new])
        length, stop = self._spec.samples, stretch.first + len(stretch.samples)
        starts, predictions = np.arange(stretch.next_window, stop - length + 1, self._stride), list[Prediction]()
        windows = Windows(stretch.samples, starts - stretch.first, self._spec.shape)
        for first in range(0, len(starts), _WINDOWS_A_BATCH):
            batch = self._in_model_units(windows[first : first + _WINDOWS_A_BATCH])
            self._judge(batch)
            decoded, stretch.belief = self._decoder.decode_next(self._model.outputs(batch), stretch.belief)
            begins = (stretch.clock.zero + starts[first : first + len(batch)] / self._rate).tolist()
            ends = [begin + length / self._rate for begin in begins]
            labels, confidence, novelty = (
                each.tolist() for each in (decoded.labels, decoded.confidence, decoded.novelty)
            )
            predictions += map(Prediction, begins, ends, labels, confidence, decoded.probabilities, novelty)
        stretch.next_window += len(starts) * self._stride
        done = min(stretch.next_window, stop) - stretch.first
        stretch.samples, stretch.first = stretch.samples[done:].copy(), stretch.first + done
        return predictions

    def _in_model_units(self, windows: np.ndarray) -> np.ndarray:
        """An accelerometer with no stated unit gets the one that its first window with plain gravity shows."""
        scales = np.tile(self._scales, (len(windows), 1, 1))
        for sensor, axes in self._columns.unstated.items():
            if sensor.kind != "acc" or str(sensor) in self._unit_known or not self._holds_gravity(axes):
                continue
            for row, vectors in enumerate(windows[:, None, axes]):
                unit, goal = gravity_unit(vectors), self._columns.wanted[axes[0]]
                if unit and motion_level(vectors) < 4 * np.linalg.norm(vectors.mean(axis=2)):
                    self._unit_known.add(str(sensor))
                    scales[row:, axes] = self._scales[axes] = unit_factor("The stream", f"{sensor}_x", unit, goal)
                    if unit != goal:
                        sentence = (
                            f"The stream's {sensor} looks like {unit}, and is converted to the model's {goal}. "
                            "State its unit with stream(units=...)."
                        )
                        self._warn(Message(sentence, "unit"), str(sensor))
                    break
        return windows * scales

    def _holds_gravity(self, axes: list[int]) -> bool:
        """Whether the model's own windows did, in its unit. In standardised data, a mean of 1 proves nothing."""
        if not self._profile.means:
            return bool(self._spec.units and self._spec.units[axes[0]])
        return gravity_unit(np.array(self._profile.means)[:, axes, None]) == self._columns.wanted[axes[0]]

    def _judge(self, windows: np.ndarray) -> None:
        """Make the checks of `predict`, on a few windows at a time."""
        every = math.ceil(self._spec.usual_stride / self._stride)
        chosen, self._predicted = windows[-self._predicted % every :: every], self._predicted + len(windows)
        for measures in measures_of(chosen) if len(chosen) else ():
            self._measures[self._measured] = measures
            self._measured = (self._measured + 1) % _WINDOWS_TO_JUDGE
            if not self._measured:
                for about, message in input_warnings("the stream", self._measures, self._spec, self._profile):
                    self._warn(message, about)

    def _warn(self, message: Message, about: str = "") -> None:
        """Once for each kind of fault, and each sensor that it is `about`."""
        if (message.kind, about) not in self._warned:
            self._warned[message.kind, about] = message
            warn(message)
