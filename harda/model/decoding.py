"""The one decoding, from a model's outputs to labels, for arrays, files and streams alike."""

from dataclasses import dataclass

import numpy as np

from harda.errors import HardaError
from harda.model.ensemble import Model, Outputs
from harda.model.smoothing import Smoother

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Predictions:
    labels: np.ndarray  # (windows,)
    probabilities: np.ndarray  # (windows, classes)
    novelty: np.ndarray  # (windows,)

    @property
    def confidence(self) -> np.ndarray:
        return self.probabilities.max(axis=1)


def smoother_of(model: Model, strides: float = 1.0) -> Smoother:
    """For windows that are so many of the model's own strides apart."""
    info = model.info
    if info.transitions is None:
        raise HardaError("This model cannot smooth: its source's windows had no order in time. Train it with a stride.")
    power = info.constants.smoothing_power / float(model.sharpening or 1)
    return Smoother(np.array(info.transitions), power, info.constants.smoothing_floor, strides)


class Decoder:
    """Labels each window with its likeliest class; with `unknown`, a novel window is called "unknown"."""

    def __init__(self, model: Model, smooth: bool = False, unknown: bool = False, strides: float = 1.0) -> None:
        self.classes = np.array(model.info.classes)
        self.smoother = smoother_of(model, strides) if smooth else None
        self.unknown_above = model.info.constants.unknown_above if unknown else None

    def decode(self, outputs: Outputs, follows: np.ndarray | None = None) -> Predictions:
        """For windows that are all at hand. Smoothing needs to know which one `follows` the one before it."""
        if self.smoother is None:
            return self._labelled(outputs.probabilities, outputs.novelty)
        assert follows is not None
        return self._labelled(self.smoother.smooth(outputs.probabilities, follows), outputs.novelty)

    def decode_next(self, outputs: Outputs, belief: np.ndarray | None) -> tuple[Predictions, np.ndarray | None]:
        """For the next windows of a stream, from the past alone. `belief` is the last call's, or None after a gap."""
        if self.smoother is None:
            return self._labelled(outputs.probabilities, outputs.novelty), None
        beliefs = np.empty(outputs.probabilities.shape)
        for row, probabilities in enumerate(outputs.probabilities):
            beliefs[row] = belief = self.smoother.step(belief, probabilities)
        return self._labelled(beliefs, outputs.novelty), belief

    def _labelled(self, probabilities: np.ndarray, novelty: np.ndarray) -> Predictions:
        labels = self.classes[probabilities.argmax(axis=1)]
        if self.unknown_above is not None:
            labels = labels if labels.dtype.kind == "U" else labels.astype(object)
            labels = np.where(novelty > self.unknown_above, UNKNOWN, labels)
        return Predictions(labels, probabilities, novelty)
