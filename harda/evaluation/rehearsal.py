"""Rehearsing calibration on the people whom `train` holds out, before the model is shipped."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix

from harda.adapter import Adapter
from harda.errors import HardaWarning
from harda.evaluation.wearers import Wearer, calibrated, macro_f1

Rehearsed = dict[str, np.ndarray]  # for a wearer's late windows: the truth, and each model's predictions
_ROWS = {"calibrated": "calibrate", "three_labels": "three"}
_MODELS = ("shipped", *_ROWS)


def rehearse(shipped: Adapter, wearer: Wearer) -> Rehearsed:
    """`shipped` has not seen the wearer."""
    models = {"shipped": shipped} | {name: calibrated(shipped, wearer, row) for name, row in _ROWS.items()}
    with warnings.catch_warnings(action="ignore", category=HardaWarning):
        return {"truth": wearer.late_labels} | {
            name: each.predict(wearer.late).astype(str) for name, each in models.items()
        }


def summed_up(people: Mapping[str, Rehearsed]) -> dict[str, Any]:
    """For metrics.json: by model, each person's macro F1 and their mean, the worst person, recall and confusion."""
    scores = {name: {model: macro_f1(own["truth"], own[model]) for model in _MODELS} for name, own in people.items()}
    pooled = {key: np.concatenate([own[key] for own in people.values()]) for key in ("truth", *_MODELS)}
    classes = np.unique(np.concatenate(list(pooled.values())))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that there may be only one class
        counts = {model: confusion_matrix(pooled["truth"], pooled[model], labels=classes) for model in _MODELS}

    def worst(model: str) -> dict[str, Any]:
        change, name = min((own[model] - own["shipped"], name) for name, own in scores.items())
        return {"person": name, "change": change}

    def recall(table: np.ndarray) -> dict[str, float]:
        return {
            name: row[at] / row.sum() for at, (name, row) in enumerate(zip(classes, table, strict=True)) if row.any()
        }

    return {
        "people": scores,
        "mean": {model: float(np.mean([own[model] for own in scores.values()])) for model in _MODELS},
        "worst": {model: worst(model) for model in _ROWS},
        "classes": classes.tolist(),
        "recall": {model: recall(table) for model, table in counts.items()},
        "confusion": {model: table.tolist() for model, table in counts.items()},
    }
