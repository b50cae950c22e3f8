"""What is pushed to a stream, as rows of the model's channels in the model's units."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from harda.configs import check
from harda.configs.schema import Pairs, Strict
from harda.data import phase
from harda.data.sensors import UNITS, plain_unit, split_channel, triads
from harda.errors import HardaError
from harda.inference.inputs import model_units, reader_name, unit_factor
from harda.model.info import ModelInfo

_WITH_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")
_CLOCKS = ("time", "timestamp", "seconds")


class _Given(Strict):
    units: Pairs


class Columns:
    """A table is read by its columns' names and the units in them. An array has the model's order, and `units`.

    A sensor that the model can do without reads 0 where a table lacks it, and until it gives anything but NaN.
    """

    def __init__(self, info: ModelInfo, units: Mapping[str, str]) -> None:
        spec = info.spec
        self._spec, self.wanted = spec, model_units(spec, info.profile)
        self._optional = [axes for axes in triads(spec.channels).values() if axes[0] in info.optional_channels]
        self._unheard = list(self._optional)
        sensors = [split_channel(channel)[0] for channel in spec.channels or [""] * spec.shape[0]]
        kinds = [sensor.kind if sensor else "" for sensor in sensors]
        units = check(_Given, {"units": units}, "stream").units
        for kind, unit in units.items():
            if not kind or kind not in kinds:
                known = ", ".join(dict.fromkeys(filter(None, kinds))) or "none that harda knows"
                raise HardaError(f"units names the sensor {kind!r}, but the model has {known}.")
            if plain_unit(unit) not in UNITS[kind]:
                raise HardaError(f"units gives {unit!r} for {kind}, whose units are {', '.join(UNITS[kind])}.")
        self._given = [plain_unit(units.get(kind, "")) for kind in kinds]
        self._layout: tuple[tuple[Any, ...], list[int] | None, Any] | None = None
        self._state(self._given)

    def _state(self, units: list[str]) -> None:
        channels = self._spec.channels or [f"channel{place + 1}" for place in range(len(units))]
        self._factors = np.array([*map(unit_factor, ["The stream"] * len(units), channels, units, self.wanted)], "f4")
        self.unstated = {sensor: axes for sensor, axes in triads(self._spec.channels).items() if not units[axes[0]]}
        # The channels of what `read` gives, each with its unit where that is known.
        self.headings = [
            f"{channel} ({goal or unit})" if unit else channel
            for channel, unit, goal in zip(channels, units, self.wanted, strict=True)
        ]

    def read(self, samples: Any, times: Any) -> tuple[np.ndarray, Any]:
        """(samples, channels) in float32, and the stamps: those given, or else a table's own."""
        if isinstance(samples, pd.Series):
            samples = samples.to_frame().T
        if isinstance(samples, pd.DataFrame | Mapping):
            header, columns = [name for name, _ in samples.items()], [column for _, column in samples.items()]
            places, clock = self._find(tuple(header))
            if times is None and clock is not None and self._spec.rate_hz:
                times = columns[clock]
            if places and len(header) in places:
                columns.append(np.zeros(_side_by_side([columns[min(places)]]).shape[:-1]))
            samples = _side_by_side(columns if places is None else [columns[place] for place in places])
        if np.iscomplexobj(samples) and self._spec.modality == "csi":
            samples = self._of_packets(np.asarray(samples))
        channels, samples = self._spec.shape[0], _numbers(samples)
        if samples.shape in ((0,), (channels,)):
            samples = samples.reshape(-1, channels)
        if samples.ndim != 2 or samples.shape[1] != channels:
            hint = " It looks transposed." if samples.ndim == 2 and len(samples) == channels else ""
            raise HardaError(f"push takes (samples, {channels} channels), not {samples.shape}.{hint}")
        with np.errstate(over="ignore"):
            samples = samples * self._factors
        for axes in list(self._unheard):
            is_heard = np.logical_or.accumulate(~np.isnan(samples[:, axes]).all(axis=1))
            samples[np.flatnonzero(~is_heard)[:, None], axes] = 0
            if is_heard.any():
                self._unheard.remove(axes)
        return samples, None if times is None else _seconds(times)

    def _of_packets(self, csi: np.ndarray) -> np.ndarray:
        """Complex channel state, (packets, channels), as a capture's file would give it."""
        names, cleaning = self._spec.channels or (), phase.cleaning_of(self._spec.channels)
        count = self._spec.shape[0] // 2 if cleaning else self._spec.shape[0]
        if csi.ndim not in (1, 2) or csi.shape[-1] != count:
            raise HardaError(
                f"push takes complex packets as (packets, {count} channels), not {csi.shape}: "
                "one antenna's subcarriers after another's, as `harda.read_packets` gives them."
            )
        csi = csi.reshape(-1, count).astype(np.complex64)
        phases = [phase.cleaned_phases(csi, names[:count], cleaning)] if cleaning else []
        decibels = phase.decibels(csi)
        return np.hstack([np.where(np.isinf(decibels), np.nan, decibels), *phases])

    def _find(self, header: tuple[Any, ...]) -> tuple[list[int] | None, Any]:
        """The place of each of the model's channels, or None where no name tells; and the place of the clock.

        A channel that is lacking has the place after the last.
        """
        if self._layout and self._layout[0] == header:
            return self._layout[1:]
        names, units = zip(*map(_name_and_unit, header), strict=True) if header else ((), ())
        wanted = [_name_and_unit(channel)[0] for channel in self._spec.channels or ()]
        if len(set(wanted)) < len(wanted):  # names that only the model's own spelling tells apart
            names, wanted = tuple(map(str, header)), list(self._spec.channels or ())
        places = None
        if set(wanted) & set(names):
            lacking = {
                wanted[axis]
                for axes in self._optional
                if all(wanted[axis] not in names for axis in axes)
                for axis in axes
            }
            if unclear := [name for name in wanted if names.count(name) != 1 and name not in lacking]:
                raise HardaError(
                    f"The table needs exactly one column for each of {', '.join(unclear[:12])}. "
                    f"It has {', '.join(map(str, header[:12]))}."
                )
            places = [len(names) if name in lacking else names.index(name) for name in wanted]
            self._state([(*units, "")[place] or given for place, given in zip(places, self._given, strict=True)])
        elif wanted and any(split_channel(name)[0] for name in names):
            raise HardaError(
                f"The table has the columns {', '.join(names[:12])}, but the model takes {', '.join(wanted[:12])}. "
                "Rename them, or push an array in the model's order."
            )
        clock = next((place for place, name in enumerate(names) if name in _CLOCKS), None) if places else None
        self._layout = header, places, clock
        return places, clock


