"""Which sensor and axis each column of readings is, in which unit, and why we think so."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from harda.data.reading.checks.physics import gravity_unit, is_earths_field_in_gauss, steady_share
from harda.data.reading.claims.column import Column, respelled
from harda.data.reading.options import ReadOptions
from harda.data.reading.tables import Table
from harda.data.sensors import AXES, UNITS, Sensor, find_sensor, split_channel, unit_factor
from harda.errors import HardaError

_ANDROID_NUMBERS = {"1": "acc", "2": "mag", "4": "gyro", "9": "gravity", "10": "linear_acc"}
_MODELS = re.compile(r"uncalibrated|high g")  # words in a file's name that tell two sensors of one kind apart
_NO_PLACE = re.compile(r"$|\w |([a-z]{1,2}|attr|values?|data|field|sensor|axis)$")
_NO_SENSOR = re.compile(r"quat|orient|rot|pos|vel|angle|coord|^q$")
_BARE = "it names no sensor"
_AXIS_AT_THE_END = re.compile(r"(?:(.*) |(\w{1,2}))([xyz])(?: axis)?")


@dataclass(frozen=True)
class Channel:
    column: int
    sensor: Sensor | None
    part: str  # its axis; or its whole name, if it has no sensor
    unit: str = ""  # as the header states it
    guess: str = ""  # why it is taken for this sensor, where neither its heading nor a profile says so

    @property
    def name(self) -> str:
        return f"{self.sensor}_{self.part}" if self.sensor else self.part


def is_axis(column: Column) -> bool:
    return split_channel(column.name)[1] is not None


@lru_cache(maxsize=2**14)
def sensor_named(text: str, in_a_cell: bool = False) -> Sensor | None:
    """The sensor in a heading, a file's name or a cell, such as `TYPE_GYROSCOPE_UNCALIBRATED`."""
    name = respelled(text)
    if in_a_cell and name in _ANDROID_NUMBERS:
        return Sensor(_ANDROID_NUMBERS[name])
    found = split_channel(name)[0] or (find_sensor(name) if len(name) > 1 else None)
    if in_a_cell and (not found or re.search(r"accuracy|rotation vector", name)):
        return {"a": Sensor("acc"), "g": Sensor("gyro"), "m": Sensor("mag")}.get(name)
    return found and Sensor(found.kind, model="_".join(_MODELS.findall(name)).replace(" ", "_"))


def find_channels(table: Table, readings: list[Column], options: ReadOptions) -> list[Channel]:
    """By their headings, the table's name and their units; and where those leave it open, by where gravity is."""
    in_name = sensor_named(table.stem)
    if readings and not any(column.name for column in readings):
        return _nameless(readings, in_name)
    columns = {column.number: column for column in readings}
    channels = [_named(column, in_name) for column in readings]
    if len(bare := [each for each in channels if each.guess == _BARE]) == 1 and bare[0].unit:  # X (hPa)
        channels[channels.index(bare[0])] = as_written(columns[bare[0].column])
    channels = _numbered_axes(channels, columns)
    channels = one_unit_a_sensor(_unknown_triads(channels, columns, in_name))
    kinds = {channel.sensor.kind for channel in channels if channel.sensor}
    if in_name and (in_name.model or in_name.kind in ("linear_acc", "gravity")) and len(kinds) == 1:
        # Gravity.csv may call its columns "Acceleration x".
        same = [kind for kind in kinds if UNITS[kind] is UNITS[in_name.kind]]
        channels = [
            replace(each, sensor=in_name) if each.sensor == Sensor(*same or [""]) else each for each in channels
        ]
    channels = _told_apart(table, channels, options)
    for place in {channel.sensor.place for channel in channels if channel.sensor}:
        channels = _by_gravity(channels, columns, in_name, place)
    return channels


def as_written(column: Column) -> Channel:
    """With no respelling and no profile. A user, or a stored model, may ask for a channel by this name."""
    sensor, axis = split_channel(column.written)
    if sensor and axis:
        return Channel(column.number, sensor, axis, column.unit)
    return Channel(column.number, None, column.written.replace(" ", "_") or f"column{column.number + 1}", column.unit)


def as_told(column: Column, name: str) -> Channel:
    sensor, axis = split_channel(respelled(name))
    return (
        Channel(column.number, sensor, axis, column.unit)
        if sensor and axis
        else Channel(column.number, None, name, column.unit)
    )


