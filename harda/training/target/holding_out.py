"""Keeping some of the target's time from a student, to judge it by."""

import math

import numpy as np

from harda.data.windows import WindowArray, follows

_SHARE, _MOST_WINDOWS = 0.1, 1000
_MOST_LOST = 1 / 3  # of an activity's windows, to those that are held out and those that overlap them
_PAIRS = 64  # of neighbours, that the stride is told from


def held_out(windows: WindowArray, rows: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the `rows` are held out, in runs from all over; and those together with all that overlap them.

    `answers` are the rows' classes, so that no activity is held out as a whole.
    """
    stride = _stride(windows)
    reach = math.ceil(windows.shape[-1] / stride) - 1 if stride else 0
    linked, length = follows(windows, stride), max(4 * reach, 1)
    stretch = np.cumsum(~linked)[rows] if linked.any() else np.zeros(len(rows))
    wanted, allowed = min(_SHARE * len(rows), _MOST_WINDOWS), _MOST_LOST * np.bincount(answers)
    held, unseen = np.zeros((2, len(rows)), bool)
    for first in np.random.default_rng(0).permutation(len(rows) // length) * length:
        if held.sum() >= wanted:
            break
        last = first + length - 1
        near = (rows >= rows[first] - reach) & (rows <= rows[last] + reach)
        near &= (stretch >= stretch[first]) & (stretch <= stretch[last])
        if (np.bincount(answers[unseen | near], minlength=len(allowed)) <= allowed).all():
            held[first : last + 1] = True
            unseen |= near
    return held, unseen


def _stride(windows: WindowArray) -> int | None:
    """Told from the samples that neighbours share, since users cut windows as they like. None if they share none."""
    strides = []
    for row in np.unique(np.linspace(0, len(windows) - 2, _PAIRS).astype(int)):
        first, second = windows[row : row + 2]
        begins, ends = (first == second[:, :1]).all(axis=0), (second == first[:, -1:]).all(axis=0)
        shifts = np.flatnonzero((begins & ends[::-1])[1:]) + 1
        if len(shifts) == 1:  # a signal that stands still fits many
            strides.append(shifts[0])
    return int(np.median(strides)) if strides else None
