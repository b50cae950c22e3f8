"""Keeping whole bouts of the target from a student, to judge it by."""

import math

import numpy as np
from scipy.ndimage import uniform_filter1d

from harda.data.windows import WindowArray, find_stride, follows

_SHARE, _MOST_WINDOWS = 0.1, 1000
_MOST_LOST = 0.55  # of an activity's windows, to those that are held out and those that overlap them
_SMOOTHED = 7  # windows, so that a teacher's flicker does not cut a bout in two


def held_out(windows: WindowArray, rows: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which of the `rows` are held out; and those together with all that overlap them.

    The rest of a bout says little of the next one, so bouts are held out whole. `predicted` are the rows' classes.
    Where under half of the classes can spare a bout, nothing is held out.
    """
    stride = find_stride(windows)
    reach = math.ceil(windows.shape[-1] / stride) - 1 if stride else 0
    stretch = np.cumsum(~follows(windows, stride))[rows]
    begins = np.flatnonzero(np.diff(stretch, prepend=-1))
    one_hot = np.split(np.eye(predicted.max() + 1)[predicted], begins[1:])
    usual = np.concatenate([uniform_filter1d(each, _SMOOTHED, axis=0).argmax(axis=1) for each in one_hot])
    firsts = np.union1d(begins, np.flatnonzero(np.diff(usual, prepend=-1)))
    bouts = np.random.default_rng(0).permutation(np.stack([firsts, np.r_[firsts[1:], len(rows)]], axis=1))

    counts = np.bincount(usual)
    wanted = counts * min(_SHARE, _MOST_WINDOWS / len(rows))
    held, unseen = np.zeros((2, len(rows)), bool)
    for first, stop in bouts:
        if np.count_nonzero(usual[held] == usual[first]) >= wanted[usual[first]]:
            continue
        near = (rows >= rows[first] - reach) & (rows <= rows[stop - 1] + reach) & (stretch == stretch[first])
        if (np.bincount(usual[unseen | near], minlength=len(counts)) <= _MOST_LOST * counts).all():
            held[first:stop] = True
            unseen |= near
    is_telling = 2 * len(np.unique(usual[held])) >= np.count_nonzero(counts)
    return held & is_telling, unseen & is_telling
