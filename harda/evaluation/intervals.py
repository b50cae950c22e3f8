"""How far a score could move on other test data, allowing for windows that overlap."""

import math

import numpy as np

from harda.data.windows import WindowSpec

_BLOCKS, _RESAMPLES = 30, 2000
_LENGTHS_A_BLOCK = 5


def blocks(count: int, spec: WindowSpec) -> np.ndarray:
    """Each window's block: about thirty in all, each five window lengths or more unless that leaves under five."""
    shortest = min(_LENGTHS_A_BLOCK * math.ceil(spec.samples / spec.usual_stride), count // 5)
    return np.arange(count) // max(shortest, count // _BLOCKS, 1)


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def resampled_weighted_f1(truth: np.ndarray, predicted: np.ndarray, block: np.ndarray) -> np.ndarray:
    """The score on each of many draws of whole blocks. Every model gets the same draws, so that differences pair up."""
    count, classes = block.max() + 1, max(truth.max(), predicted.max()) + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)

    def totals(labels: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
        return draws @ np.bincount(block * classes + labels, counted, count * classes).reshape(count, classes)

    true, hits = totals(truth), totals(truth, truth == predicted)
    return (true * 2 * hits / np.maximum(true + totals(predicted), 1)).sum(axis=1) / true.sum(axis=1)


def interval(values: np.ndarray) -> list[float]:
    return np.percentile(values, [2.5, 97.5]).tolist()
