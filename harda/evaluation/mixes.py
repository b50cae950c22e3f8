"""A benchmark's target as people really record one. The labels make the mix, and training never sees them."""

import numpy as np

from harda.configs.benchmark import TargetMix
from harda.data.windows import WindowArray, Windows, spread_sample
from harda.errors import HardaError

_IDLE_SHARE, _NOISE = 0.8, 0.2


def mixed(windows: Windows, labels: np.ndarray, mix: TargetMix, seed: int) -> WindowArray:
    """`half` keeps every other class, in sorted order. `idle` makes the stillest class four fifths of all."""
    classes = np.unique(labels[labels != ""])
    if not len(classes):
        raise HardaError(f"The mix {mix!r} is made from the labels of the target's train windows, and it has none.")
    if mix == "half":
        return windows.select(np.flatnonzero(np.isin(labels, classes[::2])))
    each = [windows.select(np.flatnonzero(labels == name)) for name in classes]
    stillest = min(each, key=lambda own: _deviations(spread_sample(own)).mean())
    return padded(windows, stillest, _IDLE_SHARE, seed)


def padded(windows: Windows, own: Windows, share: float, seed: int) -> np.ndarray:
    """With more of the windows `own` at the end, until they are this share. Each is rolled in time and gets noise."""
    rng = np.random.default_rng(seed)
    count = max(round((len(windows) - len(own)) * share / (1 - share)) - len(own), 0)
    added = own[rng.integers(len(own), size=count)]
    for window in added:
        window[:] = np.roll(window, rng.integers(window.shape[-1]), axis=-1)
    added += _NOISE * _deviations(added) * rng.standard_normal(added.shape, np.float32)
    return np.concatenate([windows[:], added])


def _deviations(windows: np.ndarray) -> np.ndarray:
    return windows.std(axis=-1, keepdims=True)
