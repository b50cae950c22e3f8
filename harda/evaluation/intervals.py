"""How far a score could move on other recordings of the same person.

The windows of one bout of an activity are right or wrong together, so it is bouts that count. Each is left out in
turn (the jackknife), and Student's t allows for their being few.
`benchmarks/coverage_of_intervals.py` checks this by simulation.
"""

import itertools
import math

import numpy as np
from scipy.special import stdtrit

from harda.data.windows import WindowSpec
from harda.model.event_scores import Counts, Truth

FEWEST_BOUTS = 8  # of equal length; unequal ones count for less
_MOST_BOUTS = 400  # more are joined to their neighbours
_SHORTEST_BOUT = 3  # windows on average, below which ready-made windows have been shuffled


def bouts(labels: np.ndarray, stretches: np.ndarray, spec: WindowSpec) -> np.ndarray:
    """For each window, the number of its bout: a run of one label within one unbroken stretch of a recording."""
    begins = np.r_[True, labels[1:] != labels[:-1]]
    if spec.modality == "image":
        begins[:] = True
    elif spec.stride:
        begins[1:] |= stretches[1:] != stretches[:-1]
    elif len(labels) < _SHORTEST_BOUT * begins.sum():  # nothing says that a class is more than one sitting
        return np.unique(labels, return_inverse=True)[1]
    return (np.cumsum(begins) - 1) * min(_MOST_BOUTS, begins.sum()) // begins.sum()


def worth(bout: np.ndarray) -> float:
    """How many bouts of equal length these are worth."""
    return float(len(bout) ** 2 / np.square(np.bincount(bout)).sum())


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def weighted_f1_without_each(truth: np.ndarray, predicted: np.ndarray, bout: np.ndarray) -> np.ndarray:
    """The score on all windows, and after it the score without each bout. The values of two models pair up."""
    names, codes = np.unique(np.r_[truth.astype(str), predicted.astype(str)], return_inverse=True)
    truth, predicted, count = codes[: len(truth)], codes[len(truth) :], bout.max() + 1

    def totals(labels: np.ndarray, counted: np.ndarray | None = None) -> np.ndarray:
        each = np.bincount(bout * len(names) + labels, counted, count * len(names)).reshape(count, -1)
        return each.sum(axis=0) - np.vstack([np.zeros(len(names)), each])

    true, hits = totals(truth), totals(truth, truth == predicted)
    return (true * 2 * hits / np.maximum(true + totals(predicted), 1)).sum(axis=1) / np.maximum(true.sum(axis=1), 1)


def event_counts_without_each(truth: Truth, answers: np.ndarray) -> Counts:
    """The counts of all the time, and after them those without each true event and the time until the next."""
    firsts = np.sort(truth.events["first"])
    edges = firsts[:: math.ceil(max(len(firsts), 1) / _MOST_BOUTS)][1:].tolist()
    whole = truth.counts(answers)
    until = [*(truth.counts(answers, before=edge) for edge in (0, *edges)), whole]
    return Counts.stacked([whole, *(whole - (later - earlier) for earlier, later in itertools.pairwise(until))])


def interval(values: np.ndarray, bout: np.ndarray, lowest: float = 0.0) -> list[float] | None:
    """The 95% interval, from a score `without_each`, or a difference of two. None where the bouts are too few."""
    if worth(bout) < FEWEST_BOUTS:
        return None
    whole, without = values[0], values[1:]
    error = np.sqrt((len(without) - 1) * np.mean(np.square(without - whole)))
    reach = stdtrit(worth(bout) - 1, 0.975) * error
    return [max(float(whole - reach), lowest), min(float(whole + reach), 1.0)]
