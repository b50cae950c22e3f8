"""Fitting a network's last layer to new answers, in closed form; and giving a model new classes."""

import numpy as np
import torch

from harda.data.windows import WindowArray
from harda.networks.batches import embedded
from harda.networks.network import Network

_SMOOTHING = 0.1
_RIDGE = 0.05  # of a feature's mean square


@torch.no_grad()
def refit_head(
    network: Network, windows: WindowArray, pseudo_labels: np.ndarray, weights: np.ndarray, spared: np.ndarray | None
) -> None:
    """The least change, by ridge regression, that makes the logits give these pseudo_labels.

    `spared`, (classes, features), are the directions of classes that the windows lack. Their logits are to stay.
    """
    features, answers = (each.astype(float) for each in embedded(network, windows))
    floor = _SMOOTHING / pseudo_labels.shape[1]
    changes = np.log(pseudo_labels * (1 - _SMOOTHING) + floor) - np.log(np.maximum(answers, floor))
    length = np.sqrt(weights @ np.square(features).sum(axis=1)) + 1e-9
    if spared is not None:
        features = np.vstack([features, length * (spared / (np.linalg.norm(spared, axis=1, keepdims=True) + 1e-9))])
        changes = np.vstack([changes, np.zeros((len(spared), changes.shape[1]))])
        weights = np.r_[weights, np.full(len(spared), 1 / max(pseudo_labels.shape[1] - len(spared), 1))]
    ridge = _RIDGE * length**2 / features.shape[1] * np.eye(features.shape[1])
    weighted = features.T * weights
    solved = np.linalg.solve(weighted @ features + ridge, weighted @ changes)
    network.head.weight += network.head.weight.new_tensor(solved.T)
