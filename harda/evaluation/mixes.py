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
    return padded(windows, windows.select(np.flatnonzero(labels == stillest(windows, labels))), _IDLE_SHARE, seed)


def mixed_labels(windows: Windows, labels: np.ndarray, given: np.ndarray, mix: TargetMix) -> np.ndarray:
    """Those of the labels that are `given`, for the windows of `mixed`. The added windows have none."""
    if mix == "half":
        return given[np.isin(labels, np.unique(labels[labels != ""])[::2])]
    added = _added(len(windows), int(np.sum(labels == stillest(windows, labels))), _IDLE_SHARE)
    return np.concatenate([given, np.full(added, "")])


def stillest(windows: Windows, labels: np.ndarray) -> str:
    def deviation(name: str) -> float:
        return _deviations(spread_sample(windows.select(np.flatnonzero(labels == name)))).mean()

    return min(np.unique(labels[labels != ""]).tolist(), key=deviation)


def _added(windows: int, own: int, share: float) -> int:
    return max(round((windows - own) * share / (1 - share)) - own, 0)


def padded(windows: Windows, own: Windows, share: float, seed: int) -> np.ndarray:
    """With more of the windows `own` at the end, until they are this share. Each is rolled in time and gets noise."""
    rng = np.random.default_rng(seed)
    added = own[rng.integers(len(own), size=_added(len(windows), len(own), share))]
    for window in added:
        window[:] = np.roll(window, rng.integers(window.shape[-1]), axis=-1)
    added += _NOISE * _deviations(added) * rng.normal(size=added.shape)
    return np.concatenate([windows[:], added])


def _deviations(windows: np.ndarray) -> np.ndarray:
    return windows.std(axis=-1, keepdims=True)
