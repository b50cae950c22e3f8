"""The domain adversary of DANN (Ganin et al. 2016)."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus


class Discriminator(nn.Module):
    """Tells source features from target features: features, 128, ReLU, 1."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(features, 128), nn.ReLU(), nn.Linear(128, 1))

    def forward(self, source: Tensor, target: Tensor, progress: float) -> Tensor:
        """The domain loss. This module learns to lower it, and the encoder, ever more strongly, to raise it."""
        strength = 2 / (1 + math.exp(-10 * progress)) - 1
        logits = self.layers(reverse_gradient(torch.cat([source, target]), strength))
        return domain_loss(logits[: len(source)], logits[len(source) :])


def domain_loss(source_logits: Tensor, target_logits: Tensor) -> Tensor:
    """The batch mean of -ln D(source) - ln(1 - D(target)), where D is the sigmoid of the logit."""
    return softplus(-source_logits).mean() + softplus(target_logits).mean()


def reverse_gradient(features: Tensor, strength: float) -> Tensor:
    """The same values, whose gradient is multiplied by -strength."""
    return features.detach().lerp(features, -strength)
