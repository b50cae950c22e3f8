"""Non-wear: a long run in which an accelerometer lies still, by the rule of Oxford's actipy and stepcount."""

import numpy as np

from harda.data.recording import Recording
from harda.days.spans import NOT_WORN, Spans

EPOCH_SECONDS = 10
STILL_G = 0.015  # an epoch is still if every axis has a lower standard deviation


def moving_epochs(recording: Recording, g_a_unit: dict[int, float], start: float, end: float) -> np.ndarray:
    """The starts of the epochs from `start` to `end` in which one of these channels moves. An empty one is still."""
    edges = np.arange(start, end + 1, EPOCH_SECONDS)
    rows = recording.rows_at(edges)
    filled = np.flatnonzero(np.diff(rows))
    if not len(filled):
        return np.empty(0)
    firsts, counts, moves = rows[filled] - rows[0], np.diff(rows)[filled], np.zeros(len(filled), bool)
    for channel, factor in g_a_unit.items():
        values = recording.signal[rows[0] : rows[-1], channel].astype(np.float64) * factor
        variances = np.add.reduceat(values**2, firsts) / counts - (np.add.reduceat(values, firsts) / counts) ** 2
        moves |= variances >= STILL_G**2
    return edges[filled[moves]]


def non_wear(moving: np.ndarray, start: float, end: float, longer_than_seconds: float) -> Spans:
    """The long runs with no moving epoch, in a recording that lasts from `start` to `end`."""
    starts, ends = np.r_[start, moving + EPOCH_SECONDS], np.r_[moving, end]
    long = ends - starts > longer_than_seconds
    return Spans.of(starts[long], ends[long], NOT_WORN)
