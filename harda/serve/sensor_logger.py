"""The messages of the phone app Sensor Logger (tszheichoi/awesome-sensor-logger: PUSHING.md, CROSSPLATFORM.md)."""

import math
from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import numpy as np

from harda.data.reading.checks.timing import GAP_SECONDS
from harda.data.reading.resample import GAP_SAMPLES
from harda.data.sensors import AXES, split_channel
from harda.errors import HardaError
from harda.inference.live_input import Columns
from harda.inference.live_windows import InputRate
from harda.model.info import ModelInfo
from harda.serve.limits import Refusal, refuse_long
from harda.serve.ordering import InOrder, Samples

SHOWN_IN_THE_APP = 499  # the status whose text the wearer sees
SIGNS = ("android", "ios")
# For each of harda's sensors, the app's whose sum it is. Some Android phones have the sum as a sensor of its own.
_PARTS = {
    "acc": ("accelerometer", "gravity"),
    "linear_acc": ("accelerometer",),
    "gravity": ("gravity",),
    "gyro": ("gyroscope",),
    "mag": ("magnetometer",),
}
_TOTAL = "totalacceleration"
_ACCELERATIONS = ("acc", "linear_acc", "gravity")  # which an iPhone negates
_UNITS = dict.fromkeys(_ACCELERATIONS, "m/s2") | {"gyro": "rad/s", "mag": "ut"}
_REMEDY = "Switch that on in the app, and record again."
_OFF_SECONDS = 0.5  # of messages without a sensor
_MOST_WAITING = 2**13  # samples of one sensor that wait for another's


def is_test(message: dict[str, Any]) -> bool:
    """Whether it comes from the app's test button."""
    payload = message.get("payload")
    return isinstance(payload, list) and all(isinstance(each, dict) and each.get("name") == "test" for each in payload)


