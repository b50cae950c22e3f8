"""Units against physics: gravity is 1 g, the Earth's field is 25 to 65 µT, and a limb turns only so fast."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harda.data.reading.stream import Stream
from harda.data.sensors import UNITS, Sensor, unit_factor
from harda.errors import HardaError

_WINDOW, _MOST_WINDOWS = 100, 300  # in samples: motion averages out over a window, and gravity does not
_MOST_STEADY_G = 4.0
_FASTEST_TURN = 40.0  # in rad/s, beyond a gyroscope's usual widest range of 2000 deg/s
_FIELD_UT = (25, 65)
_FIELD_WITH_IRON_UT = (5, 5000)  # near steel and magnets, and before calibration


@dataclass(frozen=True)
class UnitClaim:
    """All that is said of one sensor's unit. Each is "" where nothing is."""

    header: str = ""
    user: str = ""
    profile: str = ""
    device: str = ""  # the name of that profile
    scales: Sequence[float] = ()  # numbers above the header, one of which may be the counts to a g


def _windows(vectors: list[np.ndarray] | np.ndarray) -> np.ndarray:
    """From three axes to (windows, 3, time), from all over them. Zeros are what a sleeping logger fills in."""
    samples = len(vectors[0])
    length = min(_WINDOW, samples)
    starts = np.linspace(0, samples - length, min(samples // max(length, 1), _MOST_WINDOWS)).astype(int)
    windows = np.stack([axis[starts[:, None] + np.arange(length)] for axis in vectors], axis=1).astype(float)
    return windows[windows.any(axis=(1, 2))].clip(-1e30, 1e30)


def steady_size(vectors: list[np.ndarray] | np.ndarray) -> float:
    """The usual norm of a window's mean."""
    windows = _windows(vectors)
    return float(np.median(np.linalg.norm(windows.mean(axis=2), axis=1))) if len(windows) else 0.0


def steady_share(vectors: list[np.ndarray] | np.ndarray) -> float:
    """How much of the signal lies in its windows' means: near 1 with gravity or a field, and near 0 without."""
    windows = _windows(vectors)
    return float(np.square(windows.mean(axis=2)).mean() / np.square(windows).mean()) if len(windows) else 0.0


def gravity_unit(vectors: list[np.ndarray] | np.ndarray) -> str | None:
    """The unit in which three axes hold gravity, or None."""
    if steady_share(vectors) < 0.5:
        return None
    size = steady_size(vectors)
    return next((unit for unit, factor in UNITS["acc"].items() if 0.8 < size * factor < 1.2), None)


def is_earths_field_in_gauss(vectors: np.ndarray) -> bool:
    return steady_share(vectors) > 0.9 and _FIELD_UT[0] < 100 * steady_size(vectors) < _FIELD_UT[1]


def settle_unit(stream: Stream, sensor: Sensor, names: list[str], claim: UnitClaim) -> str:
    """The unit of these channels: the header's, else the user's, else the profile's, if the signal allows it."""
    header = claim.header if unit_factor(sensor.kind, claim.header) else ""
    vectors = [stream.values[name] for name in names]
    unit = header or claim.user or ("" if claim.header else claim.profile)
    source = "" if header else " (as you say)" if claim.user else f" (as {claim.device} writes it)"
    if not unit and len(names) == 3 and sensor.kind == "acc" and steady_share(vectors) > 0.5:
        size = steady_size(vectors)
        unit = next((f"g/{scale:g}" for scale in claim.scales if size > 20 and abs(size / scale - 1) < 0.1), "")
        source = " (a scale above the header, which gravity bears out)"
    if not unit:
        shown = len(names) == 3 and sensor.kind == "acc" and gravity_unit(vectors)
        hint = f" (gravity suggests {shown})" if shown else ""
        stream.notes.append(f"{sensor} in {claim.header or 'no stated unit'}{hint}")
        return claim.header

    doubt, better = _doubt(sensor.kind, vectors, unit) if len(names) == 3 else ("", None)
    if doubt and claim.user:
        unit, source = claim.user, f" (as you say; {doubt})"
    elif doubt and (sensor.kind == "mag" or (better and not header)):
        unit, source = better or "", f" (not {unit}: {doubt})"
    elif doubt:
        says = "its header says" if header else f"{claim.device} writes"
        remedy = better or ("deg/s" if sensor.kind == "gyro" else "g/N, with N its raw integers to a g")
        raise HardaError(
            f"{stream.name}: {says} {unit} for {sensor}, but {doubt}. State its unit: --units {sensor.kind}={remedy}."
        )
    stream.notes.append(f"{sensor} in {unit or 'no known unit'}{source}")
    return unit


def _doubt(kind: str, vectors: list[np.ndarray], unit: str) -> tuple[str, str | None]:
    """What speaks against a unit, or ""; and the unit that the signal shows, if it shows one."""
    factor, size = unit_factor(kind, unit) or 1.0, steady_size(vectors)
    if kind in ("acc", "gravity"):
        shown = gravity_unit(vectors)
        is_other = shown and not 0.5 < size * factor < 2 and abs(size * UNITS[kind][shown] - 1) < 0.08
        if is_other or (size * factor > _MOST_STEADY_G and steady_share(vectors) > 0.5):
            return f"gravity reads {size:.3g}", shown
    elif kind == "gyro" and len(windows := _windows(vectors)):
        reach = np.percentile(np.linalg.norm(windows, axis=1), 95)
        if reach * factor > _FASTEST_TURN:
            return f"it often reads {reach:.3g}, which is faster than a body turns", None
    elif kind == "mag" and size and not _FIELD_WITH_IRON_UT[0] < size * factor < _FIELD_WITH_IRON_UT[1]:
        fits = (each for each, to_ut in UNITS[kind].items() if 0.8 * _FIELD_UT[0] < size * to_ut < 1.2 * _FIELD_UT[1])
        return f"the Earth's field reads {size:.3g}", next(fits, None)
    return "", None
