"""Better labels for the target than the model's own: windows that are alike, or adjacent in time, share a label."""

import numpy as np
import torch
from scipy import sparse

from harda.training.target.thinning import at_unit_length

_NEAREST = 4
_ONE_SIDED, _IN_TIME = 0.25, 8.0  # a link's weight, where that of two windows among each other's nearest is 1
_FROM_NEIGHBOURS, _SWEEPS = 0.8, 20
_DISCERNMENT = 30  # a member that never gives one class in six then counts a fifteenth
_MOST_FAVOUR, _SLACK = 3.0, 0.35


class Neighbours:
    """A graph of the windows, for label propagation (Zhou et al. 2004)."""

    def __init__(self, features: list[np.ndarray], linked: np.ndarray) -> None:
        """`features` are each member's. `linked` says of each window whether it follows the one before it in time."""
        count = len(linked)
        points = torch.from_numpy(np.hstack([at_unit_length(_standardised(each)) for each in features]))
        nearest, blocks = min(_NEAREST, count - 1), []
        for first in range(0, count, 1024):
            likeness = points[first : first + 1024] @ points.T
            likeness.diagonal(first).fill_(-np.inf)
            blocks.append(likeness.topk(nearest).indices)
        chosen = _links(np.arange(count).repeat(nearest), torch.cat(blocks).numpy().ravel(), count)
        mutual, later = chosen.multiply(chosen.T), np.flatnonzero(linked)
        in_time = _links(later, later - 1, count)
        links = mutual + _ONE_SIDED * (chosen + chosen.T - 2 * mutual) + _IN_TIME * (in_time + in_time.T)
        self.mean = sparse.diags_array(1 / links.sum(axis=1)) @ links

    def spread(self, probabilities: np.ndarray) -> np.ndarray:
        """Each window's probabilities, (windows, classes), blended with its neighbours', and theirs in turn."""
        spread = probabilities
        for _ in range(_SWEEPS):
            spread = _FROM_NEIGHBOURS * (self.mean @ spread) + (1 - _FROM_NEIGHBOURS) * probabilities
        return spread


def pooled(votes: np.ndarray, chances: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The mean of the members' probabilities, (members, windows, classes), for a target that holds most activities.

    A member that lumps classes together counts for less than one that tells them apart.
    """
    shares = np.array([np.bincount(each.argmax(axis=1), chances, len(expected)) for each in votes])
    overlap = np.sqrt(shares * expected).sum(axis=1)
    return np.average(votes, axis=0, weights=(overlap / overlap.max()) ** _DISCERNMENT)


def refined(probabilities: np.ndarray, neighbours: Neighbours, chances: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Sharp labels to train on. Where two groups of windows claim one class, the less sure one may get a vacant one."""
    guesses = _balanced(neighbours.spread(probabilities), chances, expected)
    for _ in range(2):
        guesses = _balanced(neighbours.spread((_summing_to_one(guesses**2) + probabilities) / 2), chances, expected)
    return _summing_to_one(guesses**3)


def _balanced(probabilities: np.ndarray, chances: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Favour the classes that have less than their expected share, but too little to overturn a clear answer."""
    favour = np.ones(len(expected))
    for _ in range(15):
        lack = np.log(expected / (chances @ _summing_to_one(probabilities * favour) + 1e-12))
        step = 0.8 * (lack - _SLACK * np.log(favour)) / (1 + _SLACK)
        favour = np.clip(favour * np.exp(step), 1 / _MOST_FAVOUR, _MOST_FAVOUR)
    return _summing_to_one(probabilities * favour)


def _links(first: np.ndarray, second: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(first)), (first, second)), shape=(count, count))


def _standardised(features: np.ndarray) -> np.ndarray:
    spread = features.std(axis=0)
    return (features - features.mean(axis=0)) / (spread + 0.3 * spread.mean() + 1e-9)


def _summing_to_one(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=1, keepdims=True)
