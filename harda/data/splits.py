"""Splits for data that names none. They go by position in time, never by label."""

import numpy as np

TRAIN_SHARE = 0.7
_TEST_BLOCKS = (2, 5, 8)  # of every ten, so that a session with one activity after another has each on both sides
_MOST_BLOCKS = 30


def in_test_block(count: int) -> np.ndarray:
    """Which of `count` things in a row are test data: three blocks in ten, spread over the row."""
    blocks = np.arange(count) * min(_MOST_BLOCKS, count) // max(count, 1)
    return np.isin(blocks % 10, _TEST_BLOCKS)


def split_windows(windows: np.ndarray) -> np.ndarray:
    """Name "train" or "test" for each of a domain's ready-made windows, taken to be in order of time.

    A test window that shares samples with the train window at the edge of its block gets "", and is left out.
    """
    test = in_test_block(len(windows))
    split = np.where(test, "test", "train")
    for edge in np.flatnonzero(np.diff(test)):
        train_row, step = (edge + 1, -1) if test[edge] else (edge, 1)
        row = train_row + step
        while 0 <= row < len(windows) and test[row] and _overlap(*windows[sorted((row, train_row))]):
            split[row] = ""
            row += step
    return split


def _overlap(earlier: np.ndarray, later: np.ndarray) -> bool:
    length = earlier.shape[-1]
    shifts = np.flatnonzero((earlier == later[:, :1]).all(axis=0))
    return any(np.array_equal(earlier[:, shift:], later[:, : length - shift]) for shift in shifts)
