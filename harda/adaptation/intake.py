"""A survey of the target by the model so far, and what may therefore be taken from it.

Statistics, adversaries and virtual labels all assume that the target holds the source's mix of activities. A real
recording is mostly rest, or lacks half of them. So its windows are drawn to even out what is there, and training on it
is allowed only where most activities are found.
"""

import copy
import math

import numpy as np
import torch

from harda.adaptation import given, remarks
from harda.adaptation.guesses import Neighbours, best_guesses, points_of
from harda.adaptation.levels import LevelView
from harda.adaptation.step import Context, Outcome, Step
from harda.adaptation.strangeness import FAMILIAR, measured, strangeness_of
from harda.adaptation.suggestions import most_telling
from harda.adaptation.thinning import even_chances
from harda.adaptation.turning import confirmed_turn
from harda.data.windows import find_stride
from harda.model.ensemble import Model
from harda.training.domains import Target
from harda.training.statistics import drawn_by, shift_statistics

_MOST_WINDOWS, _RUN = 8192, 16  # a longer target is sampled in runs of neighbours
_FEWEST_WINDOWS = 30
_ENOUGH = 0.4  # of its expected share: a class that has this much counts as wholly found
_TRACE = 0.25  # of that: with less, a class that has no label counts as lacking
# Shares of the classes that are found. Training begins a little above two in three, and counts fully from the second.
_DOUBTFUL, _COMPLETE = 0.71, 0.93
_LEAST_TRUST = 0.1  # less is not worth the time
_SHARE_WARY, _SHARE_PARTIAL, _SHARE_COMPLETE = 0.1, 0.25, 0.5  # of the way to the target's statistics


class Subsample(Step):
    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        return Outcome(model, target.select(_rows(target)))


class SampleWeights(Step):
    by_channels: bool = False

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        levels, embedding = LevelView(model.turned(target.windows)), target.embedding(model)
        places = levels.standardised[:, 0].numpy() if self.by_channels else None
        weights = even_chances(embedding.features, embedding.probabilities, _expected(model), places)
        if self.by_channels:
            levels.centre_on(drawn_by(weights, len(weights)))
        evenness = round(float(1 / np.square(weights).sum() / len(weights)), 3)
        return Outcome(model, target.replace(weights=weights, statistics=levels), {"evenness": evenness, "turned": []})


class AlignAxes(SampleWeights):
    needs = frozenset({"source"})

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        assert context.source
        if len(target.windows) < _FEWEST_WINDOWS:
            return Outcome(model, target)
        turn, turned = confirmed_turn(model, context.source, target.windows, _weights(target))
        if turn is None:
            return Outcome(model, target)
        again = super().__call__(model.replace(turn=torch.from_numpy(turn)), target, context)
        remark = f"The target's axes are turned to {', '.join(turned)}, to match the source."
        return Outcome(again.model, again.target, again.findings | {"turned": turned}, [remark])


class Coverage(Step):
    gate: bool = True

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        weights, expected, classes = _weights(target), _expected(model), model.info.class_names
        is_enough = len(weights) >= _FEWEST_WINDOWS
        wary = _moved(model, target, weights, _SHARE_WARY).embed(target.windows).probabilities
        probe = _moved(model, target, weights, _SHARE_COMPLETE).embed(target.windows)
        neighbours = Neighbours(points_of(probe.features), target.follows)
        answers, bolder = (
            neighbours.spread(each).argmax(axis=1) for each in (wary, probe.member_probabilities.mean(axis=0))
        )
        surely, perhaps = (_found(each, weights, expected) for each in (answers, bolder))
        found = (surely + perhaps) / 2

        trust = float(np.clip((found.mean() - _DOUBTFUL) / (_COMPLETE - _DOUBTFUL), 0, 1)) if self.gate else 1.0
        complete = trust >= _LEAST_TRUST and is_enough
        trust, share = trust if complete else 0.0, _partial_share(surely) if is_enough else 0.0
        share += trust * (_SHARE_COMPLETE - share)
        counts = np.bincount(answers, minlength=len(expected))
        findings = {
            "shares": dict(zip(classes, (counts / counts.sum()).round(3).tolist(), strict=True)),
            "absent": [
                name for name, each, count in zip(classes, found, counts, strict=True) if _absent(each, count, counts)
            ],
            "found": round(float(found.mean()), 3),
            "evenness": round(float(1 / np.square(weights).sum() / len(weights)), 3),
            "statistics_share": round(share, 3),
            "trained_on": complete,
            "training_share": round(trust, 3),
        }
        said = remarks.on_survey(findings) if is_enough else remarks.on_too_few(len(weights))
        target = target.replace(weights=weights, statistics_share=share, training_share=trust, probe=probe)
        return Outcome(model, target, findings, said)


class NoveltyScores(Step):
    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        probe = target.probe or target.embedding(model)
        scores = strangeness_of(
            probe.features,
            measured(model, target.windows),
            probe.member_probabilities.mean(axis=0),
            _weights(target),
            Neighbours(points_of(probe.features), target.follows),
            model.novelty,
            np.array(model.info.shares),
        )
        return Outcome(model, target.replace(novelty_scores=scores))


