"""The space in which class prototypes are compared, and where each class lies in it."""

import numpy as np
import torch

from harda.adaptation.arithmetic import unit_length
from harda.model.ensemble import Model
from harda.model.prototypes import ClassPrior


def class_prior(
    model: Model, points: np.ndarray, labels: np.ndarray, domains: np.ndarray, axes: int, shrinkage: float
) -> ClassPrior:
    """The points' principal axes, whitened by their covariance within one domain's class, shrunk towards a sphere."""
    classes, middle = len(model.info.classes), points.mean(axis=0)
    centred = torch.from_numpy(points - middle)
    covariance = (centred.T @ centred).double()  # in float32, many constant features can give eigenvectors of NaN
    principal = torch.linalg.eigh(covariance).eigenvectors[:, -axes:].numpy()
    projected = (points - middle) @ principal
    cell = np.unique(domains * classes + labels, return_inverse=True)[1]
    residuals = projected - _means(projected, cell, cell.max() + 1)[cell]
    variances, directions = np.linalg.eigh(residuals.T @ residuals / len(points))
    projection = principal @ directions / np.sqrt(variances + shrinkage * (variances.mean() - variances) + 1e-6)

    # A class's mean lies along its weights in the last layer (Papyan et al. 2020), which stand in where it has no
    # windows. A class that was added after training has the average weights, and so no such direction.
    heads = [network.head.weight.detach().cpu().numpy() for network in model.networks]
    heads = [(head - head.mean(axis=0)).clip(0) for head in heads]
    along = np.hstack(list(map(unit_length, heads))) / len(heads) ** 0.5
    is_seen = np.isin(np.arange(classes), labels)[:, None]
    means = (np.where(is_seen, _means(points, labels, classes), along) - middle) @ projection
    return ClassPrior(middle=middle, projection=projection, means=means, known=1.0 * (heads[0].max(axis=1) > 1e-6))


def _means(points: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    members = groups == np.arange(count)[:, None]
    return members @ points / members.sum(axis=1, keepdims=True).clip(1)
