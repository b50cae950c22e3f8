"""Finding that two domains differ by a mirror or a quarter turn, as when a watch moves to the other arm."""

import itertools
from collections.abc import Mapping

import numpy as np
from scipy.spatial.distance import cdist

from harda.data.sensors import AXES, Sensor

# The 48 ways to flip and swap three axes. The first changes nothing, and flips come before swaps.
SIGNED_PERMUTATIONS = np.array(
    [
        np.eye(3)[list(order)] * np.array(signs)[:, None]
        for order in itertools.permutations(range(3))
        for signs in itertools.product((1, -1), repeat=3)
    ]
)
_MOST_WINDOWS = 300
# A change of axes is taken when it shrinks the distance between the domains to under this share. Between two people
# who wear a device alike, some swap often gains a fifth by chance, and some flip a twentieth.
_FLIP_GAIN, _SWAP_GAIN = 0.85, 0.65


def sensor_turn(sensor: Sensor, turn: np.ndarray) -> np.ndarray:
    """A mirror turns a gyroscope's reading the other way from an accelerometer's."""
    return turn * np.sign(np.linalg.det(turn))[..., None, None] if sensor.kind == "gyro" else turn


def find_turn(source: np.ndarray, target: np.ndarray, device: Mapping[Sensor, list[int]]) -> np.ndarray | None:
    """The flip or swap of a device's axes, (3, 3), that makes the source's windows clearly more like the target's.

    It goes by each target window's distance to its nearest source window, so classes missing there do no harm.
    """
    channels = [channel for axes in device.values() for channel in axes]
    (mean, *moments), theirs = (
        _posture_and_motion(each[:: len(each) // _MOST_WINDOWS + 1, channels]) for each in (source, target)
    )
    goal, turns, costs = np.hstack([each.reshape(len(each), -1) for each in theirs]), [], []
    for turn in SIGNED_PERMUTATIONS:
        turns.append(turn)
        whole = np.zeros((len(channels), len(channels)))
        for first, sensor in zip(itertools.count(0, 3), device):
            whole[first : first + 3, first : first + 3] = sensor_turn(sensor, turn)
        turned = np.hstack([mean @ whole.T, *((whole @ each @ whole.T).reshape(len(mean), -1) for each in moments)])
        gain = 1 if len(turns) == 1 else _FLIP_GAIN if turn.diagonal().all() else _SWAP_GAIN
        costs.append(cdist(goal, turned).min(axis=1).mean() / gain)
    best = int(np.argmin(costs))
    return turns[best] if best else None


def describe_turn(turn: np.ndarray) -> str:
    """Such as "(-x, y, z)", or "20° from (-x, y, z)" where it is no plain flip or swap."""
    alike = SIGNED_PERMUTATIONS[np.linalg.det(SIGNED_PERMUTATIONS) * np.linalg.det(turn) > 0]
    traces = (alike * turn).sum(axis=(1, 2))
    degrees = round(float(np.degrees(np.arccos(np.clip((traces.max() - 1) / 2, -1, 1)))))
    axes = ", ".join("-" * int(row.sum() < 0) + AXES[np.abs(row).argmax()] for row in alike[traces.argmax()])
    return f"{degrees}° from ({axes})" if degrees else f"({axes})"


def _posture_and_motion(windows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Free of units: each window's mean, and how its channels go with each other and with each other's slopes."""
    vectors = windows.astype(np.float64).reshape(len(windows), -1, 3, windows.shape[-1])
    mean = vectors.mean(axis=3, keepdims=True)
    size = np.sqrt(np.square(vectors - mean).sum(axis=2, keepdims=True).mean(axis=3, keepdims=True))
    unit = ((vectors - mean) / (size + 0.1 * size.mean(axis=0) + 1e-30)).reshape(windows.shape)
    slope = unit[..., 2:] - unit[..., :-2]
    slope /= np.sqrt(3 * np.square(slope).mean(axis=(1, 2), keepdims=True) + 1e-4)
    level = np.sqrt(np.square(vectors).sum(axis=2, keepdims=True).mean(axis=(0, 3), keepdims=True)) + 1e-30
    samples = windows.shape[-1]
    return (mean / level).reshape(len(windows), -1), unit @ unit.mT / samples, unit[..., 1:-1] @ slope.mT / samples