def axes_of_any_sensor(readings: list[Column]) -> list[Channel]:
    """For a table in which each row names its sensor: x, y and z, or else the first three readings."""
    axes = {axis: column for column in readings if (axis := split_channel(column.name)[1])}
    chosen = axes or dict(zip(AXES, readings, strict=False))
    return [Channel(column.number, Sensor("acc"), axis, column.unit) for axis, column in chosen.items()]


def _named(column: Column, in_name: Sensor | None) -> Channel:
    sensor, axis = split_channel(column.name)
    by_unit = _kind_of_unit(column.unit)
    if sensor and axis:
        if by_unit and unit_factor(sensor.kind, column.unit) is None and len(column.written.replace(" ", "")) == 2:
            return Channel(column.number, Sensor(by_unit), axis, column.unit, "its unit")  # Gx (m/s²)
        return Channel(column.number, sensor, axis, column.unit)
    if axis:
        if in_name and (not by_unit or unit_factor(in_name.kind, column.unit)):
            return Channel(column.number, in_name, axis, column.unit)
        guess = "its unit" if by_unit else _BARE
        return Channel(column.number, Sensor(by_unit or "acc"), axis, column.unit, guess)
    if by_unit and (found := _AXIS_AT_THE_END.fullmatch(column.name)):  # Hx (µT), wrist x (g)
        return Channel(column.number, Sensor(by_unit, _place(found[1] or "")), found[3], column.unit, "its unit")
    return as_written(column)


def _kind_of_unit(unit: str) -> str | None:
    return next((kind for kind in ("acc", "gyro", "mag") if unit in UNITS[kind] and unit != "t"), None)


def _place(prefix: str) -> str:
    """The words before an axis name a place on the body, unless they are a symbol or could be any table's."""
    return "" if _NO_PLACE.match(prefix) else prefix.replace(" ", "_")


def _unknown_triads(channels: list[Channel], columns: dict[int, Column], in_name: Sensor | None) -> list[Channel]:
    """`thigh_x` to `thigh_z` are the sensor in the file's name, or an accelerometer if they hold gravity."""
    triads = defaultdict(list)
    for place, channel in enumerate(channels):
        found = re.fullmatch(r"(.+) ([wxyz])", columns[channel.column].name)
        if found and not channel.sensor and not _NO_SENSOR.search(found[1]):
            triads[found[1]].append((place, found[2]))
    has_sensors = any(channel.sensor for channel in channels)
    for prefix, members in triads.items():
        if sorted(axis for _, axis in members) != list(AXES):
            continue
        if in_name and not has_sensors:
            sensor, guess = replace(in_name, place=_place(prefix)), "the file's name"
        elif gravity_unit(_vectors([columns[channels[place].column] for place, _ in members])):
            sensor, guess = Sensor("acc", _place(prefix)), "it holds gravity"
        else:
            continue
        for place, axis in members:
            channels[place] = replace(channels[place], sensor=sensor, part=axis, guess=guess)
    return channels


def one_unit_a_sensor(channels: list[Channel]) -> list[Channel]:
    """As in `x, y, z (m/s²)`."""
    units = {channel.sensor: channel.unit for channel in channels if channel.sensor and channel.unit}
    return [replace(each, unit=each.unit or units.get(each.sensor, "")) if each.sensor else each for each in channels]


def _numbered_axes(channels: list[Channel], columns: dict[int, Column]) -> list[Channel]:
    """acc_0, acc_1 and acc_2 are one sensor's axes, and so are gyro1 to gyro3."""
    families = defaultdict(list)
    for place, channel in enumerate(channels):
        if not channel.sensor and (found := re.fullmatch(r"(.{3,}?) ?(\d)", columns[channel.column].name)):
            families[found[1]].append((place, found[2]))
    for stem, members in families.items():
        sensor = find_sensor(stem)
        if sensor and "".join(digit for _, digit in members) in ("012", "123"):
            for (place, _), axis in zip(members, AXES, strict=True):
                channels[place] = replace(channels[place], sensor=sensor, part=axis, guess="its axes are numbered")
    return channels


def _nameless(readings: list[Column], in_name: Sensor | None) -> list[Channel]:
    """Three columns are one sensor. Of six or nine, gravity must show which three are the accelerometer."""
    triads = [readings[first : first + 3] for first in range(0, len(readings), 3)]
    sensors: list[Sensor] = []
    if len(readings) == 3:
        sensors, guess = [in_name or Sensor("acc")], "" if in_name else _BARE
    elif len(readings) in (6, 9):
        kinds = [_kind_by_signal(_vectors(triad)) for triad in triads]
        guess = "only the accelerometer holds gravity"
        if len(kinds) == 2:  # raw counts have gravity in no known unit
            kinds = ["acc" if kind == "mag" and "acc" not in kinds else kind for kind in kinds]
        if sorted(kinds) == ["acc", "gyro", "mag"][: len(kinds)]:
            sensors = list(map(Sensor, kinds))
    if not sensors:
        return list(map(as_written, readings))
    return [
        Channel(column.number, sensor, axis, guess=guess)
        for sensor, triad in zip(sensors, triads, strict=True)
        for column, axis in zip(triad, AXES, strict=True)
    ]


