"""The labels that a user gives for a few of the target's windows, spread to the windows that are like them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from harda.adaptation.guesses import Neighbours, balanced, points_of, summing_to_one
from harda.adaptation.levels import LevelView
from harda.adaptation.strangeness import FAMILIAR, measured, one_point
from harda.data.windows import Windows
from harda.model.ensemble import Model

_IN_TIME = 2.0  # a link's weight; a label must not run on far past the end of a brief gesture
_LABEL_HOLDS, _MODEL_HOLDS = 0.9, 0.03  # how far a window keeps its own answer against its neighbours'
_SWEEPS = 80
_MOST_FAVOUR = 10.0
_ROUNDS, _AXES, _SHRINKAGE = 2, 128, 0.4
_FOLDS, _DOUBTED_BELOW = 3, 0.1  # of the likeliest class's probability


@dataclass(frozen=True)
class Spread:
    guesses: np.ndarray  # (windows, classes)
    trust: np.ndarray  # (windows,): from 0 to 1 where a label was given, and 0 elsewhere
    reach: np.ndarray  # (windows,): how much of the guess comes from given labels, and not from the model


def likeness_points(
    model: Model, windows: Windows, features: list[np.ndarray], levels: LevelView | None = None
) -> np.ndarray:
    """Where alike windows lie close, by the members' features and by a front end's measures, which count twice."""
    measures = measured(model, windows)
    points = torch.from_numpy(points_of([*features, measures, measures] if measures.size else features, levels))
    directions = torch.linalg.eigh(points.T @ points).eigenvectors[:, -_AXES:]
    return (points @ directions).numpy()


def spread_labels(
    points: np.ndarray,
    linked: np.ndarray,
    probabilities: np.ndarray,
    labels: np.ndarray,
    chances: np.ndarray,
    shares: np.ndarray,
) -> Spread:
    """`labels` are places among the classes, or -1. `probabilities` are the model's, and `shares` the source's."""
    prior, neighbours = summing_to_one(probabilities**2 + 1e-6), Neighbours(points, linked, _IN_TIME)
    trust = _trust(neighbours, prior, labels)
    # A class with no label keeps the share that the model gives it. Otherwise the labelled ones would flood it.
    seen, is_given = chances @ prior, np.isin(np.arange(len(shares)), labels)
    expected = np.where(is_given, np.sqrt(shares * np.maximum(seen, shares)), seen)
    expected /= expected.sum()
    for done in range(_ROUNDS + 1):
        answers, reach = _propagated(neighbours, prior, labels, trust)
        guesses = balanced(answers**2, chances, expected, _MOST_FAVOUR)
        guesses = summing_to_one(guesses**2)
        guesses += trust[:, None] * (np.eye(len(shares))[labels] - guesses)
        if done < _ROUNDS:
            neighbours = Neighbours(_whitened(points, guesses, chances), linked, _IN_TIME)
    return Spread(guesses, trust, reach)


def _propagated(
    neighbours: Neighbours, prior: np.ndarray, labels: np.ndarray, trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each window's answer, as a blend of its own and its neighbours'; and the part of it that labels gave."""
    from_label, from_model = _LABEL_HOLDS * trust[:, None], _MODEL_HOLDS * (1 - trust[:, None])
    own = np.hstack([from_label * np.eye(prior.shape[1])[labels] + from_model * prior, from_label])
    blend = np.hstack([prior, trust[:, None]])
    for _ in range(_SWEEPS):
        blend = own + (1 - from_label - from_model) * (neighbours.mean @ blend)
    return blend[:, :-1], blend[:, -1]


def _trust(neighbours: Neighbours, prior: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A label is doubted where the other labels, and the model, clearly point to another class."""
    rows = np.flatnonzero(labels >= 0)
    rows = rows[np.argsort(labels[rows], kind="stable")]  # so that each fold takes a part of every class
    trust, counts = np.zeros(len(labels)), np.bincount(labels[rows])
    for fold in range(_FOLDS):
        held, others = rows[fold::_FOLDS], (labels >= 0).astype(float)
        others[held] = 0
        answers, reach = (each[held] for each in _propagated(neighbours, prior, labels, others))
        support = answers[np.arange(len(held)), labels[held]] / answers.max(axis=1)
        # The model alone cannot overrule a label, which may be there to correct it. Nor has a lone one any witness.
        doubt = np.clip(1 - support / _DOUBTED_BELOW, 0, 1) * np.clip(reach / 0.3, 0, 1) * (counts[labels[held]] > 1)
        trust[held] = 1 - doubt
    return trust


def _whitened(points: np.ndarray, guesses: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The points, shrunk in the directions in which this wearer's windows vary within one class."""
    weighted = guesses * chances[:, None]
    centres = weighted.T @ points / (weighted.sum(axis=0)[:, None] + 1e-12)
    residuals = (points - guesses @ centres) * np.sqrt(chances)[:, None]
    variances, directions = np.linalg.eigh(residuals.T @ residuals)
    whitened = points @ directions / np.sqrt(variances.clip(0) + _SHRINKAGE * variances.mean() + 1e-12)
    return (whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-9)).astype(np.float32)


def drawing_chances(spread: Spread, chances: np.ndarray) -> np.ndarray:
    """For training: labelled windows and sure guesses come more often, and so do small classes."""
    guessed = chances * spread.guesses.max(axis=1) ** 2 * (1 - spread.trust)
    weights = guessed + spread.trust * max(1 / len(chances), 0.15 / max(spread.trust.sum(), 1))
    answers = spread.guesses.argmax(axis=1)
    weights = weights / np.sqrt(np.bincount(answers, weights)[answers] + 1e-12)
    return weights / weights.sum()


def some_of_each(labels: np.ndarray, most: int) -> np.ndarray:
    """Up to about `most` labelled rows, from all over. The small classes keep all of theirs."""
    own = [np.flatnonzero(labels == label) for label in np.unique(labels[labels >= 0])]
    return np.concatenate([rows[:: len(rows) * len(own) // most + 1] for rows in own])


def earlier_strangeness(model: Model, features: list[np.ndarray]) -> np.ndarray:
    if model.novelty is None:
        return np.full(len(features[0]), FAMILIAR)
    return model.novelty(torch.from_numpy(one_point(features)).to(model.novelty.middle.device)).cpu().numpy()


def class_features(model: Model, classes: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each member, the direction of each of these classes in its features: the class's centre, where it is kept."""
    centres = model.novelty.class_centres() if model.novelty else {}
    heads = [network.head.weight.detach().cpu() for network in model.networks]
    directions = torch.cat([(head - head.mean(dim=0)).relu() for head in heads], dim=1)
    for label, centre in centres.items():
        directions[label] = centre
    return tuple(each.numpy() for each in directions[classes].split([head.shape[1] for head in heads], dim=1))


def findings_on(spread: Spread, labels: np.ndarray, classes: tuple[str, ...]) -> dict[str, Any]:
    shares = np.bincount(spread.guesses.argmax(axis=1), minlength=len(classes)) / len(labels)
    doubted = int(np.count_nonzero(spread.trust[labels >= 0] < 0.5))
    return {"shares": dict(zip(classes, shares.round(3).tolist(), strict=True)), "doubted": doubted}
