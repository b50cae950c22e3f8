"""How well a model will do on a new person, estimated by holding its sources out in turn."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from harda.adapter import Adapter
from harda.data.store import Dataset
from harda.evaluation.rehearsal import rehearse, summed_up
from harda.evaluation.task import labelled
from harda.evaluation.wearers import wearer_of
from harda.scores import METRICS, score


def estimate(
    dataset: Dataset, sources: Sequence[str], folds: int, fit: Callable[[int, tuple[str, ...]], Adapter]
) -> dict[str, Any]:
    """`fit` trains a fold's model on these sources. The number of folds is fixed, so time grows only as the data."""
    folds, own, majority = min(folds, len(sources)), {}, []
    rehearsed = {}
    for fold in range(folds):
        held = sources[fold::folds]
        model = fit(fold, tuple(name for name in sources if name not in held))
        commonest = model.classes_[np.argmax(model.info_.shares)]
        for name in held:
            test = labelled(dataset, (name,), "test")
            if not len(test.labels):  # this model has seen none of its train windows either
                test = labelled(dataset, (name,), "train")
            own[name] = score(test.labels, model.predict(test.windows), dataset.info.null_class)
            majority.append(score(test.labels, np.full(len(test.labels), commonest), dataset.info.null_class))
            if wearer := wearer_of(dataset, name):
                rehearsed[name] = rehearse(model, wearer)
    rehearsed = {name: rehearsed[name] for name in sources if name in rehearsed}
    return {
        "folds": folds,
        "mean": _mean(list(own.values())),
        "majority": _mean(majority),
        "domains": {name: own[name] for name in sources},
        **({"rehearsal": summed_up(rehearsed)} if rehearsed else {}),
    }


def _mean(scores: list[dict[str, float]]) -> dict[str, float]:
    return {metric: float(np.mean([each[metric] for each in scores])) for metric in METRICS}
