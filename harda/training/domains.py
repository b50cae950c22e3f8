"""What training is given. A target has labels only where the user has handed them over by name."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from harda.data.windows import WindowArray, Windows, WindowSpec, find_stride, follows
from harda.model.ensemble import Embedding, Model
from harda.networks.network import Backbone

_MOST_VALUES_KEPT = 2**25


@dataclass(frozen=True)
class Source:
    windows: WindowArray
    labels: np.ndarray  # (windows,): places among the model's classes
    domains: np.ndarray  # (windows,): from 0, which of several sources a window is from


@dataclass(frozen=True)
class Target:
    """The new domain's windows, and what the steps so far have found out about them."""

    windows: Windows  # as they were recorded
    follows: np.ndarray  # (windows,): whether each comes one stride after the one before it
    stride: int | None = None  # in samples
    labels: np.ndarray | None = None  # (windows,): places among the model's classes, or -1
    weights: np.ndarray | None = None  # (windows,): sample weights, which sum to 1
    pseudo_labels: np.ndarray | None = None  # (windows, classes)
    coverage: float = 1.0  # from 0 to 1: how surely it holds all the classes, and so how much may be taken from it
    novelty_scores: np.ndarray | None = None  # (windows,): above 0 where one seems to be of no class
    _embeddings: list[tuple[Windows, Model, Embedding]] = field(default_factory=list, repr=False)
    _inputs: list[tuple[Windows, Model, list[np.ndarray]]] = field(default_factory=list, repr=False)  # the latest

    @classmethod
    def of(cls, windows: WindowArray, stride: int | None, labels: np.ndarray | None = None) -> Self:
        """With no `stride`, the samples that neighbouring windows share may still show one."""
        stride = stride or find_stride(windows)
        return cls(Windows.of(windows), follows(windows, stride), stride, labels)

    @property
    def sample_weights(self) -> np.ndarray:
        """The `weights`, or equal ones if no step has set any."""
        return np.full(len(self.windows), 1 / len(self.windows)) if self.weights is None else self.weights

    def replace(self, **changes: Any) -> Self:
        return replace(self, **changes)

    def select(self, rows: np.ndarray) -> Self:
        """Only these rows, which are in rising order."""
        arrays = {name: x[rows] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        arrays["follows"] &= np.diff(rows, prepend=-2) == 1
        if self.weights is not None:
            arrays["weights"] /= arrays["weights"].sum()
        return self.replace(windows=self.windows.select(rows), **arrays)

    def with_embedding(self, model: Model, embedding: Embedding) -> Self:
        """For windows that this model's members have seen already."""
        return self.replace(_embeddings=[(self.windows, model, embedding)])

    def embedding(self, model: Model) -> Embedding:
        """What this model's members make of the windows. It is computed once, however many steps ask for it."""
        for windows, known, embedding in self._embeddings:
            if windows is self.windows and known.networks == model.networks and known.turn is model.turn:
                return embedding
        self._embeddings.append((self.windows, model, model.embed(self.windows, self.inputs(model))))
        return self._embeddings[-1][-1]

    def inputs(self, model: Model) -> list[np.ndarray]:
        """What each member's front end gives, which adaptation never changes; nothing if that is too much to keep."""
        keys = model.frontend_keys()
        sizes = {key: math.prod(network.input_shape) for key, network in zip(keys, model.networks, strict=True)}
        if len(self.windows) * sum(sizes.values()) > _MOST_VALUES_KEPT:
            return []
        for windows, known, inputs in self._inputs:
            if windows is self.windows and known.turn is model.turn and known.frontend_keys() == keys:
                return inputs
        self._inputs[:] = [(self.windows, model, model.inputs(self.windows))]
        return self._inputs[0][-1]


@dataclass(frozen=True)
class Job:
    """What new networks are made for."""

    spec: WindowSpec
    classes: int
    source: Source | None  # None for a model that has been shipped
    backbone: Backbone | None = None  # the run's, where it is not one of harda's
