"""What each part of the default recipe for worn sensors adds, on the pairs that it was developed on. One seed.

python benchmarks/recipe_parts.py HAR.h5 WISDM.h5 HAPT.h5 MOTIONSENSE.h5 WATCH.h5

WATCH.h5 is `harda prepare watch`, by subject. None of these pairs is in a benchmark's preset.
"""

import sys
from collections.abc import Iterator
from unittest import mock

import h5py
import numpy as np
import pandas as pd

from harda import Adapter, Dataset
from harda.configs.schema import Settings
from harda.data.recording import Split
from harda.evaluation.scores import score
from harda.models.ensemble import Model
from harda.training import combine
from harda.training.domains import Source

PAIRS = {
    "HAR": "5>9 8>16 11>7 23>12 27>2 16>20",
    "WISDM": "4>6 11>35 18>5 19>12 26>17 32>28",
    "HAPT": "11>6 13>9 16>2 23>7",
    "MotionSense": "2>3 4>5 6>7",
    "other arm": "1>2 3>4 5>6",
    "mostly Null": "1,2>5,6 5,7>1,2",
}
GESTURES = ("ABD", "FEL", "TRAP")
Side = tuple[np.ndarray, np.ndarray]


def side(dataset: Dataset, name: str, subjects: str, part: str) -> Side:
    """The windows and labels of the "source", the "target" or the "test"."""
    domains = [f"subject{number}" for number in subjects.split(",")]
    split: Split = "test" if part == "test" else "train"
    x, y = np.asarray(dataset.windows(domains, split)), dataset.labels(domains, split)
    kept = np.ones(len(y), bool)
    if name == "other arm":
        with h5py.File(dataset.path) as file:
            recordings = file["stretches/name"].asstr()[:][dataset.index(domains, split)["stretch"]]
        kept = np.array([("left" in recording) == (part == "source") for recording in recordings])
    if name == "mostly Null":  # four exercises become Null, and the other three are thinned to a quarter
        y = np.where(np.isin(y, GESTURES), y, "Null")
        kept = (y == "Null") | (np.arange(len(y)) % 12 < 3)
    return x[kept], y[kept]


def variants(dataset: Dataset, source: Side, target: np.ndarray, test: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    def fit(**settings: str) -> Adapter:
        return Adapter.from_settings(Settings.model_validate(settings), dataset.info.spec).fit(*source, X_target=target)

    yield "source-only", fit(method="source-only", recipe="paper").predict_proba(test)
    with mock.patch.object(combine, "MOST_KEPT", 6):  # keep every member, to weigh them again below
        model = fit()
    names = [each["name"] for each in model.training_["members"]]
    numbers = [number for number, each in enumerate(model.training_["members"], 1) if not each["fault"]]
    votes, answers = (
        np.stack([Model([each]).probabilities(x) for each in model.model_.networks]) for x in (target, test)
    )

    def weighed(usable: np.ndarray) -> np.ndarray:
        return np.tensordot(combine.weights(votes, usable), answers, 1)

    whole = weighed(np.ones(len(numbers), bool))
    yield "default", whole
    yield "equal weights", answers.mean(axis=0)
    if any("turned" in remark for remark in model.training_["remarks"]):
        with mock.patch.object(Source, "turned_to", lambda self, *_: (self, [])):
            whole = fit().predict_proba(test)
    yield "axes not turned", whole
    yield "the first member alone", answers[0]
    for number, name in enumerate(names, 1):
        yield f"without {number}, {name}", weighed(np.array(numbers) != number)


def main(*paths: str) -> None:
    rows = []
    for (name, pairs), path in zip(PAIRS.items(), [*paths, paths[-1]], strict=True):
        dataset = Dataset(path)
        for ours, theirs in (pair.split(">") for pair in pairs.split()):
            source, (test, truth) = side(dataset, name, ours, "source"), side(dataset, name, theirs, "test")
            for variant, probabilities in variants(dataset, source, side(dataset, name, theirs, "target")[0], test):
                scores = score(truth, np.unique(source[1])[probabilities.argmax(axis=1)])
                rows.append((variant, name, scores["macro_f1"]))
                rows += [(variant, "the same, weighted F1", scores["weighted_f1"])] * (name == "mostly Null")
    print(pd.DataFrame(rows).pivot_table(2, 0, 1, sort=False).round(3).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
