"""The domain adversary of DANN (Ganin et al. 2016)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

Weights = tuple[Tensor | float, Tensor | float]  # of the source's rows and of the target's


class Discriminator(nn.Module):
    """Tells source features from target features: features, 128, ReLU, 1."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, 1))

    def forward(self, source: Tensor, target: Tensor, progress: float, weights: Weights = (1.0, 1.0)) -> Tensor:
        """The domain loss. This module learns to lower it, and the encoder, ever more strongly, to raise it."""
        strength = 2 / (1 + math.exp(-10 * progress)) - 1
        logits = self.layers(reverse_gradient(torch.cat([source, target]), strength))
        return domain_loss(logits[: len(source)], logits[len(source) :], weights)


def domain_loss(source_logits: Tensor, target_logits: Tensor, weights: Weights = (1.0, 1.0)) -> Tensor:
    """The batch mean of -ln D(source) - ln(1 - D(target)), where D is the sigmoid of the logit."""
    source, target = softplus(-source_logits.flatten()), softplus(target_logits.flatten())
    return (weights[0] * source).mean() + (weights[1] * target).mean()


def reverse_gradient(features: Tensor, strength: float) -> Tensor:
    """The same values, whose gradient is multiplied by -strength."""
    return features.detach().lerp(features, -strength)
