"""Splits for data that names none. They go by the signal and its times, never by a label or a name."""

import hashlib
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from harda.data.recording import Recording, Split

TRAIN_SHARE = 0.7
_TEST_BLOCKS = (2, 5, 8)  # of every ten, so that a session with one activity after another has each on both sides
_MOST_BLOCKS = 30
_FEWEST_WINDOWS_A_BLOCK = 4  # end to end; each edge between blocks costs the windows across it


def in_test_block(count: int) -> np.ndarray:
    """Which of `count` things in a row are test data: three blocks in ten, spread over the row."""
    blocks = np.arange(count) * min(_MOST_BLOCKS, count) // max(count, 1)
    return np.isin(blocks % 10, _TEST_BLOCKS)


def is_too_short_to_cut(recording: Recording, length: int) -> bool:
    """Whether 30% of it would hold no window of `length` samples."""
    return (1 - TRAIN_SHARE) * len(recording.signal) < length


def fingerprint(recording: Recording) -> bytes:
    """The same for copies, whatever they are called."""
    rows = recording.signal[:: max(len(recording.signal) // 4096, 1)]
    return hashlib.sha256(rows.tobytes()).digest()


def split_clips(clips: Sequence[Recording]) -> Iterator[tuple[Recording, Split]]:
    """Of three or more recordings that are too short to cut, three in ten are test data, drawn by their samples."""
    marks = list(map(fingerprint, clips))
    drawn = sorted(set(marks))
    test = set(drawn[round(TRAIN_SHARE * len(drawn)) :] if len(drawn) >= 3 else ())
    for clip, mark in zip(clips, marks, strict=True):
        yield clip, "test" if mark in test else "train"


def split_in_blocks(recording: Recording, length: int, stride: int) -> Iterator[tuple[Recording, Split]]:
    """Cut a recording into train and test blocks, for windows of `length` samples. One too short for both trains.

    Its length sets where the test blocks lie. Otherwise a class that comes last in every session would never train.
    """
    samples = len(recording.signal)
    draw = round(2 * samples / length)  # the same for a copy, even a filtered one
    count = min(samples // (_FEWEST_WINDOWS_A_BLOCK * length), _MOST_BLOCKS)
    if count >= 3:
        edges, test = np.arange(count) * samples / count, np.roll(in_test_block(count), draw % count)
    elif is_too_short_to_cut(recording, length):
        edges, test = np.zeros(1), np.array([False])
    else:  # the first, the middle or the last 30%
        before = draw % 3 * TRAIN_SHARE / 2
        edges, test = np.array([0, before, before + 1 - TRAIN_SHARE]) * samples, np.array([False, True, False])
        edges, test = (edges[:2], test[:2]) if draw % 3 == 2 else (edges, test)
    changes = np.r_[True, np.diff(test)]
    firsts = (edges[changes] // stride * stride).astype(int).tolist()
    for place in np.flatnonzero(test[changes][:-1]):  # rounding must not leave a test block too short for a window
        firsts[place + 1 :] = [min(max(first, firsts[place] + length), samples) for first in firsts[place + 1 :]]
    for (first, stop), is_test in zip(itertools.pairwise([*firsts, samples]), test[changes], strict=True):
        if stop > first:
            yield recording.cut(first, stop), "test" if is_test else "train"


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
