"""Mixup (Zhang et al. 2018), in the form where the first sample dominates."""

import numpy as np
from torch import Tensor

from harda.augment import drawn


def mixing_weights(rng: np.random.Generator, alpha: float, like: Tensor) -> Tensor:
    """One weight for each row of `like`: max(l, 1 - l), with l from Beta(alpha, alpha)."""
    weights = rng.beta(alpha, alpha, len(like))
    return drawn(np.maximum(weights, 1 - weights), like)


def mix(first: Tensor, second: Tensor, weights: Tensor) -> Tensor:
    """weights * first + (1 - weights) * second, row by row."""
    return second.lerp(first, weights.view(-1, *[1] * (first.ndim - 1)))


def mix_within(inputs: Tensor, labels: Tensor, rng: np.random.Generator, alpha: float) -> tuple[Tensor, Tensor]:
    """Mix each row with the one before it, which is a random partner since a batch is in random order."""
    weights = mixing_weights(rng, alpha, inputs)
    return mix(inputs, inputs.roll(1, 0), weights), mix(labels, labels.roll(1, 0), weights)
