"""Giving a trained model new classes."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from harda.model.ensemble import Model


@torch.no_grad()
def with_classes(model: Model, classes: Sequence[Any]) -> Model:
    """A copy with these classes, among which are its own. A new one begins as the average of the others."""
    places, count = np.array([classes.index(name) for name in model.info.classes]), len(classes)
    wider, rows = copy.deepcopy(model), torch.from_numpy(places)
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
    if (linear := wider.channel_classifier) is not None:  # it regresses on zeros and ones, and a new class had no ones
        linear.weight = linear.weight.new_zeros(len(linear.weight), count).index_copy(1, rows, linear.weight)
        linear.bias = linear.bias.new_zeros(count).index_copy(0, rows, linear.bias)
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
