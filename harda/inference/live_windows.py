"""Live samples to a model's windows, as they complete."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from harda.data.diagnosis import gravity_unit, motion_level
from harda.data.phase import cleaning_of
from harda.data.reading.options import HIGHEST_RATE_HZ, LOWEST_RATE_HZ
from harda.data.windows import Windows
from harda.errors import HardaError, Message
from harda.inference.input_warnings import input_warnings
from harda.inference.inputs import unit_factor
from harda.inference.live_clock import Resampler, Stamps
from harda.inference.live_input import Columns
from harda.model.info import ModelInfo
from harda.model.profile import measures_of

_WINDOWS_TO_JUDGE = 10  # at a time, and no nearer to each other than the model's own stride
_ONE_GROUP_IN = 6
_WINDOWS_A_CUT = 64

InputRate = float | Literal["auto"] | None


@dataclass(frozen=True)
class Cut:
    """Some windows that come one stride after each other."""

    windows: np.ndarray  # (windows, channels, time), in the model's units
    starts: np.ndarray  # (windows,), in seconds
    follows: bool  # whether the first comes one stride after the last of the cut before, with no gap

    def split(self, count: int) -> tuple["Cut", "Cut"]:
        """The first windows, and the rest."""
        first = Cut(self.windows[:count], self.starts[:count], self.follows)
        return first, Cut(self.windows[count:], self.starts[count:], follows=True)


@dataclass
class _Stretch:
    """The time since the last gap. Positions count the model's samples from its start."""

    clock: Resampler
    samples: np.ndarray  # resampled, from position `first` on
    first: int = 0
    next_window: int = 0


