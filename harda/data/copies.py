"""Finding windows whose samples are also in other windows, however either side was cut."""

import numpy as np

from harda.data.windows import WindowArray

_SAMPLES, _CHANNELS = 8, 12  # of a mark
_FEWEST_LEVELS = 8  # in all the channels of a mark: a coarse sensor at rest repeats itself by chance
_VALUES_A_BATCH = 2**21


def marks(windows: WindowArray) -> np.ndarray:
    """(windows, 2): a hash of the samples at each window's highest and lowest point; 0 where they are too plain.

    Two windows that overlap by half mostly have one of these points in common, and so one mark.
    """
    channels, samples = min(windows.shape[1], _CHANNELS), int(np.prod(windows.shape[2:]))
    length, size = min(_SAMPLES, samples), max(_VALUES_A_BATCH // (windows.shape[1] * samples), 1)
    weights = np.random.default_rng(0).integers(0, 2**63, channels * length, np.uint64) | np.uint64(1)
    found = np.zeros((len(windows), 2), np.uint64)
    for first in range(0, len(windows), size):
        batch = np.asarray(windows[first : first + size], np.float32)[:, :channels].reshape(-1, channels, samples)
        level = batch[:, :, : samples - length + 1].sum(axis=1)
        for side, peaks in enumerate((level.argmax(axis=1), level.argmin(axis=1))):
            rows = peaks[:, None, None] + np.arange(length)
            piece = np.take_along_axis(batch, rows, axis=2)
            levels = 1 + (np.diff(np.sort(piece, axis=2), axis=2) != 0).sum(axis=(1, 2))
            hashes = (piece.reshape(len(piece), -1).view(np.uint32) * weights).sum(axis=1)
            found[first : first + size, side] = np.where(levels >= _FEWEST_LEVELS, hashes, 0)
    return found


def copied(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """From the `marks` of two sets of windows: for each of ours, whether theirs hold some of its samples."""
    return (np.isin(ours, theirs) & (ours != 0)).any(axis=1)
