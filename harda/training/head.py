"""Fitting a network's last layer to new answers, in closed form; and giving a model new classes."""

import copy

import numpy as np
import torch
from torch import nn

from harda.data.windows import WindowArray
from harda.models.ensemble import Model, embedded
from harda.models.network import Network
from harda.training.target.thinning import at_unit_length

_SMOOTHING = 0.1
_RIDGE = 0.05  # of a feature's mean square


@torch.no_grad()
def refit_head(
    network: Network, windows: WindowArray, guesses: np.ndarray, chances: np.ndarray, spared: np.ndarray | None
) -> None:
    """The least change, by ridge regression, that makes the logits give these guesses.

    `spared`, (classes, features), are the directions of classes that the windows lack. Their logits are to stay.
    """
    features, answers = (each.astype(float) for each in embedded(network, windows))
    floor = _SMOOTHING / guesses.shape[1]
    changes = np.log(guesses * (1 - _SMOOTHING) + floor) - np.log(np.maximum(answers, floor))
    length = np.sqrt(chances @ np.square(features).sum(axis=1)) + 1e-9
    if spared is not None:
        features = np.vstack([features, length * at_unit_length(spared)])
        changes = np.vstack([changes, np.zeros((len(spared), changes.shape[1]))])
        chances = np.r_[chances, np.full(len(spared), 1 / max(guesses.shape[1] - len(spared), 1))]
    ridge = _RIDGE * length**2 / features.shape[1] * np.eye(features.shape[1])
    weighted = features.T * chances
    solved = np.linalg.solve(weighted @ features + ridge, weighted @ changes)
    network.head.weight += network.head.weight.new_tensor(solved.T)


@torch.no_grad()
def with_classes(model: Model, places: np.ndarray, count: int) -> Model:
    """A copy with `count` classes, among which its own have these `places`. A new one begins as their average."""
    wider, rows = copy.deepcopy(model), torch.from_numpy(places)
    for network in wider.networks:
        head = network.head
        for name in ("weight", "bias"):
            old = head.get_parameter(name)
            new = old.mean(dim=0, keepdim=True).repeat_interleave(count, dim=0)
            new[rows] = old
            setattr(head, name, nn.Parameter(new))
        head.out_features = count
    if wider.landmarks is not None:
        wider.landmarks.classes = rows[wider.landmarks.classes]
    if (levels := wider.levels) is not None:  # a regression of zeros and ones, in which a new class has had no ones
        levels.weight = levels.weight.new_zeros(len(levels.weight), count).index_copy(1, rows, levels.weight)
        levels.bias = levels.bias.new_zeros(count).index_copy(0, rows, levels.bias)
    return wider
