"""Numbering the labels of a recording or a domain."""

from dataclasses import replace

import numpy as np
import pandas as pd

from harda.data.reading.options import MOST_CLASSES
from harda.data.recording import UNLABELLED, Recording, class_key, plain_name
from harda.errors import HardaError


class Classes:
    """Numbers labels as they come. Those that differ only in case or spacing are one class, spelled as it first was."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self.names: tuple[str, ...] = ()

    def code(self, label: object, origin: object) -> int:
        key = class_key(label)
        if key in ("", "-1", "nan"):
            return UNLABELLED
        if key not in self._codes:
            if len(self.names) == MOST_CLASSES:
                raise HardaError(
                    f"{origin} has over the limit of {MOST_CLASSES:,} different labels, such as {plain_name(label)!r}. "
                    "Give each activity one name, or choose another --label-column or --labels."
                )
            self._codes[key] = len(self.names)
            self.names += (plain_name(label),)
        return self._codes[key]

    def encode(self, column: pd.Series, origin: object) -> np.ndarray:
        rows, labels = pd.factorize(column)
        return np.array([*(self.code(label, origin) for label in labels), UNLABELLED], np.int16)[rows]


def renamed(recording: Recording, names: dict[str, str]) -> Recording:
    """With other names for some of its classes. Those that get one name become one class, and "" is no label."""
    if recording.labels is None:
        return recording
    classes, new = Classes(), {class_key(old): name for old, name in names.items()}
    codes = [classes.code(new.get(class_key(name), name), recording.name) for name in recording.classes]
    return replace(recording, labels=np.array([*codes, UNLABELLED], np.int16)[recording.labels], classes=classes.names)
