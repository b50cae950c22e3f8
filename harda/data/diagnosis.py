"""What a signal shows of its sensor, and which differences between domains are mistakes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harda.data.axes import describe_turn, find_turn
from harda.data.recording import Recording
from harda.data.sensors import STANDARD_GRAVITY, Sensor, triads
from harda.data.windows import WindowArray, Windows, WindowSpec, spread_sample
from harda.errors import Message

_GRAVITY_IN = {"g": 1.0, "m/s2": STANDARD_GRAVITY, "mg": 1000.0}
_FACTORS = {STANDARD_GRAVITY: "g against m/s²", 57.2958: "rad/s against deg/s", 1000.0: "g against mg"}
ACCELERATIONS = ("acc", "linear_acc")


def sample_of(recording: Recording) -> np.ndarray:
    """Windows of two seconds, or the whole of a shorter recording."""
    length = min(round(2 * (recording.rate_hz or 50)), len(recording.signal))
    starts = np.arange(0, len(recording.signal) - length + 1, length)
    return spread_sample(Windows(recording.signal, starts, (recording.signal.shape[1], length)))


def gravity_unit(vectors: np.ndarray, unit: str = "") -> str | None:
    """For windows of one accelerometer, (windows, 3, time): the unit in which they hold gravity, or None.

    It goes by each window's mean vector, which gravity keeps at 1 g, since motion alone can give a norm near 1 too.
    """
    level = np.percentile(np.linalg.norm(vectors.mean(axis=2), axis=1), [25, 75])
    if unit in _GRAVITY_IN:  # then it is enough that the mean is large, even where fast turning shortens it
        return unit if level.mean() > 0.4 * _GRAVITY_IN[unit] else None
    return next((name for name, size in _GRAVITY_IN.items() if level[0] / size > 0.7 and level[1] / size < 1.3), None)


def motion_level(vectors: np.ndarray) -> float:
    """The norm that a sensor's stronger readings reach."""
    return float(np.percentile(np.linalg.norm(vectors, axis=1), 95))


def describe(recording: Recording) -> dict[str, Any]:
    """The facts that `harda inspect` gives of a raw recording."""
    channels, units, rate_hz = recording.channels or (), recording.units or (), recording.rate_hz
    spans, sample = list(recording.spans()), sample_of(recording)
    ends = [seconds + (stop - first - 1) / (rate_hz or 1) for first, stop, seconds in spans]
    gravity = {
        str(sensor): gravity_unit(sample[:, axes], units[axes[0]]) is not None
        for sensor, axes in triads(channels).items()
        if sensor.kind in ACCELERATIONS
    }
    facts: dict[str, Any] = {
        "rate_hz": rate_hz,
        "channels": list(channels),
        "units": list(units),
        "samples": len(recording.signal),
        "start_seconds": spans[0][2] if rate_hz else None,
        "seconds": len(recording.signal) / rate_hz if rate_hz else None,
        "gaps": [{"start": end, "seconds": span[2] - end} for end, span in zip(ends, spans[1:], strict=False)],
        "gravity": gravity,
        "dead": [
            name
            for name, values in zip(channels, recording.signal.T, strict=True)
            if len(values) > 1 and not np.ptp(values)
        ],
        "clipping": {name: share for report in recording.reports for name, share in report.clipping.items()},
        "files": [vars(report) for report in recording.reports],
    }
    if recording.labels is not None:
        names = [*recording.classes, "(unlabelled)"]
        facts["labels"] = {
            names[code]: int(n) for code, n in zip(*np.unique(recording.labels, return_counts=True), strict=True)
        }
    return facts


def mistakes(source: WindowArray, target: WindowArray, spec: WindowSpec) -> list[Message]:
    """A sentence for each difference that looks like a fault in the recording or its export."""
    if spec.modality == "image":
        return []
    ours, theirs = spread_sample(source), spread_sample(target)
    names = spec.channels or tuple(f"channel {number}" for number in range(1, spec.shape[0] + 1))
    dead = {"source": np.ptp(ours, axis=(0, 2)) == 0, "target": np.ptp(theirs, axis=(0, 2)) == 0}
    found = [
        Message(f"Dead channel: {', '.join(np.array(names)[own])} never changes in the {side}.", "dead")
        for side, own in dead.items()
        if own.any()
    ]
    sensors = triads(spec.channels)
    for sensor, axes in sensors.items():
        if not (dead["source"] | dead["target"])[axes].any():
            found += _sensor_mistakes(sensor, ours[:, axes], theirs[:, axes])
    if not sensors and spec.modality != "csi":
        found += _unit_mistakes("the signal", motion_level(ours), motion_level(theirs), 1.3)
    return found


def _sensor_mistakes(sensor: Sensor, ours: np.ndarray, theirs: np.ndarray) -> Iterator[Message]:
    if sensor.kind not in ACCELERATIONS:
        yield from _unit_mistakes(str(sensor), motion_level(ours), motion_level(theirs), 2.0, STANDARD_GRAVITY)
        return
    our_unit, their_unit = gravity_unit(ours), gravity_unit(theirs)
    if our_unit and their_unit and our_unit != their_unit:
        yield from _unit_mistakes(str(sensor), _GRAVITY_IN[our_unit], _GRAVITY_IN[their_unit], 1.1)
    elif our_unit and their_unit:
        yield from _axis_mistakes(sensor, ours, theirs)
    elif (our_unit or their_unit) and min(map(_steady_share, (ours, theirs))) < 0.4:
        yield Message(
            f"Gravity: {sensor} holds it in the {'source' if our_unit else 'target'} only. Export both alike.",
            "gravity",
        )
    else:
        yield from _unit_mistakes(str(sensor), motion_level(ours), motion_level(theirs), 1.5)


def _steady_share(vectors: np.ndarray) -> float:
    """How much of the signal lies in the windows' means: near 1 with gravity, and near 0 without."""
    return float(np.square(vectors.mean(axis=2)).mean() / np.square(vectors).mean())


def _unit_mistakes(what: str, ours: float, theirs: float, tolerance: float, but: float = 0) -> Iterator[Message]:
    ratio = max(ours, theirs) / max(min(ours, theirs), 1e-30)
    for factor, meaning in _FACTORS.items():
        if factor != but and 1 / tolerance < ratio / factor < tolerance:
            larger = "source" if ours > theirs else "target"
            yield Message(
                f"Units: {what} is about {factor:.3g} times as large in the {larger}, as with {meaning}.", "unit"
            )


def _axis_mistakes(sensor: Sensor, ours: np.ndarray, theirs: np.ndarray) -> Iterator[Message]:
    if ours.shape[-1] > 2 and (turn := find_turn(ours, theirs, {sensor: [0, 1, 2]})) is not None:
        kind = "a flipped axis" if np.diag(turn).all() else "swapped axes"
        yield Message(
            f"Axes: {sensor} seems to have {kind}: the target's (x, y, z) is like the source's {describe_turn(turn)}. "
            "The device was worn another way, or its columns differ.",
            "axes",
        )
