"""What a run's report shows of the target: scores with their intervals, or else what can be known without labels."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harda.adapter import Adapter
from harda.data.recording import Split
from harda.data.windows import WindowArray, spread_sample
from harda.evaluation import intervals, strips
from harda.evaluation.predicted import Predicted
from harda.evaluation.task import Task, scored_bouts
from harda.networks.batches import embedded
from harda.networks.network import Network
from harda.report import COLOURS, NULL_COLOUR, OTHERS_COLOUR, figures
from harda.scores import titles
from harda.training.statistics import adopt_statistics

MOST_NAMED = len(COLOURS)
_MOST_COUNTED, _MOST_DRAWN = 3000, 400
_CONFIDENCE = {"over 0.9": 0.9, "0.7 to 0.9": 0.7, "0.5 to 0.7": 0.5, "under 0.5": 0.0}


def gather(task: Task, tested: Mapping[str, Predicted], predictions: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """`predictions` are each model's for the labelled test windows, and empty where there is no score."""
    dataset, adapted, plain = task.dataset, tested["adapted"], tested["source_only"]
    model, source_only = adapted.model, plain.model
    split: Split = "test" if predictions else "train"
    if not predictions:
        train = dataset.windows(task.target, split)
        adapted, plain = Predicted(model, train), Predicted(source_only, train)
    labels = dataset.labels(task.target, "test")
    truth = labels[labels != ""] if predictions else np.array([], str)
    classes = pd.Index(dict.fromkeys([*model.classes_.astype(str), *truth]))
    # Shares are of the whole, since a few recordings may well lack a class.
    probabilities = adapted.probabilities(slice(None, None, len(adapted.windows) // _MOST_COUNTED + 1))
    shares = np.bincount(probabilities.argmax(axis=1), minlength=len(classes)) / len(probabilities)
    at_least = [np.mean(probabilities.max(axis=1) > floor) for floor in _CONFIDENCE.values()]
    # Of many classes, those that take the most room get a name and a colour, and the rest stand together.
    room = shares + np.bincount(classes.get_indexer(truth), minlength=len(classes)) / max(len(truth), 1)
    named = np.sort(np.argsort(-room, kind="stable")[:MOST_NAMED])

    def shown_as(codes: np.ndarray) -> np.ndarray:
        return np.where(codes < 0, -1, np.where(np.isin(codes, named), np.searchsorted(named, codes), len(named)))

    answers = {"truth": lambda rows: shown_as(classes.get_indexer(labels[rows]))} if predictions else {}
    answers["adapted"] = lambda rows: shown_as(adapted.probabilities(rows).argmax(axis=1))
    answers["source only"] = lambda rows: shown_as(classes.get_indexer(plain.labels(rows).astype(str)))
    panels, stretches = strips.panels(dataset, task.target, split, answers)
    groups = shown_as(np.arange(len(classes)))
    return {
        "title": f"{', '.join(task.sources)} → {task.target}",
        "legend": _legend(list(classes[named]), len(classes) - len(named), dataset.info.null_class),
        "scored": _scored(task, truth, predictions, classes, model) if predictions else None,
        "shares": np.bincount(groups, shares),
        "source_shares": np.bincount(groups[: len(model.classes_)], model.info_.shares, groups.max() + 1),
        "confidence": dict(zip(_CONFIDENCE, np.diff(at_least, prepend=0), strict=True)),
        "features": _feature_plots(task, model, source_only),
        "panels": panels,
        "stretches": stretches,
    }


def _legend(names: list[str], others: int, null_class: str | None) -> list[tuple[str, str]]:
    """Each class's name and colour. Null is pale, so that what happens between its stretches stands out."""
    colours = iter(COLOURS)
    legend = [(name, NULL_COLOUR if name == null_class else next(colours)) for name in names]
    if others:
        legend.append((f"{others} other {'classes' if others > 1 else 'class'}", OTHERS_COLOUR))
    return legend


def _scored(
    task: Task, labels: np.ndarray, predictions: Mapping[str, np.ndarray], classes: pd.Index, model: Adapter
) -> dict[str, Any]:
    truth, bout = classes.get_indexer(labels), scored_bouts(task.dataset, task.target)
    codes = {name: classes.get_indexer(each.astype(str)) for name, each in predictions.items()}
    resampled = {name: intervals.weighted_f1_without_each(truth, each, bout) for name, each in codes.items()}
    counts = {name: intervals.confusion(truth, codes[name], len(classes)) for name in ("adapted", "source_only")}
    few = len(classes) <= MOST_NAMED
    return {
        "titles": titles(model.settings_.method, given_labels=model.info_.given_labels),
        "intervals": {name: intervals.interval(values, bout) for name, values in resampled.items()},
        "confusions": {name: (each.tolist(), _f1(each)) for name, each in counts.items()} if few else None,
        "weakest": None if few else _weakest(counts["adapted"], counts["source_only"], classes),
    }


def _f1(counts: np.ndarray) -> np.ndarray:
    return 2 * np.diag(counts) / np.maximum(counts.sum(axis=0) + counts.sum(axis=1), 1)


def _weakest(adapted: np.ndarray, source_only: np.ndarray, classes: pd.Index) -> list[dict[str, Any]]:
    """In place of a matrix that is too large to read: the test's classes with the lowest F1."""
    mistakes = adapted - np.diag(np.diag(adapted))
    table = {
        "name": classes,
        "windows": adapted.sum(axis=1),
        "adapted": _f1(adapted),
        "source_only": _f1(source_only),
        "taken_for": np.where(mistakes.any(axis=1), classes[mistakes.argmax(axis=1)], ""),
    }
    return pd.DataFrame(table).query("windows > 0").nsmallest(MOST_NAMED, "adapted").to_dict("records")


def _feature_plots(task: Task, model: Adapter, source_only: Adapter) -> dict[str, str]:
    source, target = (spread_sample(each, _MOST_DRAWN) for each in (task.source.windows, task.target_windows))
    before, after = source_only.model_.networks[0], model.model_.networks[0]
    # The adapted network has the target's normalisation, and must see the source as it did in training.
    as_trained = copy.deepcopy(after)
    if model.training_.get("target"):
        as_trained.mean, as_trained.std = before.mean, before.std
    elif model is not source_only:
        adopt_statistics(as_trained, source)
    views: dict[str, Sequence[tuple[Network, WindowArray]]] = {
        "before: source only": ((before, source), (before, target)),
        "after: adapted": ((as_trained, source), (after, model.model_.turned(target))),
    }
    return {title: figures.features(*(embedded(*side) for side in sides)) for title, sides in views.items()}
