"""Holding out whole bouts of given labels, since the windows of one bout are too alike to check each other."""

import numpy as np


def bout_folds(labels: np.ndarray, follows: np.ndarray) -> list[np.ndarray]:
    """The rows of two folds, among which the bouts of each class are dealt. A class with one bout is in neither."""
    bout = np.cumsum(~follows | (labels != np.roll(labels, 1)))
    folds: tuple[list[int], list[int]] = [], []
    for label in np.unique(labels[labels >= 0]):
        rows = np.flatnonzero(labels == label)
        number = np.unique(bout[rows], return_inverse=True)[1]
        if number.any():
            for parity, fold in enumerate(folds):
                fold.extend(rows[number % 2 == parity])
    return [np.array(fold) for fold in folds if fold]