class Phone:
    """One recording of one phone. Its sensors share a clock but not their instants, so all take the first one's.

    A message does not name its platform. Unless `signs` does, a phone is Android once it has sent what only those do.
    """

    input_rate: InputRate = "auto"

    def __init__(self, info: ModelInfo, recording: Hashable, signs: str | None) -> None:
        found = [split_channel(channel) for channel in info.spec.channels or ("",)]
        self._channels = [(sensor.kind, AXES.index(axis)) for sensor, axis in found if sensor and axis]
        self._kinds = list(dict.fromkeys(kind for kind, _ in self._channels))
        if len(set(self._channels)) < len(found) or not set(self._kinds) <= _PARTS.keys():
            raise Refusal(
                SHOWN_IN_THE_APP,
                "This model's channels are not those of one phone. It needs names such as acc_x and gyro_x.",
            )
        self.recording, self._signs, self._is_android = recording, signs, False
        self.columns = Columns(info, {kind: _UNITS[kind] for kind in self._kinds})
        names = {name for kind in self._kinds for name in _PARTS[kind]} | ({_TOTAL} if "acc" in self._kinds else set())
        self._orders = {name: InOrder() for name in names}
        self._optional = {self._channels[channel][0] for channel in info.optional_channels}
        self._spared: set[str] = set()  # the kinds among those that are off
        self.notice: str | None = None
        self._waiting: dict[str, Samples] = {}
        self._absent_since: dict[str, float] = {}
        self._given = -math.inf  # the time up to which samples have been given out

    @property
    def due(self) -> float:
        return min(order.due for order in self._orders.values())

    def take(self, message: dict[str, Any]) -> list[Samples]:
        sensors, first, last = self._read(message)
        for name, order in self._orders.items():
            if name in sensors:
                self._absent_since.pop(name, None)
                self._keep(name, order.add(sensors[name]))
            else:
                self._absent_since.setdefault(name, first)
        off = {name for name, since in self._absent_since.items() if last - since >= _OFF_SECONDS}
        lacking = {kind: [name for name in self._parts(kind) if name in off] for kind in self._kinds}
        self._spared = {kind for kind in self._optional if lacking[kind]}
        names = " and ".join(dict.fromkeys(name for own in lacking.values() for name in own))
        names = names.replace(_TOTAL, "total acceleration").title().replace(" And ", " and ")
        if any(own for kind, own in lacking.items() if kind not in self._spared):
            self._trim()
            raise Refusal(SHOWN_IN_THE_APP, f"harda needs {names}. {_REMEDY}")
        self.notice = f"harda needs {names} to do its best, and goes on without. {_REMEDY}" if names else None
        return self._aligned()

    def release(self) -> list[Samples]:
        for name, order in self._orders.items():
            self._keep(name, order.release())
        return self._aligned()

    def _read(self, message: dict[str, Any]) -> tuple[dict[str, Samples], float, float]:
        """The readings of each sensor that the model can use, and the first and last time of any reading."""
        rows = defaultdict(list)
        try:
            stamps = np.array([reading["time"] for reading in message["payload"]], float) / 1e9
            for seconds, reading in zip(stamps.tolist(), message["payload"], strict=True):
                if reading["name"] in self._orders:
                    values = reading["values"]
                    rows[reading["name"]].append((seconds, values["x"], values["y"], values["z"]))
            tables = {name: np.array(own, float) for name, own in rows.items()}
            if not np.abs(stamps).max() < 1e10:
                raise ValueError("no time in nanoseconds")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise HardaError(
                "This is no message of Sensor Logger's. Its payload must list readings, each with a name, "
                "a time in nanoseconds and the values x, y and z."
            ) from error
        sensors = {}
        for name, table in tables.items():
            times, rising = np.unique(table[:, 0], return_index=True)
            refuse_long(times)
            sensors[name] = Samples(times, table[rising, 1:])
        self._is_android = self._is_android or any(
            "accuracy" in reading or reading["name"] == _TOTAL for reading in message["payload"]
        )
        return sensors, stamps.min(), stamps.max()

    def _keep(self, name: str, parts: list[Samples]) -> None:
        for new in (part for part in parts if len(part.times)):
            old = self._waiting.get(name)
            if old and old.times[-1] < new.times[0]:  # or else the clock was set back
                new = Samples(*map(np.concatenate, zip(old, new, strict=True)))
            self._waiting[name] = new

    def _parts(self, kind: str) -> tuple[str, ...]:
        return (_TOTAL,) if kind == "acc" and _TOTAL in self._waiting else _PARTS[kind]

    def _needed(self) -> list[str]:
        kinds = [kind for kind in self._kinds if kind not in self._spared]
        return list(dict.fromkeys(name for kind in kinds for name in self._parts(kind)))

    def _aligned(self) -> list[Samples]:
        """The samples up to the time that all sensors have reached."""
        needed = self._needed()
        if not self._waiting.keys() >= set(needed):
            self._trim()
            return []
        until, times = min(self._waiting[name].times[-1] for name in needed), self._waiting[needed[0]].times
        times = times[(times <= until) & ((times > self._given) | (until < self._given))]
        on_clock = defaultdict(
            lambda: np.zeros((len(times), 3)), {name: _at(times, self._waiting[name]) for name in needed}
        )
        sums = {kind: np.sum([on_clock[name] for name in self._parts(kind)], axis=0) for kind in self._kinds}
        if self._signs == "ios" or not (self._signs or self._is_android):
            sums |= {kind: -sums[kind] for kind in sums if kind in _ACCELERATIONS}
        self._given = until
        self._trim()
        values, _ = self.columns.read(np.column_stack([sums[kind][:, axis] for kind, axis in self._channels]), None)
        return [Samples(times, values)]

    def _trim(self) -> None:
        """Keep what has not been given out, and the two samples before it."""
        for name, (times, values) in self._waiting.items():
            first = max(int(np.searchsorted(times, self._given)) - 2, len(times) - _MOST_WAITING, 0)
            self._waiting[name] = Samples(times[first:].copy(), values[first:].copy())


def _at(times: np.ndarray, sensor: Samples) -> np.ndarray:
    """Its values at these times, none of which is after its last; NaN before its first, and within a gap."""
    values = np.column_stack([np.interp(times, sensor.times, axis, left=np.nan) for axis in sensor.values.T])
    if len(steps := np.diff(sensor.times)) and steps.max() > GAP_SECONDS:
        after = np.searchsorted(sensor.times, times)
        is_gap = steps[after - 1] > max(GAP_SECONDS, GAP_SAMPLES * np.median(steps))
        values[is_gap & (sensor.times[after] != times)] = np.nan
    return values
