"""Windows as an index into a signal that is held once."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from harda.configs.schema import Modality, Strict
from harda.data.recording import UNLABELLED, Recording


class WindowSpec(Strict):
    """What is known of the windows of a data set or a model."""

    shape: tuple[PositiveInt, ...]  # (channels, time), or (channels, height, width) for images
    channels: tuple[str, ...] | None = None
    units: tuple[str, ...] | None = None
    rate_hz: PositiveFloat | None = None
    stride: PositiveInt | None = None  # in samples; None where windows have no known order in time
    modality: Modality | None = None

    @property
    def samples(self) -> int:
        return math.prod(self.shape[1:])


@dataclass(frozen=True)
class Windows:
    """Acts as a (windows, channels, time) array whose rows are cut when they are asked for. It holds no labels."""

    signal: Any  # (samples, channels): an array, or an HDF5 data set when it is too large to hold
    starts: np.ndarray
    window_shape: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.window_shape)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray:
        channels, *extent = self.window_shape
        starts, length = self.starts[rows], math.prod(extent)
        if isinstance(self.signal, np.ndarray):
            cut = self.signal[starts[:, None] + np.arange(length)]
        else:
            cut = np.array([self.signal[start : start + length] for start in starts])
        return np.moveaxis(cut.astype(np.float32, copy=False).reshape(len(starts), *extent, channels), -1, 1)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype=dtype)

    def select(self, rows: np.ndarray) -> Self:
        return replace(self, starts=self.starts[rows])


WindowArray = np.ndarray | Windows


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
