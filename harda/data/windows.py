"""Windows as an index into a signal that is held once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, PositiveFloat, PositiveInt

from harda.configs.schema import Modality, Strict, split_commas
from harda.data.recording import UNLABELLED, Recording

_MOST_VALUES_SAMPLED = 2**23
_PAIRS = 64  # of neighbouring windows, that a stride is told from


class WindowSpec(Strict):
    """What is known of the windows of a data set or a model."""

    shape: tuple[PositiveInt, ...]  # (channels, time), or (channels, height, width) for images
    channels: Annotated[tuple[str, ...], BeforeValidator(split_commas)] | None = None
    units: Annotated[tuple[str, ...], BeforeValidator(split_commas)] | None = None
    rate_hz: PositiveFloat | None = None
    stride: PositiveInt | None = None  # in samples; None where windows have no known order in time
    modality: Modality | None = None

    @property
    def samples(self) -> int:
        return math.prod(self.shape[1:])

    @property
    def usual_stride(self) -> int:
        """For cutting new recordings."""
        return self.stride or max(self.samples // 2, 1)


@dataclass(frozen=True)
class Windows:
    """Acts as a (windows, channels, time) array whose rows are cut when they are asked for. It holds no labels."""

    # (samples, channels): an array, or an HDF5 data set when it is too large to hold. Or ready-made windows.
    signal: Any
    starts: np.ndarray
    window_shape: tuple[int, ...]
    stretches: np.ndarray | None = None  # for each window, which unbroken stretch of time it is from
    turn: np.ndarray | None = None  # (channels, channels): a change of axes

    @classmethod
    def of(cls, windows: "WindowArray") -> "Windows":
        """So that some of an array's windows can be selected without a copy."""
        return windows if isinstance(windows, Windows) else cls(windows, np.arange(len(windows)), windows.shape[1:])

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.window_shape)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: int | np.integer | np.ndarray | slice) -> np.ndarray:
        if isinstance(rows, int | np.integer):
            return self[np.array([rows])][0]
        windows = self.signal[self.starts[rows]] if self.signal.ndim > 2 else self._cut(self.starts[rows])
        return windows if self.turn is None else self.turn @ windows

    def _cut(self, starts: np.ndarray) -> np.ndarray:
        channels, *extent = self.window_shape
        length = math.prod(extent)
        if isinstance(self.signal, np.ndarray):
            cut = self.signal[starts[:, None] + np.arange(length)].astype(np.float32, copy=False)
            return np.moveaxis(cut.reshape(len(starts), *extent, channels), -1, 1)
        cut, order = np.empty((len(starts), channels, length), np.float32), np.argsort(starts)
        # Windows that overlap are read from the disk as one piece.
        for rows in np.split(order, np.flatnonzero(np.diff(starts[order]) >= length) + 1) if len(order) else ():
            first = starts[rows[0]]
            piece = np.ascontiguousarray(self.signal[first : starts[rows[-1]] + length].T)
            for row, offset in zip(rows, starts[rows] - first, strict=True):
                cut[row] = piece[:, offset : offset + length]
        return cut.reshape(len(starts), *self.window_shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype=dtype)

    def select(self, rows: np.ndarray) -> Self:
        stretches = None if self.stretches is None else self.stretches[rows]
        return replace(self, starts=self.starts[rows], stretches=stretches)

    def turned(self, turn: np.ndarray | None) -> Self:
        """With this change of axes after any that they have."""
        return self if turn is None else replace(self, turn=turn if self.turn is None else turn @ self.turn)


WindowArray = np.ndarray | Windows


def spread_sample(windows: WindowArray, most: int = 2000) -> np.ndarray:
    """Enough windows, from all over, to judge by."""
    most = max(min(most, _MOST_VALUES_SAMPLED // math.prod(windows.shape[1:])), 1)
    return windows[np.linspace(0, len(windows) - 1, min(most, len(windows))).astype(int)]


def joined(parts: Sequence[Windows]) -> Windows:
    """The windows of several signals in memory, as one sequence."""
    offsets = np.cumsum([0, *(len(part.signal) for part in parts)])
    starts = np.concatenate([part.starts + offset for part, offset in zip(parts, offsets, strict=False)])
    own = [np.zeros(len(part), int) if part.stretches is None else part.stretches for part in parts]
    stretches = np.concatenate([each + offset for each, offset in zip(own, offsets, strict=False)])
    return Windows(np.concatenate([part.signal for part in parts]), starts, parts[0].window_shape, stretches)


def find_stride(windows: WindowArray) -> int | None:
    """The stride that the samples shared by neighbouring windows show; None if they share none."""
    strides = []
    for row in np.unique(np.linspace(0, len(windows) - 2, _PAIRS).astype(int)) if len(windows.shape) == 3 else ():
        first, second = windows[row : row + 2][[0, -1]]
        begins, ends = (first == second[:, :1]).all(axis=0), (second == first[:, -1:]).all(axis=0)
        shifts = np.flatnonzero((begins & ends[::-1])[1:]) + 1
        strides += [each for each in shifts[:2] if len(shifts) == 1 and (first[:, each:] == second[:, :-each]).all()]
    return int(np.median(strides)) if strides else None


def follows(windows: WindowArray, stride: int | None, in_order: bool = False) -> np.ndarray:
    """For each window, whether it comes one stride after the one before it, with no gap.

    That is known of windows that were cut from recordings. In a bare array, only the samples that neighbours share
    can show it. Windows that do not overlap therefore follow each other only if they are said to be `in_order`.
    """
    linked = np.zeros(len(windows), bool)
    if stride is None:
        return linked
    if isinstance(windows, Windows) and windows.stretches is not None:
        linked[1:] = (np.diff(windows.starts) == stride) & (np.diff(windows.stretches) == 0)
    elif (shared := min(windows.shape[-1] - stride, 4)) < 1:
        linked[1:] = in_order
    else:
        for first in range(0, len(windows) - 1, 1024):
            block = windows[first : first + 1025]
            same = block[1:, :, :shared] == block[:-1, :, stride : stride + shared]
            linked[first + 1 : first + 1025] = same.all(axis=(1, 2))
    return linked


def window_starts(recording: Recording, length: int, stride: int) -> np.ndarray:
    """The first row of every window that lies inside one stretch of the recording."""
    starts = [np.arange(first, stop - length + 1, stride) for first, stop, _ in recording.spans()]
    return np.concatenate([np.empty(0, np.int64), *starts])


def window_labels(
    labels: np.ndarray | None, starts: np.ndarray, length: int, rule: Literal["last", "all"] | float
) -> np.ndarray:
    """Each window's label from its samples' labels, by a rule of `DatasetPreset.label`."""
    chosen = np.full(len(starts), UNLABELLED, np.int32)
    if labels is None:
        return chosen
    if rule == "last":
        return labels[starts + length - 1].astype(np.int32)
    # Rounded, since 0.6 * 50 must be 30 and not a hair less.
    most_not_enough = length - 1 if rule == "all" else round(rule * length, 6)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        counts = np.searchsorted(rows, starts + length) - np.searchsorted(rows, starts)
        chosen[counts > most_not_enough] = label
    return chosen
