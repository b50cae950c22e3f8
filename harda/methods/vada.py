"""VADA: an adversary, confident target predictions and virtual adversarial training (Shu et al. 2018).

It departs from its paper in its optimiser, in having no weight averaging, and in reversing the gradient. Its power step
probes at the full radius, since a tiny probe is lost in bfloat16.
"""

import math
from typing import Annotated

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

from harda.augment import drawn
from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.networks.discriminator import Discriminator
from harda.networks.network import Network

_IMAGE_VALUES = 32 * 32 * 3  # the size of input that the published radius is for


def entropy(logits: Tensor) -> Tensor:
    return cross_entropy(logits, logits.softmax(dim=-1))


def divergence(fixed_logits: Tensor, logits: Tensor) -> Tensor:
    """KL(fixed || other) for each row, with no gradient through the fixed side."""
    fixed = fixed_logits.detach().log_softmax(dim=-1)
    return (fixed.exp() * (fixed - logits.log_softmax(dim=-1))).sum(dim=-1)


def virtual_adversarial(network: Network, x: Tensor, logits: Tensor, radius: float, rng: np.random.Generator) -> Tensor:
    """For each row, how far its prediction moves under the worst nudge of length `radius`, found by one power step."""

    def along(direction: Tensor) -> Tensor:
        return radius * normalize(direction.flatten(1), eps=1e-30).view_as(x)

    def moved(nudge: Tensor) -> Tensor:
        return divergence(logits, network.classify(network.encode(x + nudge)))

    # The probe has the full length too: a tiny one would be lost to rounding in bfloat16.
    probe = along(drawn(rng.standard_normal(x.shape, np.float32), x)).requires_grad_()
    (worst,) = torch.autograd.grad(moved(probe).sum(), probe)
    return moved(along(worst))


class VADA(Method):
    class Options(Method.Options):
        """For VADA and DIRT-T. The weights and the radius are those of Shu et al. 2018."""

        domain_weight: NonNegativeFloat = 0.01  # of the adversary's loss
        source_weight: NonNegativeFloat = 1.0  # of the source's virtual adversarial term
        target_weight: NonNegativeFloat = 0.01  # of the target's entropy and virtual adversarial term
        radius: PositiveFloat = 3.5  # for an input of 32 x 32 x 3 values; it scales with the root of their number
        teacher_weight: NonNegativeFloat = 0.01  # of DIRT-T's distance from its teacher
        teacher_share: Annotated[float, Field(gt=0, lt=1)] = 0.25  # of the steps, for DIRT-T's second stage
        teacher_renewal: Annotated[float, Field(gt=0, le=1)] = 1 / 16  # of the steps: 5,000 of the published 80,000

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        self.radius = self.options.radius * math.sqrt(math.prod(network.input_shape) / _IMAGE_VALUES)
        self.discriminator = Discriminator(network.head.in_features)

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        x = torch.cat([batch.source, batch.target[0]])
        features = network.encode(x)
        logits = network.classify(features)
        source_logits, target_logits = logits.chunk(2)
        source_vat, target_vat = virtual_adversarial(network, x, logits, self.radius, batch.rng).chunk(2)
        return {
            "source": cross_entropy(source_logits, batch.labels),
            "domain": self.options.domain_weight * self.discriminator(*features.chunk(2), batch.progress),
            "source_vat": self.options.source_weight * source_vat.mean(),
            "entropy": self.options.target_weight * entropy(target_logits),
            "target_vat": self.options.target_weight * target_vat.mean(),
        }
