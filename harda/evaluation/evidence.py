"""What a run's report shows of the target: scores with their intervals, or else what can be known without labels."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harda.adapter import Adapter
from harda.data.windows import WindowArray, spread_sample
from harda.evaluation import intervals
from harda.evaluation.scores import METRICS, titles
from harda.evaluation.task import Task, scored_bouts
from harda.models.ensemble import embedded
from harda.models.network import Network
from harda.report import figures
from harda.training.statistics import adopt_statistics

_MOST_SHOWN, _MOST_DRAWN = 3000, 400
_CONFIDENCE = {"over 0.9": 0.9, "0.7 to 0.9": 0.7, "0.5 to 0.7": 0.5, "under 0.5": 0.0}


def gather(task: Task, model: Adapter, source_only: Adapter, predictions: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """`predictions` are each model's for the labelled test windows, and empty where there is no score."""
    dataset = task.dataset
    labels = dataset.labels(task.target, "test")
    windows = dataset.windows(task.target, "test") if predictions else task.target_windows
    shown = windows.select(np.arange(min(len(windows), _MOST_SHOWN)))
    # Shares are of the whole, since a few recordings may well lack a class.
    probabilities = model.predict_proba(windows.select(np.arange(0, len(windows), len(windows) // _MOST_SHOWN + 1)))
    guesses, confidence = probabilities.argmax(axis=1), probabilities.max(axis=1)
    classes = pd.Index(dict.fromkeys([*model.classes_.astype(str), *(labels[labels != ""] if predictions else ())]))
    strips = {"truth": classes.get_indexer(labels[: len(shown)])} if predictions else {}
    strips["adapted"] = guesses if len(guesses) == len(windows) else model.predict_proba(shown).argmax(axis=1)
    strips["source only"] = source_only.predict_proba(shown).argmax(axis=1)
    at_least = [np.mean(confidence > floor) for floor in _CONFIDENCE.values()]
    return {
        "title": f"{', '.join(task.sources)} → {task.target}",
        "classes": list(classes),
        "scored": _scored(task, labels[labels != ""], predictions, classes, model) if predictions else None,
        "shares": np.bincount(guesses, minlength=len(model.classes_)) / len(guesses),
        "confidence": dict(zip(_CONFIDENCE, np.diff(at_least, prepend=0), strict=True)),
        "features": _feature_plots(task, model, source_only),
        "shown": len(shown),
        "strips": {title: _bouts(codes) for title, codes in strips.items()},
    }


def _scored(
    task: Task, labels: np.ndarray, predictions: Mapping[str, np.ndarray], classes: pd.Index, model: Adapter
) -> dict[str, Any]:
    truth, bout = classes.get_indexer(labels), scored_bouts(task.dataset, task.target)
    codes = {name: classes.get_indexer(each.astype(str)) for name, each in predictions.items()}
    resampled = {name: intervals.weighted_f1_without_each(truth, each, bout) for name, each in codes.items()}
    confusions = {}
    for name in ("adapted", "source_only"):
        counts = intervals.confusion(truth, codes[name], len(classes))
        confusions[name] = counts.tolist(), 2 * np.diag(counts) / np.maximum(counts.sum(axis=0) + counts.sum(axis=1), 1)
    return {
        "metrics": METRICS,
        "titles": titles(model.settings_.method),
        "intervals": {name: intervals.interval(values, bout) for name, values in resampled.items()},
        "confusions": confusions,
    }


def _bouts(codes: np.ndarray) -> list[tuple[int, int, int]]:
    """The first window, the length and the class of each run of one class."""
    firsts = np.flatnonzero(np.diff(codes, prepend=-2))
    bouts = zip(firsts.tolist(), np.diff(firsts, append=len(codes)), codes[firsts], strict=True)
    return [bout for bout in bouts if bout[2] >= 0]


def _feature_plots(task: Task, model: Adapter, source_only: Adapter) -> dict[str, str]:
    source, target = (spread_sample(each, _MOST_DRAWN) for each in (task.source.windows, task.target_windows))
    before, after = source_only.model_.networks[0], model.model_.networks[0]
    # The adapted network has the target's normalisation, and must see the source as it did in training.
    as_trained = copy.deepcopy(after)
    if model.training_.get("target"):
        as_trained.mean, as_trained.spread = before.mean, before.spread
    elif model is not source_only:
        adopt_statistics(as_trained, source)
    views: dict[str, Sequence[tuple[Network, WindowArray]]] = {
        "before: source only": ((before, source), (before, target)),
        "after: adapted": ((as_trained, source), (after, model.model_.turned(target))),
    }
    return {title: figures.features(*(embedded(*side)[0] for side in sides)) for title, sides in views.items()}
