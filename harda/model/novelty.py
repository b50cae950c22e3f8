"""Prototypes of the windows that a model has met, by which it tells a new kind from them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from harda.model.buffers import Buffers


def joined_features(features: Sequence[Tensor]) -> Tensor:
    """Each member's features, (batch, features), as one vector of unit length for each window."""
    units = [each / (each.square().sum(dim=-1, keepdim=True) + 1e-12).sqrt() for each in features]
    return torch.cat(units, dim=-1) / len(units) ** 0.5


class NoveltyPrototypes(Buffers):
    """Means of five or more windows, among the vectors of `joined_features`, each with a novelty score.

    The first ones are those of whole classes, which `classes` names. The rest are clusters of a target's windows.
    """

    middle: Tensor  # (features,)
    axes: Tensor  # (features, axes): the few directions in which the prototypes differ most
    centres: Tensor  # (prototypes, axes)
    scores: Tensor  # (prototypes,): above 0, its windows seem to be of no class
    classes: Tensor  # places among the model's classes
    far: Tensor  # a squared distance to the nearest prototype, beyond which a window is like none
    temperature: Tensor  # a prototype's weight falls by e when it is this much further, in proportion, than the nearest
    least_distance: Tensor

    def class_centres(self) -> dict[int, Tensor]:
        return dict(zip(self.classes.tolist(), self.centres @ self.axes.T + self.middle, strict=False))

    def distances(self, points: Tensor) -> Tensor:
        """Squared, (batch, prototypes)."""
        offsets = points - self.middle
        lengths = offsets.square().sum(dim=-1, keepdim=True) + self.centres.square().sum(dim=-1)
        return (lengths - 2 * offsets @ self.axes @ self.centres.T).clamp_min(0) + self.least_distance

    def forward(self, points: Tensor) -> Tensor:
        """Each point's novelty score: that of the prototypes near it, or more if even the nearest is far."""
        logs = (self.distances(points) / self.far).log()
        return torch.maximum((-logs / self.temperature).softmax(dim=-1) @ self.scores, logs.amin(dim=-1))
