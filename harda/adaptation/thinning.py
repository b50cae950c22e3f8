"""Drawing a lopsided target so that no one kind of window outweighs the rest."""

import warnings

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

_NEAR, _FAR = 0.38, 0.65  # in the usual distance between clusters: surely one activity, and surely two
_MOST_NEARBY, _MOST_OF_A_CLASS = 1.5, 2.0  # in the share that the largest class is expected to have
_MOST_IN_ONE_PLACE = 0.55  # several activities may well share a place
_MOST_CLUSTERS, _ROUNDS = 128, 20
_RAREST = 1e-3  # against the likeliest window


def even_chances(
    features: list[np.ndarray], probabilities: np.ndarray, expected: np.ndarray, places: np.ndarray | None = None
) -> np.ndarray:
    """Each window's chance of being drawn. `features` are each member's, and `expected` the classes' shares.

    It goes by clusters first, which need no right answers, and only then by the model's answers. `places` are other
    points for the windows, among which rest is one crowd even if the members take it for many things.
    """
    chances = np.ones(len(probabilities))
    if places is not None:
        chances = _by_clusters(places, chances, len(expected), max(_MOST_IN_ONE_PLACE, _MOST_NEARBY * expected.max()))
    points = np.hstack([at_unit_length(each) for each in features])
    chances = _by_clusters(points, chances, len(expected), _MOST_NEARBY * expected.max())
    answers = probabilities.argmax(axis=1)
    sizes = np.bincount(answers, chances, len(expected))
    chances *= _capped(sizes, np.eye(len(sizes)), _MOST_OF_A_CLASS * expected.max())[answers]
    return chances / chances.sum()


def at_unit_length(rows: np.ndarray) -> np.ndarray:
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def _by_clusters(points: np.ndarray, chances: np.ndarray, classes: int, most: float) -> np.ndarray:
    centres, cluster = _clusters(points, min(2 * classes, len(points), _MOST_CLUSTERS))
    distances = cdist(centres, centres)
    nearby = np.clip((_FAR - distances / (np.quantile(distances, 0.75) + 1e-9)) / (_FAR - _NEAR), 0, 1)
    return chances * _capped(np.bincount(cluster, chances, len(centres)), nearby, most)[cluster]


def _capped(sizes: np.ndarray, nearby: np.ndarray, most: float) -> np.ndarray:
    """A weight for each group, under which no group has more than the share `most`, with those `nearby`."""
    weights = np.ones(len(sizes))
    # Where there are only a few kinds, each must have more than that.
    most = max(most, 1.2 / np.sum((sizes > 0.01 * sizes.sum()) / np.maximum(nearby @ (sizes > 0), 1)))
    for _ in range(_ROUNDS):
        shares = nearby @ (weights * sizes) / (weights @ sizes)
        weights *= np.sqrt(most / np.maximum(shares, most))
        weights = np.maximum(weights / weights.max(), _RAREST)
    return weights


def _clusters(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres that k-means finds, and each point's."""
    with warnings.catch_warnings(action="ignore"):  # that windows are copies of each other, which is no fault here
        found = KMeans(count, n_init=1, max_iter=_ROUNDS, random_state=0).fit(points)
    return found.cluster_centers_, found.labels_