def _name_and_unit(column: object) -> tuple[str, str]:
    """`Accelerometer X (m/s²)` is acc_x in m/s2."""
    text = str(column).strip()
    name, unit = found.groups() if (found := _WITH_UNIT.fullmatch(text)) else (text, "")
    return reader_name(name).casefold(), plain_unit(unit)


def _side_by_side(columns: list[Any]) -> np.ndarray:
    try:
        table = np.array(columns)
    except ValueError as error:
        raise HardaError("Each channel needs a list of numbers, and all the lists the same length.") from error
    return table.T if columns else np.empty(0)


def _numbers(samples: Any) -> np.ndarray:
    try:
        if np.iscomplexobj(samples):
            raise TypeError("they are complex")
        with np.errstate(over="ignore"):  # too large for float32 becomes infinite, and so a lost sample
            return np.asarray(samples, np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise HardaError(f"push takes real numbers, with NaN for a lost one: {error}.") from error


def _seconds(times: Any) -> np.ndarray:
    try:
        if not isinstance(times, pd.Series | pd.Index):
            times = np.atleast_1d(times)
        if times.dtype.kind == "O" and len(times):  # as Python's own datetimes are
            times = pd.Series(times).infer_objects()
        if times.dtype.kind == "M":
            return np.asarray((pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(seconds=1))
        return np.asarray(times / np.timedelta64(1, "s") if times.dtype.kind == "m" else times, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise HardaError(f"push takes times in seconds, or as datetime64: {error}.") from error
