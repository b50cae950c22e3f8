"""Better labels for the target than the model's own: windows that are alike, or adjacent in time, share a label."""

import numpy as np
import torch
from scipy import sparse

from harda.adaptation.levels import LevelView
from harda.adaptation.thinning import at_unit_length

_NEAREST = 4
_ONE_SIDED, _IN_TIME = 0.25, 8.0  # a link's weight, where that of two windows among each other's nearest is 1
_FROM_NEIGHBOURS, _SWEEPS = 0.8, 20
_FURTHER = 0.9, 30
_DISCERNMENT = 30  # a member that never gives one class in six then counts a fifteenth
_MOST_FAVOUR, _SLACK = 3.0, 0.35
_SECOND_OPINIONS, _THEIR_SAY = 2, 0.35


def points_of(features: list[np.ndarray], levels: LevelView | None = None) -> np.ndarray:
    """Each member's features as one point for each window, so that alike windows have a large inner product.

    The levels count as much as two members.
    """
    parts = [at_unit_length(_standardised(each)) for each in features] + ([2**0.5 * levels.points] if levels else [])
    return np.hstack(parts) / len(features) ** 0.5


class Neighbours:
    """A graph of the windows, for label propagation (Zhou et al. 2004)."""

    def __init__(self, points: np.ndarray, linked: np.ndarray, time_weight: float = _IN_TIME) -> None:
        """`linked` says of each window whether it follows the one before it in time."""
        count, table = len(linked), torch.from_numpy(points)
        nearest, blocks = min(_NEAREST, count - 1), []
        for first in range(0, count, 1024):
            likeness = table[first : first + 1024] @ table.T
            likeness.diagonal(first).fill_(-np.inf)
            blocks.append(likeness.topk(nearest).indices)
        chosen = _links(np.arange(count).repeat(nearest), torch.cat(blocks).numpy().ravel(), count)
        mutual, later = chosen.multiply(chosen.T), np.flatnonzero(linked)
        in_time = _links(later, later - 1, count)
        links = mutual + _ONE_SIDED * (chosen + chosen.T - 2 * mutual) + time_weight * (in_time + in_time.T)
        self.mean = sparse.diags_array(1 / links.sum(axis=1)) @ links

    def spread(self, probabilities: np.ndarray, part: float = _FROM_NEIGHBOURS, sweeps: int = _SWEEPS) -> np.ndarray:
        """Each window's probabilities, (windows, classes), blended with its neighbours', and theirs in turn."""
        spread = probabilities
        for _ in range(sweeps):
            spread = part * (self.mean @ spread) + (1 - part) * probabilities
        return spread


def best_guesses(
    features: list[np.ndarray],
    votes: np.ndarray,
    levels: LevelView,
    linked: np.ndarray,
    chances: np.ndarray,
    expected: np.ndarray,
    levels_tell: bool,
) -> np.ndarray:
    """Sharp labels to train on, from each member's features and probabilities.

    Where the recipe says that the `levels_tell` activities apart, neighbours count for more, and a whole bout that is
    wrong is mended by the other bouts that have its levels.
    """
    neighbours, probabilities = Neighbours(points_of(features, levels), linked), pooled(votes, chances, expected)
    if not levels_tell:
        return refined(probabilities, neighbours, chances, expected)
    guesses = refined(probabilities, neighbours, chances, expected, _FURTHER)
    for _ in range(_SECOND_OPINIONS):
        opinion = summing_to_one(levels.second_opinion(guesses, chances))
        blend = probabilities + _THEIR_SAY * (opinion - probabilities)
        guesses = refined(blend, neighbours, chances, expected, _FURTHER)
    return guesses


def pooled(votes: np.ndarray, chances: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The mean of the members' probabilities, (members, windows, classes), for a target that holds most activities.

    A member that lumps classes together counts for less than one that tells them apart.
    """
    shares = np.array([np.bincount(each.argmax(axis=1), chances, len(expected)) for each in votes])
    overlap = np.sqrt(shares * expected).sum(axis=1)
    return np.average(votes, axis=0, weights=(overlap / overlap.max()) ** _DISCERNMENT)


def refined(
    probabilities: np.ndarray,
    neighbours: Neighbours,
    chances: np.ndarray,
    expected: np.ndarray,
    reach: tuple[float, int] = (_FROM_NEIGHBOURS, _SWEEPS),
) -> np.ndarray:
    """Spread and sharpened. Where two groups of windows claim one class, the less sure one may get a vacant one."""
    guesses = balanced(neighbours.spread(probabilities, *reach), chances, expected)
    for _ in range(2):
        blend = (summing_to_one(guesses**2) + probabilities) / 2
        guesses = balanced(neighbours.spread(blend, *reach), chances, expected)
    return summing_to_one(guesses**3)


def balanced(
    probabilities: np.ndarray, chances: np.ndarray, expected: np.ndarray, most: float = _MOST_FAVOUR
) -> np.ndarray:
    """Favour the classes that have less than their expected share, but too little to overturn a clear answer."""
    favour = np.ones(len(expected))
    for _ in range(15):
        lack = np.log(expected / (chances @ summing_to_one(probabilities * favour) + 1e-12))
        step = 0.8 * (lack - _SLACK * np.log(favour)) / (1 + _SLACK)
        favour = np.clip(favour * np.exp(step), 1 / most, most)
    return summing_to_one(probabilities * favour)


def _links(first: np.ndarray, second: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(first)), (first, second)), shape=(count, count))


def _standardised(features: np.ndarray) -> np.ndarray:
    spread = features.std(axis=0)
    return (features - features.mean(axis=0)) / (spread + 0.3 * spread.mean() + 1e-9)


def summing_to_one(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=1, keepdims=True)
