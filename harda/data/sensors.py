"""What a channel's name says: its sensor, its axis and its unit. One quantity gets one name and one unit."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

IMU_CHANNELS = ("acc_x", "acc_y", "acc_z", "gyro_x", "gyro_y", "gyro_z")
IMU_UNITS = ("g",) * 3 + ("rad/s",) * 3
STANDARD_GRAVITY = 9.80665
AXES = ("x", "y", "z")

_ACC = "(?:accelerometer|acceleration|accel|accl|acc)"
_SPELLINGS = {  # in order of trial, and of the channels in a recording
    "linear_acc": rf"(?:linear|lin|free|user|body) ?{_ACC}|{_ACC} (?:linear|user)",
    "acc": rf"(?:total ?)?{_ACC}|g ?force|^a$|^g ?f$",
    "gyro": r"gyroscope|gyro|gyr|rotation ?rate|angular ?(?:velocity|rate)|^[gw]$",
    "mag": r"magnetometer|magnetic(?: ?field)?|magn|mag|^m$",
    "gravity": "gravity|grav",
    "euler": "euler",
}
KINDS = ("acc", "gyro", "linear_acc", "gravity", "mag", "euler")

_ACCELERATION = {"g": 1.0, "mg": 1e-3, "m/s2": 1 / STANDARD_GRAVITY}
# For each kind, its units with the factor to the first of them.
UNITS = {
    "acc": _ACCELERATION,
    "linear_acc": _ACCELERATION,
    "gravity": _ACCELERATION,
    "gyro": {"rad/s": 1.0, "deg/s": math.pi / 180, "mdeg/s": math.pi / 180_000},
    "mag": {"ut": 1.0, "t": 1e6, "gauss": 100.0, "mgauss": 0.1, "mt": 1e3, "nt": 1e-3},
    "euler": {"deg": 1.0, "rad": 180 / math.pi},
}
_UNIT_SPELLINGS = {
    **dict.fromkeys(("m/s/s", "ms2", "ms-2", "mps2", "m/ss", "mss", "mpss"), "m/s2"),
    **dict.fromkeys(("dps", "degs-1", "degps", "o/s"), "deg/s"),
    **dict.fromkeys(("rads-1", "radps"), "rad/s"),
    "mdps": "mdeg/s",
    "gs": "g",
    "tesla": "t",
    "utesla": "ut",
}
_MAGNETIC_SPELLINGS = {"g": "gauss", "ga": "gauss", "mg": "mgauss"}  # G is a gauss only in a magnetometer's header


@dataclass(frozen=True)
class Sensor:
    """One of a device's sensors, as in `wrist_acc_x` (place "wrist") or `acc_ln_x` (model "ln")."""

    kind: str
    place: str = ""
    model: str = ""

    def __str__(self) -> str:
        return "_".join(filter(None, (self.place, self.kind, self.model)))


def words(name: str) -> list[str]:
    """`userAcceleration.X` is user, acceleration, x."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def find_sensor(text: str) -> Sensor | None:
    """The sensor that some lower-case words name."""
    for kind, spelling in _SPELLINGS.items():
        if found := re.search(rf"\b(?:{spelling})(?=\d*\b)", text):
            return Sensor(kind, "_".join(text[: found.start()].split()), "_".join(text[found.end() :].split()))
    return None


def split_channel(name: str) -> tuple[Sensor | None, str | None]:
    """A channel's sensor and axis, as far as its name gives them: `accX`, `Gyroscope y`, `ax`, or only `X-axis`."""
    parts = [word for word in words(name) if word != "axis"]
    if axis := next((word for word in reversed(parts) if word in AXES), None):
        rest = " ".join(word for word in parts if word != axis)
        sensor = find_sensor(rest)
        return sensor, axis if sensor or not rest else None
    if parts and parts[-1].endswith(AXES):
        *before, last = parts
        sensor = find_sensor(" ".join([*before, last[:-1]]).strip())
        if sensor and not sensor.model:
            return sensor, last[-1]
    return None, None


def triads(channels: Sequence[str] | None) -> dict[Sensor, list[int]]:
    """The sensors that have all three axes and whose values are vectors, each with the places of its x, y and z."""
    found: dict[Sensor, dict[str, int]] = {}
    for place, (sensor, axis) in enumerate(map(split_channel, channels or ())):
        if sensor and axis and sensor.kind != "euler":
            found.setdefault(sensor, {})[axis] = place
    return {sensor: [places[axis] for axis in AXES] for sensor, places in found.items() if len(places) == 3}


def unit_by_size(kind: str, reach: float) -> str:
    """The usual unit in which a moving body's readings reach this size; "" where the size does not tell."""
    if UNITS[kind] is _ACCELERATION:
        return "mg" if reach > 200 else "m/s2" if reach > 4 else "g"
    return ("deg/s" if reach > 15 else "rad/s") if kind == "gyro" else ""


def plain_unit(unit: str) -> str:
    """One spelling for each unit: `m/(s^2)` and `m/s²` are `m/s2`."""
    text = unicodedata.normalize("NFKC", unit).casefold().replace("μ", "u").replace("°", "deg")
    text = re.sub(
        r"[\s()^*·'\N{RIGHT SINGLE QUOTATION MARK}]", "", text.replace("\N{MINUS SIGN}", "-").replace(" per ", "/")
    )
    text = re.sub("met(er|re)s?", "m", text)
    for long, short in {"degrees?": "deg", "radians?": "rad", "sec(ond)?s?": "s", "micro": "u", "mill?i": "m"}.items():
        text = re.sub(long, short, text)
    return _UNIT_SPELLINGS.get(text, text)


def unit_factor(kind: str, unit: str) -> float | None:
    """From `unit` to the one that harda stores for this kind of sensor. Raw counts are a fraction, such as `g/256`."""
    unit, counts = plain_unit(unit), 1.0
    if (fraction := re.fullmatch(r"(.+)/(\d+\.?\d*)", unit)) and float(fraction[2]):
        unit, counts = plain_unit(fraction[1]), float(fraction[2])
    factor = UNITS[kind].get(_MAGNETIC_SPELLINGS.get(unit, unit) if kind == "mag" else unit)
    return factor and factor / counts


def devices(channels: Sequence[str] | None) -> list[dict[Sensor, list[int]]]:
    """The three-axis sensors, grouped by the place on the body that their names give. An accelerometer comes first."""
    places: dict[str, dict[Sensor, list[int]]] = {}
    for sensor, axes in sorted(triads(channels).items(), key=lambda item: KINDS.index(item[0].kind)):
        places.setdefault(sensor.place, {})[sensor] = axes
    return list(places.values())


def optional_sensors(found: Sequence[Mapping[Sensor, list[int]]]) -> dict[str, list[int]]:
    """The channels of the gyroscopes and of the magnetometers among these devices, where each has an accelerometer."""
    channels: dict[str, list[int]] = {}
    for device in (device for device in found if next(iter(device)).kind == "acc"):
        for sensor in (sensor for sensor in device if sensor.kind in ("gyro", "mag")):
            channels.setdefault(sensor.kind, []).extend(device[sensor])
    return channels
