"""What a model remembers of the windows that it has met, so that it can tell a new kind from them."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

FAMILIAR = -0.8  # the strangeness of what is surely of a class. Above 0, a window is taken to be of none
_NEARBY = 0.15  # a landmark's say falls by e when it is this much further, in proportion, than the nearest
_LEAST_DISTANCE = 0.01


def point_of(features: Sequence[Tensor]) -> Tensor:
    """Each member's features, (batch, features), as one point of unit length for each window."""
    units = [each / (each.square().sum(dim=-1, keepdim=True) + 1e-12).sqrt() for each in features]
    return torch.cat(units, dim=-1) / len(units) ** 0.5


class Landmarks(nn.Module):
    """The centres of groups of five or more windows, among the points of `point_of`.

    The first ones are those of whole classes, which `classes` names. The rest are groups of a target's like windows.
    """

    middle: Tensor  # (features,)
    axes: Tensor  # (features, axes): the few directions in which the centres differ most
    centres: Tensor  # (groups, axes)
    strangeness: Tensor  # (groups,)
    classes: Tensor  # places among the model's classes
    measures: Tensor  # (classes, measures): their centres among a front end's measures, for a later survey
    far: Tensor  # a squared distance to the nearest centre, beyond which a window is like none

    def __init__(self, **buffers: Tensor) -> None:
        super().__init__()
        for name in ("middle", "axes", "centres", "strangeness", "classes", "measures", "far"):
            self.register_buffer(name, buffers[name].contiguous())

    def class_centres(self) -> dict[int, Tensor]:
        return dict(zip(self.classes.tolist(), self.centres @ self.axes.T + self.middle, strict=False))

    def distances(self, points: Tensor) -> Tensor:
        """Squared, (batch, groups)."""
        offsets = points - self.middle
        lengths = offsets.square().sum(dim=-1, keepdim=True) + self.centres.square().sum(dim=-1)
        return (lengths - 2 * offsets @ self.axes @ self.centres.T).clamp_min(0) + _LEAST_DISTANCE

    def forward(self, points: Tensor) -> Tensor:
        """Each point's strangeness: that of the groups near it, or more if even the nearest is far."""
        logs = (self.distances(points) / self.far).log()
        return torch.maximum((-logs / _NEARBY).softmax(dim=-1) @ self.strangeness, logs.amin(dim=-1))
