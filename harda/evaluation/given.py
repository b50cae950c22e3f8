"""Which of a target's labels `--target-labels` hands to training, and the baseline that has nothing else."""

import copy

import numpy as np
import pandas as pd

from harda.adapter import Adapter
from harda.configs.schema import LabelCount
from harda.data.recording import class_key
from harda.data.windows import WindowArray, Windows
from harda.errors import HardaError


def first_of_each(labels: np.ndarray, count: LabelCount, whose: object) -> np.ndarray:
    """The labels of train windows, with "" in place of all but the first `count` of each class."""
    if not (labels != "").any():
        raise HardaError(
            f"--target-labels hands over the labels of train windows, and {whose} has none. "
            "Label some (`harda suggest` says which), or leave that option out."
        )
    if count == "all":
        return labels
    names = pd.Series(labels)
    places = names.groupby(names.map({name: class_key(name) for name in names.unique()})).cumcount()
    return np.where(places < count, labels, "")


def labels_alone(like: Adapter, windows: WindowArray, given: np.ndarray) -> dict[str, Adapter]:
    """A new model with the settings of `like`, from the labelled windows only. A single class trains none."""
    rows = np.flatnonzero(given != "")
    if len(set(given[rows].tolist())) < 2:
        return {}
    return {
        "labels_only": copy.copy(like)
        .set_params(events=None, false_alarms=None)
        .fit(Windows.of(windows).select(rows), given[rows])
    }
