"""Which of the target's windows are most worth a label: those that speak for many others that are in doubt."""

import numpy as np
import torch

from harda.adaptation.guesses import Neighbours, summing_to_one
from harda.adaptation.thinning import at_unit_length
from harda.training.statistics import drawn_by

_MOST_CANDIDATES = 2048
_WIDTH = 0.3  # of cosine distance, over which one window's say for another falls by e
_LEAST_DOUBT = 0.1  # a model can be sure and wrong


def most_telling(
    points: np.ndarray, linked: np.ndarray, probabilities: np.ndarray, chances: np.ndarray, count: int, overlap: int
) -> np.ndarray:
    """Up to `count` rows, the best first, each the one that adds most to how well all windows are spoken for.

    A window shares samples with the `overlap` before and after it in time, which are then not chosen.
    """
    neighbours = Neighbours(points, linked, time_weight=2.0)
    points, answers = at_unit_length(neighbours.spread(points)), summing_to_one(neighbours.spread(probabilities) ** 2)
    best = answers.argmax(axis=1)
    worth = chances * (1 - answers.max(axis=1) + _LEAST_DOUBT) / np.sqrt(np.bincount(best, chances)[best])
    rows = np.arange(len(points))
    if len(rows) > _MOST_CANDIDATES:
        rows, worth = np.unique(drawn_by(worth, _MOST_CANDIDATES), return_counts=True)

    candidates, weights = torch.from_numpy(points[rows]).float(), torch.from_numpy(worth).float()
    say = ((candidates @ candidates.T - 1) / _WIDTH).exp()
    stretch, is_free = np.cumsum(~linked)[rows], np.ones(len(rows), bool)
    covered, chosen = torch.zeros(len(rows)), list[int]()
    while len(chosen) < count and is_free.any():
        gains = ((say - covered).clamp_min_(0) @ weights).numpy()
        pick = int(np.where(is_free, gains, -1).argmax())
        chosen.append(rows[pick])
        covered = torch.maximum(covered, say[pick])
        is_free &= (stretch != stretch[pick]) | (np.abs(rows - rows[pick]) > overlap)
    return np.array(chosen, int)
