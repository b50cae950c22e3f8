"""Keeping some of the target's time from a student, to judge it by."""

import math

import numpy as np

from harda.data.windows import WindowArray, find_stride, follows

_SHARE, _MOST_WINDOWS = 0.1, 1000
_MOST_LOST = 1 / 3  # of an activity's windows, to those that are held out and those that overlap them


def held_out(windows: WindowArray, rows: np.ndarray, answers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the `rows` are held out, in runs from all over; and those together with all that overlap them.

    `answers` are the rows' classes, so that no activity is held out as a whole.
    """
    stride = find_stride(windows)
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
