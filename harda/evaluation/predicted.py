"""A model's predictions for a split's windows, which a run's scores, events and report all draw on."""

import numpy as np

from harda.adapter import Adapter
from harda.data.windows import Windows, follows
from harda.model.decoding import smoother_of


class Predicted:
    """Each window goes through the model once, when it is first asked for."""

    def __init__(self, model: Adapter, windows: Windows) -> None:
        self.model, self.windows = model, windows
        self._probabilities = np.empty((len(windows), len(model.classes_)), np.float32)
        self._is_known = np.zeros(len(windows), bool)

    def probabilities(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        if len(new := np.arange(len(self.windows))[rows][~self._is_known[rows]]):
            self._probabilities[new], self._is_known[new] = self.model.predict_proba(self.windows.select(new)), True
        return self._probabilities[rows]

    def labels(self, rows: np.ndarray) -> np.ndarray:
        return self.model.classes_[self.probabilities(rows).argmax(axis=1)]

    def smoothed_labels(self, rows: np.ndarray) -> np.ndarray:
        """All the windows take part, as they would in use."""
        in_time = follows(self.windows, self.model.spec_.stride, in_order=True)
        smoothed = smoother_of(self.model.model_).smooth(self.probabilities(), in_time)
        return self.model.classes_[smoothed[rows].argmax(axis=1)]