class LabelPropagation(Step):
    by_channels: bool = False
    propagate: bool = True

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        if not target.training_share:
            return Outcome(model, target)
        seen = target.probe or target.embedding(model)
        levels = target.statistics or LevelView(model.turned(target.windows))
        labels = seen.probabilities**3 / (seen.probabilities**3).sum(axis=1, keepdims=True)
        if self.propagate:
            labels = best_guesses(
                seen.features,
                seen.member_probabilities,
                levels,
                target.follows,
                _weights(target),
                _expected(model),
                self.by_channels,
            )
        return Outcome(model, target.replace(pseudo_labels=labels, probe=None, statistics=levels))


class GivenLabels(Step):
    needs = frozenset({"labels"})

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        assert target.labels is not None
        seen, labels, shares = target.embedding(model), target.labels, np.array(model.info.shares)
        chances = even_chances(seen.features, seen.probabilities, _expected(model))
        levels = LevelView(model.turned(target.windows))
        points = given.likeness_points(model, target.windows, seen.features, levels)
        spread = given.spread_labels(points, target.follows, seen.probabilities, labels, chances, shares)
        found = _found(spread.guesses.argmax(axis=1), chances, _expected(model))
        # With no source at hand, a backbone that trains would forget the activities that the target lacks.
        lacking = np.setdiff1d(np.flatnonzero(found < _TRACE), labels)
        complete = not len(lacking) and len(labels) >= _FEWEST_WINDOWS
        findings = given.findings_on(spread, labels, model.info.class_names) | {"trained_on": complete}
        before = given.earlier_strangeness(model, seen.features)
        target = target.replace(
            weights=given.drawing_chances(spread, chances),
            pseudo_labels=spread.guesses,
            statistics_share=0.0,
            training_share=float(complete),
            novelty_scores=before + (FAMILIAR - before) * np.clip(2 * spread.reach, 0, 1),
            spared=given.class_features(model, lacking),
            statistics=levels if complete else None,
        )
        return Outcome(model, target, findings, remarks.on_given_labels(findings))


class FitChannelClassifier(Step):
    needs = frozenset({"pseudo_labels"})
    ensemble_weight: float = 0.4

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        if not target.statistics:
            return Outcome(model, target)
        weight = self.ensemble_weight * target.training_share
        fitted = target.statistics.vote(target.pseudo_labels, _weights(target), weight)
        return Outcome(model.replace(channel_classifier=fitted), target)


def suggestions(model: Model, target: Target, count: int) -> np.ndarray:
    """The rows of the target's windows that are most worth a label, the best first."""
    target = Target.of(target.windows, target.stride or find_stride(target.windows))
    target = target.select(rows := _rows(target))
    seen, samples = target.embedding(model), model.info.spec.samples
    chances = even_chances(seen.features, model.unsharpened(target.windows, seen), _expected(model))
    moved = _moved(model, target, chances, _SHARE_PARTIAL)
    seen = moved.embed(target.windows)
    overlap = math.ceil(samples / (target.stride or samples)) - 1
    points = given.likeness_points(moved, target.windows, seen.features)
    return rows[most_telling(points, target.follows, moved.unsharpened(target.windows, seen), chances, count, overlap)]


def _weights(target: Target) -> np.ndarray:
    return np.full(len(target.windows), 1 / len(target.windows)) if target.weights is None else target.weights


def _expected(model: Model) -> np.ndarray:
    """The classes' shares: between the source's and equal ones."""
    return np.sqrt(model.info.shares) / np.sqrt(model.info.shares).sum()


def _moved(model: Model, target: Target, chances: np.ndarray, share: float) -> Model:
    networks = copy.deepcopy(model.networks)
    for network in networks:
        shift_statistics(network, model.turned(target.windows), chances, share)
    return model.replace(networks=networks)


def _found(answers: np.ndarray, chances: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """For each class, from 0 to 1, how far the target seems to hold it."""
    return np.minimum(np.bincount(answers, chances, len(expected)) / (_ENOUGH * expected), 1)


def _absent(found: float, count: int, counts: np.ndarray) -> bool:
    return found < 0.5 and count < 0.1 * np.median(counts[counts > 0]) + 1


def _rows(target: Target) -> np.ndarray:
    """So many rows from all over, and labelled ones."""
    rows = np.arange(len(target.windows))
    if len(rows) > _MOST_WINDOWS:
        firsts = np.linspace(0, len(rows) - _RUN, _MOST_WINDOWS // _RUN).astype(int)
        rows = (firsts[:, None] + np.arange(_RUN)).ravel()
        if target.labels is not None:
            rows = np.union1d(rows, given.some_of_each(target.labels, _MOST_WINDOWS // 2))
    return rows


def _partial_share(found: np.ndarray) -> float:
    """The statistics of an activity or two would tell the model that they are the average one, so they give nothing."""
    return _SHARE_PARTIAL * float(np.clip(min((found.sum() - 2) / 0.8, found.mean() / 0.4), 0, 1))