def _kind_by_signal(vectors: np.ndarray) -> str:
    if gravity_unit(vectors):
        return "acc"
    size = np.median(np.linalg.norm(vectors, axis=0))
    return "mag" if steady_share(vectors) > 0.8 and size > 15 else "gyro"


def gravity_share(channels: list[Channel], columns: list[Column]) -> float | None:
    """Of three axes that are taken for acceleration only since they name no sensor: how much of them is steady."""
    bare = [columns[channel.column] for channel in channels if channel.guess == _BARE]
    return steady_share(_vectors(bare)) if len(bare) == 3 else None


def _vectors(columns: list[Column]) -> np.ndarray:
    vectors = np.stack([column.values for column in columns])
    return vectors[:, np.isfinite(vectors).all(axis=0)]


def _told_apart(table: Table, channels: list[Channel], options: ReadOptions) -> list[Channel]:
    """A whole sensor that reads like an earlier one gets a number, as does any other column. A lone axis is a slip."""
    counts, seen = Counter(channel.name for channel in channels), Counter[str]()
    # Of one sensor in raw counts and in a unit, the one in a unit keeps the name.
    in_counts = [each.unit in ("lsb", "counts", "raw") and options.as_in != "0.2" for each in channels]
    for place, channel in sorted(enumerate(channels), key=lambda item: in_counts[item[0]]):
        seen[channel.name] += 1
        if (nth := seen[channel.name]) == 1:
            continue
        if not (sensor := channel.sensor):
            channels[place] = replace(channel, part=f"{channel.part}_{nth}")
        elif len({counts[f"{sensor}_{axis}"] for axis in AXES}) == 1:
            channels[place] = replace(channel, sensor=replace(sensor, model=f"{sensor.model}_{nth}".lstrip("_")))
        else:
            raise HardaError(
                f"{table} has two columns that both read as {channel.name}. Name the columns with --columns."
            )
    return channels


def _by_gravity(
    channels: list[Channel], columns: dict[int, Column], in_name: Sensor | None, place: str
) -> list[Channel]:
    """`gx` may be a gyroscope or g-force, `G` may be a gauss, and `acceleration` may lack gravity."""
    members = defaultdict(list)
    for channel in channels:
        if channel.sensor and channel.sensor.place == place:
            members[channel.sensor].append(columns[channel.column])
    vectors = {sensor: _vectors(triad) for sensor, triad in members.items() if len(triad) == 3}
    acc, gyro, linear, gravity = (Sensor(kind, place) for kind in ("acc", "gyro", "linear_acc", "gravity"))
    twin = Sensor("acc", place, "2")

    def holds_gravity(sensor: Sensor) -> bool:
        return sensor in vectors and gravity_unit(vectors[sensor]) is not None

    def lacks_gravity(sensor: Sensor) -> bool:
        return sensor in vectors and steady_share(vectors[sensor]) < 0.3

    def is_called(sensor: Sensor, pattern: str, unit: str) -> bool:
        first = members[sensor][0] if sensor in vectors else None
        return bool(first and not in_name and first.unit == unit and re.fullmatch(pattern, first.name))

    truly: dict[Sensor, Sensor] = {}
    if acc not in members and is_called(gyro, "g ?[xyz]", "") and holds_gravity(gyro):
        truly = {gyro: acc}
    elif acc not in members and holds_gravity(linear) and steady_share(vectors[linear]) > 0.7:
        truly = {linear: acc}  # linear as against angular
    elif is_called(acc, "[xyz]( axis)?", "g") and is_earths_field_in_gauss(vectors[acc]):
        truly = {acc: Sensor("mag", place)}
    elif linear not in members and lacks_gravity(acc) and (holds_gravity(twin) or holds_gravity(gravity)):
        truly = {acc: linear, twin: acc}
    elif linear not in members and lacks_gravity(twin) and holds_gravity(acc):
        truly = {twin: linear}
    return [
        replace(channel, sensor=truly[channel.sensor], guess="where gravity is") if channel.sensor in truly else channel
        for channel in channels
    ]
