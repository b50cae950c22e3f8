"""What several steps compute on arrays of windows."""

import warnings

import numpy as np
import torch
from scipy import sparse
from sklearn.cluster import KMeans

from harda.methods import distances
from harda.model.ensemble import Model
from harda.model.profile import SMALLEST_GROUP


def normalised(rows: np.ndarray) -> np.ndarray:
    """Each row, scaled to sum to 1."""
    return rows / (rows.sum(axis=-1, keepdims=True) + np.finfo(np.float32).tiny)


def unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def standardised(values: np.ndarray) -> np.ndarray:
    """Each column at a mean of 0 and a like size. One that hardly varies is not blown up to that of the others."""
    return (values - values.mean(axis=0)) / scale_of(values)


def scale_of(values: np.ndarray) -> np.ndarray:
    std = values.std(axis=0)
    return std + std.mean(axis=-1, keepdims=True) / 3 + 1e-9


def squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return distances.squared_distances(torch.from_numpy(points), torch.from_numpy(centres.astype(points.dtype))).numpy()


def expected_shares(model: Model) -> np.ndarray:
    """Of the classes in a target: between the source's shares and equal ones, as the members drew them."""
    return normalised(np.sqrt(model.info.shares))


def evenly_spread(count: int, most: int) -> np.ndarray:
    """Up to `most` of so many rows, from all over."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def some_of_each(labels: np.ndarray, most: int) -> np.ndarray:
    """Up to `most` rows of each class, in order. A label of -1 is of none."""
    classes = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    return np.sort(np.concatenate([np.empty(0, int), *(rows[evenly_spread(len(rows), most)] for rows in classes)]))


def clusters(points: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows of up to `most` clusters by k-means, less those that are too small to store."""
    count = max(min(2 * len(points) // (3 * SMALLEST_GROUP), most), 1)
    with warnings.catch_warnings(action="ignore"):  # that windows are copies of each other, which is no fault here
        cluster = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0).fit_predict(points)
    return [rows for each in range(count) if len(rows := np.flatnonzero(cluster == each)) >= SMALLEST_GROUP]


class Graph:
    """Links each window to its nearest neighbours, and to those before and after it in time.

    `views` are arrays of (windows, features). Each counts alike in the cosine similarity of two windows. A link between
    neighbours weighs the cube of that (Iscen et al. 2019), so a class with few windows is hardly linked to the next.
    """

    def __init__(self, views: list[np.ndarray], follows: np.ndarray, neighbours: int) -> None:
        self.points = unit_length(np.hstack([unit_length(standardised(view)) for view in views]))
        count, table = len(follows), torch.from_numpy(self.points)
        neighbours, blocks = min(neighbours, count - 1), []
        for first in range(0, count, 1024):
            similarity = table[first : first + 1024] @ table.T
            similarity.diagonal(first).fill_(-np.inf)
            blocks.append(similarity.topk(neighbours))
        similarities, others = (torch.cat(each).numpy().ravel() for each in zip(*blocks, strict=True))

        def links(weights: np.ndarray, one: np.ndarray, other: np.ndarray) -> sparse.csr_array:
            directed = sparse.csr_array((weights, (one, other)), shape=(count, count))
            return directed + directed.T

        nearest = links(similarities.clip(0) ** 1.5 / 2, np.arange(count).repeat(neighbours), others)
        later = np.flatnonzero(follows)
        # A one-sided link counts a quarter.
        self._weights = nearest.power(2) + links(np.ones(len(later)), later, later - 1)

    def propagate(self, values: np.ndarray, alpha: float) -> np.ndarray:
        """The mean of each window's own values and its neighbours', and theirs in turn.

        A link of weight 1 counts `alpha`, and the window itself the rest. So one with weak links keeps its values.
        """
        totals = alpha * self._weights.sum(axis=1) + 1 - alpha
        moving, own = sparse.diags_array(alpha / totals) @ self._weights, (1 - alpha) / totals[:, None] * values
        propagated = values
        for _ in range(round(4 / (1 - alpha))):
            propagated = moving @ propagated + own
        return propagated