class Cutter:
    """Keeps only a few windows of samples, however long it runs. Its arguments are those of `Adapter.stream`.

    `cut` and `flush` are generators, so that a long recording never lies in memory as windows. Run each to its end.
    """

    def __init__(
        self,
        info: ModelInfo,
        stride: int | None = None,
        max_gap: float | None = None,
        units: Mapping[str, str] | None = None,
        input_rate: InputRate = None,
    ) -> None:
        spec = info.spec
        if spec.modality == "image" or not (stride is None or (isinstance(stride, Integral) and stride >= 1)):
            raise HardaError("A stream needs a model of time series, and a stride of at least one whole sample.")
        if max_gap is not None and not max_gap >= 0:
            raise HardaError(f"max_gap is {max_gap}. Give the longest loss to bridge, in seconds.")
        self._stated_hz = float(input_rate) if isinstance(input_rate, Real) else None
        is_rate = input_rate == "auto" or LOWEST_RATE_HZ <= (self._stated_hz or 0) <= HIGHEST_RATE_HZ
        if input_rate is not None and not (spec.rate_hz and is_rate):
            raise HardaError(
                f'input_rate must be {LOWEST_RATE_HZ} to {HIGHEST_RATE_HZ} Hz or "auto", '
                "for a model trained with rate_hz."
            )
        self._spec, self._profile, self._ceiling = spec, info.profile, info.profile.ceiling
        self._rate, self._max_gap = spec.rate_hz or 1.0, max_gap
        # WiFi packets come at any rate.
        self._measures_rate = input_rate == "auto" or (spec.modality == "csi" and input_rate is None)
        self._has_phases = cleaning_of(spec.channels) is not None
        self._columns = Columns(info, units or {})
        self._optional = info.optional_channels
        self.stride = stride or spec.usual_stride
        self.window_seconds = spec.samples / self._rate
        self.reset()

    def reset(self) -> None:
        """Forget the past, as for a new recording."""
        self._stamps = Stamps(self._rate, self._stated_hz, self._measures_rate, self._max_gap)
        self._input_hz = None if self._measures_rate else self._stated_hz or self._rate
        self._stretch: _Stretch | None = None
        self._stamped: bool | None = None
        self._pushed = self._predicted = 0
        self._to_judge: list[np.ndarray] = []
        self._scales = np.ones((self._spec.shape[0], 1), np.float32)
        self._unit_known: set[str] = set()
        self._warned: dict[tuple[str, str], Message] = {}

    @property
    def warnings(self) -> list[Message]:
        """A sentence for each kind of fault that the input has shown."""
        return list(self._warned.values())

    def cut(self, samples: Any, times: Any = None) -> Iterator[Cut]:
        """The windows that these samples complete. The arguments are those of `Stream.push`."""
        samples, times = self._columns.read(samples, times)
        times = self._checked(times, len(samples))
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
                yield from self.flush()
            if not self._stretch:
                seconds = (self._spec.samples - 1.5) / self._rate  # so that the first window need not wait for it
                clock = Resampler(own_times[0], samples.shape[1], self._rate, self._input_hz, seconds)
                self._stretch = _Stretch(clock, np.empty((0, self._spec.shape[0]), np.float32))
            yield from self._windows(self._stretch, self._stretch.clock.add(own_times, own_samples))
            self._input_hz = self._stretch.clock.input_hz

    def flush(self) -> Iterator[Cut]:
        """At the end of a recording: the windows that still waited for the next few samples."""
        stretch, self._stretch = self._stretch, None
        if stretch:
            yield from self._windows(stretch, stretch.clock.finish())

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
        self._input_hz = self._stated_hz or self._rate
        return np.arange(self._pushed - count, self._pushed) / self._input_hz

    def _windows(self, stretch: _Stretch, new: np.ndarray) -> Iterator[Cut]:
        if self._has_phases:
            decibels, sines, cosines = np.hsplit(new, 3)
            new = np.hstack([decibels, np.arctan2(sines, cosines)])
        samples = np.concatenate([stretch.samples, new])
        stop = stretch.first + len(samples)
        starts = np.arange(stretch.next_window, stop - self._spec.samples + 1, self.stride)
        windows = Windows(samples, starts - stretch.first, self._spec.shape)
        stretch.next_window += len(starts) * self.stride
        done = min(stretch.next_window, stop) - stretch.first
        stretch.samples, stretch.first = samples[done:].copy(), stretch.first + done
        for first in range(0, len(starts), _WINDOWS_A_CUT):
            rows = slice(first, first + _WINDOWS_A_CUT)
            batch = self._in_model_units(windows[rows])
            self._judge(batch)
            yield Cut(batch, stretch.clock.zero + starts[rows] / self._rate, follows=bool(starts[first]))

    def _in_model_units(self, windows: np.ndarray) -> np.ndarray:
        """An accelerometer with no stated unit gets the one that its first window with plain gravity shows."""
        scales = self._scales[None].repeat(len(windows), axis=0)
        for sensor, axes in self._columns.unstated.items():
            if sensor.kind != "acc" or str(sensor) in self._unit_known:
                continue
            if not self._holds_gravity(axes):
                self._unit_known.add(str(sensor))  # as well as it ever will be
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
        every = math.ceil(self._spec.usual_stride / self.stride)
        numbers = range(self._predicted, self._predicted + len(windows))
        self._predicted += len(windows)
        for number, window in zip(numbers, windows, strict=True):
            if not number % every and _is_judged(number // every):
                self._to_judge.append(window.copy())
            if len(self._to_judge) == _WINDOWS_TO_JUDGE:
                measures, self._to_judge = measures_of(np.stack(self._to_judge)), []
                for about, message in input_warnings("the stream", measures, self._spec, self._profile, self._optional):
                    self._warn(message, about)

    def _warn(self, message: Message, about: str = "") -> None:
        """Once for each kind of fault, and each sensor that it is `about`."""
        self._warned.setdefault((message.kind, about), message)


def _is_judged(window: int) -> bool:
    """All of the first windows are. A fault that begins later will last, so from then on a sample of them will do."""
    group = window // _WINDOWS_TO_JUDGE
    return group < _ONE_GROUP_IN or not group % _ONE_GROUP_IN
