"""Summing up a model's classes and its target as landmarks, from which it judges novelty."""

import warnings

import numpy as np
import torch
from sklearn.cluster import KMeans

from harda.adaptation.guesses import Neighbours, points_of
from harda.adaptation.step import Context, Outcome, Step
from harda.adaptation.strangeness import (
    FAMILIAR,
    FEWEST_IN_A_GROUP,
    Centres,
    centres_in,
    centres_of,
    measured,
    one_point,
    strangeness_of,
)
from harda.data.windows import Windows
from harda.model.ensemble import Model
from harda.model.novelty import NoveltyPrototypes
from harda.training.domains import Source, Target
from harda.training.statistics import drawn_by

_USUAL_GROUP, _MOST_GROUPS = 8, 128
_MOST_A_CLASS, _MOST_OF_THE_TARGET = 48, 1024  # windows that are looked at
_AXES = 40
# What is far, against the distance within which most windows have a landmark. A new person is further off anyway.
_MOST, _FAR, _FAR_FOR_ANYONE = 0.9, 2.5, 5.0
_LEAST_FAR = 0.35  # of the distance between classes: one sitting's windows are far more alike than the next day's


class ClassPrototypes(Step):
    needs = frozenset({"source"})

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        assert context.source
        return Outcome(model.replace(novelty=source_landmarks(model, context.source)), target)


class Novelty(Step):
    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        if not was_used(model, target, context):
            return Outcome(model, target)
        return Outcome(model.replace(novelty=target_landmarks(model, target, model.novelty)), target)


def was_used(model: Model, target: Target, context: Context) -> bool:
    is_turned = context.source is not None and model.turn is not None
    return target.statistics_share > 0 or is_turned or target.pseudo_labels is not None


def source_landmarks(model: Model, source: Source) -> NoveltyPrototypes | None:
    """One for each class; None where no class has enough windows."""
    own = [np.flatnonzero(source.labels == label) for label in np.unique(source.labels)]
    rows = np.sort(np.concatenate([each[np.unique(_evenly(len(each), _MOST_A_CLASS))] for each in own]))
    windows = Windows.of(source.windows).select(rows)
    model = model.replace(turn=None)
    points = model.embed(windows).points
    centres, by_measures = (centres_of(each, source.labels[rows]) for each in (points, measured(model, windows)))
    return _landmarks(centres, by_measures, [], [], points, _FAR_FOR_ANYONE) if centres else None


def target_landmarks(model: Model, target: Target, earlier: NoveltyPrototypes | None) -> NoveltyPrototypes | None:
    """The classes of the `earlier` landmarks, and groups of the target's windows as the model now sees them."""
    count = len(target.windows)
    rows = np.unique(_evenly(count, _MOST_OF_THE_TARGET))
    if target.weights is not None and count > _MOST_OF_THE_TARGET:
        rows = np.unique(drawn_by(target.weights, _MOST_OF_THE_TARGET))
    if len(rows) < 2 * FEWEST_IN_A_GROUP:
        return earlier
    windows = Windows.of(target.windows).select(rows)
    seen = model.embed(windows)
    features, probabilities = seen.features, model.unsharpened(windows, seen)
    points, measures = one_point(features), measured(model, windows)
    if target.novelty_scores is None:  # there was no survey
        neighbours, chances = (
            Neighbours(points_of(features), np.zeros(len(rows), bool)),
            np.full(len(rows), 1 / len(rows)),
        )
        strangeness = strangeness_of(
            features, measures, probabilities, chances, neighbours, earlier, np.array(model.info.shares)
        )
    else:
        strangeness = target.novelty_scores[rows]
    answers = np.where(strangeness < 0, probabilities.argmax(axis=1), -1)
    centres, by_measures = centres_of(points, answers), centres_of(measures, answers)
    if earlier is not None:
        kept, kept_by_measures = centres_in(earlier)
        centres, by_measures = centres | kept, by_measures | kept_by_measures
    groups = _groups(points)
    means, values = [points[group].mean(axis=0) for group in groups], [strangeness[group].mean() for group in groups]
    return _landmarks(centres, by_measures, means, values, points, _FAR)


def _landmarks(
    centres: Centres,
    by_measures: Centres,
    means: list[np.ndarray],
    strangeness: list[float],
    points: np.ndarray,
    times: float,
) -> NoveltyPrototypes:
    table = torch.from_numpy(np.array([*centres.values(), *means], np.float32))
    middle = table.mean(dim=0)
    axes = torch.linalg.svd(table - middle, full_matrices=False).Vh[:_AXES].T
    landmarks = NoveltyPrototypes(
        middle=middle,
        axes=axes,
        centres=(table - middle) @ axes,
        temperature=torch.tensor(0.15),
        least_distance=torch.tensor(0.01),
        scores=table.new_tensor([FAMILIAR] * len(centres) + strangeness),
        classes=torch.tensor(list(centres), dtype=torch.int64),
        measures=torch.from_numpy(np.array([by_measures[label] for label in centres], np.float32)),
        far=torch.ones(()),
    )
    landmarks.far = times * landmarks.distances(torch.from_numpy(points)).amin(dim=1).quantile(_MOST)
    if len(centres) > 1:
        between = torch.pdist(table[: len(centres)]).square().median()
        landmarks.far = landmarks.far.clamp_min(_LEAST_FAR * between)
    return landmarks


def _evenly(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, most).round().astype(int)


def _groups(points: np.ndarray) -> list[np.ndarray]:
    """The rows of each cluster. One that is too small is left out."""
    count = min(len(points) // _USUAL_GROUP, _MOST_GROUPS)
    with warnings.catch_warnings(action="ignore"):  # that windows are copies of each other, which is no fault here
        cluster = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0).fit_predict(points)
    groups = [np.flatnonzero(cluster == each) for each in range(count)]
    return [group for group in groups if len(group) >= FEWEST_IN_A_GROUP]
