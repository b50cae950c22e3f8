"""Turning the target's axes to the source's, where both the signal and the model say so."""

import numpy as np

from harda.data.axes import describe_turn, find_turn, sensor_turn
from harda.data.sensors import devices
from harda.data.windows import Windows, spread_sample
from harda.model.ensemble import Model
from harda.training.domains import Source
from harda.training.statistics import drawn_by

_JUDGED = 256  # windows
# How much surer the model must become, by the number of activities that it then sees. Any one activity can be turned
# to look like another, and so can two.
_SURER_WITH_TWO, _SURER = 0.08, 0.02


def confirmed_turn(
    model: Model, source: Source, windows: Windows, chances: np.ndarray
) -> tuple[np.ndarray | None, list[str]]:
    """The change of axes, (channels, channels), or None; and a phrase for each device that it turns."""
    found = devices(model.info.spec.channels)
    if model.info.spec.samples < 3 or not found:
        return None, []
    sample, target = spread_sample(source.windows), windows[drawn_by(chances, _JUDGED)]
    whole, phrases = np.eye(model.info.spec.shape[0], dtype=np.float32), []
    for device in found:
        if (turn := find_turn(sample, target, device)) is None:
            continue
        tried = whole.copy()
        for sensor, axes in device.items():
            tried[np.ix_(axes, axes)] = sensor_turn(sensor, turn.T)
        if _convinced(*(model.embed(each @ target).probabilities for each in (whole, tried))):
            whole = tried
            phrases.append(f"{next(iter(device)).place} {describe_turn(turn.T)}".strip())
    return whole if phrases else None, phrases


def _convinced(before: np.ndarray, after: np.ndarray) -> bool:
    activities = np.count_nonzero(np.bincount(after.argmax(axis=1)) > len(after) * min(0.08, 0.5 / after.shape[1]))
    surer = after.max(axis=1).mean() - before.max(axis=1).mean()
    return bool(activities > 1 and surer > (_SURER_WITH_TWO if activities == 2 else _SURER))
