"""Scores of windows, from 0 to 1, and the names of all scores."""

from collections.abc import Iterable, Mapping
from math import isclose

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

METRICS = {
    "weighted_f1": "weighted F1",
    "macro_f1": "macro F1",
    "accuracy": "accuracy",
    "f1_without_null": "F1 without Null",
}
EVENT_METRICS = {
    "event_f1": "event F1",
    "share_found": "found",
    "false_alarms_per_hour": "false alarms an hour",
    "delay_seconds": "delay",
    "time_f1": "F1 by time",
}
TITLES = METRICS | EVENT_METRICS


def shown_metrics(rows: Iterable[Mapping[str, float]]) -> dict[str, str]:
    """The metrics for a table of these scores. Where the test has no Null, F1 without it repeats weighted F1."""
    has_null = not all(isclose(row["f1_without_null"], row["weighted_f1"]) for row in rows)
    return {metric: title for metric, title in METRICS.items() if has_null or metric != "f1_without_null"}


def titles(method: str, baseline: str | None = None, given_labels: int = 0) -> dict[str, str]:
    """What each model of a run is called in a table. `baseline` says what it is, if not the run's own settings."""
    remark = f" ({baseline})" if baseline else ""
    own = "this model" if method == "source-only" else f"adapted ({method})"
    return {
        "adapted": f"{own}, with {given_labels} given labels" if given_labels else own,
        "no_labels": "the same with no given labels",
        "labels_only": "the given labels alone",
        "adapted_smoothed": f"{own.partition(' (')[0]}, smoothed",
        "merged_labels": f"{own.partition(' (')[0]}, merged labels only",
        "uncalibrated": "before calibration",
        "teacher": "its teacher",
        "source_only": f"source only{remark}",
        "target_stats": f"target statistics{remark}",
        "majority": "majority class",
    }


def score(truth: np.ndarray, predicted: np.ndarray, null_class: str | None = None) -> dict[str, float]:
    """F1 without Null is the weighted F1 of the other classes, over all windows: a false alarm still counts."""
    truth, predicted = truth.astype(str), predicted.astype(str)
    others = [name for name in np.unique(truth) if name != null_class]
    scores = {
        "weighted_f1": f1_score(truth, predicted, average="weighted", zero_division=0),
        "macro_f1": f1_score(truth, predicted, average="macro", zero_division=0),
        "accuracy": accuracy_score(truth, predicted),
        "f1_without_null": others and f1_score(truth, predicted, labels=others, average="weighted", zero_division=0),
    }
    return {name: float(value or 0) for name, value in scores.items()}
