"""Giving a trained model new classes."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harda.model.ensemble import Model


@torch.no_grad()
def with_classes(model: Model, classes: Sequence[Any]) -> Model:
    """A copy with these classes, among which are its own. A new one begins as the average of the others."""
    if len(classes) == len(model.info.classes):
        return model
    places, count = np.array([classes.index(name) for name in model.info.classes]), len(classes)
    wider, rows = copy.deepcopy(model.replace(anchor=None)), torch.from_numpy(places)
    for network in wider.networks:
        head = network.head
        for name in ("weight", "bias"):
            old = head.get_parameter(name)
            new = old.mean(dim=0, keepdim=True).repeat_interleave(count, dim=0)
            new[rows] = old
            setattr(head, name, nn.Parameter(new))
        head.out_features = count
    if wider.novelty is not None:
        wider.novelty.classes = rows[wider.novelty.classes]

    def padded(tensor: Tensor, axis: int = 0, value: float = 0.0) -> Tensor:
        shape = [*tensor.shape[:axis], count, *tensor.shape[axis + 1 :]]
        return tensor.new_full(shape, value).index_copy(axis, rows, tensor)

    if (linear := wider.channel_classifier) is not None:  # it regresses on zeros and ones, and a new class had no ones
        linear.weight, linear.bias = padded(linear.weight, 1), padded(linear.bias)
    if (prior := wider.prior) is not None:
        prior.means, prior.known = padded(prior.means), padded(prior.known)
    if (wearer := wider.wearer) is not None:  # a new class has no prototype yet, so its own lies far from all
        wearer.counts, wearer.sums = padded(wearer.counts, 1), padded(wearer.sums, 1)
        wearer.centres, wearer.radii = padded(wearer.centres, value=1e3), padded(wearer.radii, value=1e-9)
        wearer.log_priors = padded(wearer.log_priors)
        wearer.precisions, wearer.is_new = padded(wearer.precisions, value=1.0), padded(wearer.is_new, value=1.0)
    wider.fallback = model.fallback and with_classes(model.fallback, classes)
    shares = np.full(count, np.median(model.info.shares))
    shares[places] = model.info.shares
    transitions = model.info.transitions and _wider_transitions(np.array(model.info.transitions), places, count)
    return wider.with_info(
        classes=tuple(classes), shares=tuple((shares / shares.sum()).tolist()), transitions=transitions
    )


def _wider_transitions(old: np.ndarray, places: np.ndarray, count: int) -> tuple[tuple[float, ...], ...]:
    """A new class is taken to begin as often, and to last as long, as the usual one."""
    arrivals = (old - np.diag(old.diagonal())).sum(axis=0)
    stays, begins = np.full(count, np.median(old.diagonal())), np.full(count, np.median(arrivals))
    stays[places], begins[places] = old.diagonal(), arrivals
    others = (1 - np.eye(count)) * begins
    transitions = np.diag(stays) + (1 - stays)[:, None] * others / others.sum(axis=1, keepdims=True)
    return tuple(map(tuple, transitions.tolist()))
