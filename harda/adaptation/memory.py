"""The windows that an adapting stream keeps: a class-balanced memory, as in NOTE (Gong et al. 2022)."""

from typing import NamedTuple

import numpy as np

from harda.adaptation.schedule import Schedule
from harda.data.windows import Windows
from harda.model.ensemble import Embedding, Model
from harda.training.domains import Target


class Memory(NamedTuple):
    """Some of a wearer's windows in order of time, with what the members made of them."""

    windows: np.ndarray  # (windows, channels, time), turned as the members got them
    points: np.ndarray  # (windows, features)
    probabilities: np.ndarray  # (windows, classes)
    numbers: np.ndarray  # (windows,): rising, by 1 where a window follows the one before it in time
    middles: np.ndarray  # (windows,), in seconds
    labels: np.ndarray  # (windows,): the given ones, as places among the classes, or -1

    @classmethod
    def joined(cls, parts: list["Memory"]) -> "Memory":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def select(self, rows: np.ndarray | slice) -> "Memory":
        return Memory(*(each[rows] for each in self))

    def as_target(self, model: Model) -> Target:
        """For a model with no turn of its own."""
        ends = np.cumsum([network.head.in_features for network in model.networks])
        embedding = Embedding(np.split(self.points, ends[:-1], axis=1), self.probabilities)
        follows, labels = np.diff(self.numbers, prepend=-2) == 1, self.labels if self.labels.max() >= 0 else None
        return Target(Windows.of(self.windows), follows, labels=labels).with_embedding(model, embedding)

    def turned(self, turn: np.ndarray, model: Model, first: int = 0) -> "Memory":
        """With the windows from row `first` on turned, and encoded again by this model, which has no turn."""
        windows = turn @ self.windows[first:]
        embedding = model.embed(windows)
        changed = self.select(slice(first, None))._replace(
            windows=windows, points=embedding.points, probabilities=embedding.probabilities
        )
        return Memory.joined([self.select(slice(first)), changed])

    def thinned(self, pseudo_labels: np.ndarray, schedule: Schedule) -> "Memory":
        """Without the oldest windows of the commonest classes, so that hours of one activity push out no other."""
        kept, is_given = np.arange(len(self.labels)) >= len(self.labels) - schedule.latest, self.labels >= 0
        for chosen, classes in ((is_given, self.labels), (~is_given, pseudo_labels)):
            rows = np.flatnonzero(chosen & ~kept)[::-1]
            ranks = np.cumsum(classes[rows, None] == np.unique(classes), axis=0)  # 1 for the newest of its class
            own = ranks[np.arange(len(rows)), np.searchsorted(np.unique(classes), classes[rows])]
            kept[rows[np.argsort(own, kind="stable")[: schedule.most_kept]]] = True
        return self.select(kept)
