"""Self-ensembling (French et al. 2018), which the IIMT paper lists as the Π-model.

A teacher, whose weights are a running mean of the network's, sees another view of each target window.

Both terms were checked against the authors' code (Britefury/self-ensemble-visual-domain-adapt).

- The teacher's decay starts lower and rises, since a run of 300 steps would never forget its first weights.
- The network is scored, and not its teacher.
- Where a recipe smooths the labels, the threshold is lowered in proportion.
- The views differ only by the recipe's augmentation, which in `paper` is slight. At the authors' weight of 3 and
  threshold of 0.968, the term then has a thousandth of the source's gradient. At 30 and 0.5 the two are alike.
"""

import copy
from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, cross_entropy

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.networks.network import Network


def inconsistency(student: Tensor, teacher: Tensor, confident: Tensor) -> Tensor:
    """The mean squared difference of two sets of probabilities, in which only the confident rows count."""
    return ((student - teacher).square().mean(dim=1) * confident).mean()


def imbalance(student: Tensor) -> Tensor:
    """The binary cross-entropy between each class's mean probability and an even share, summed over the classes."""
    shares = student.mean(dim=0).nan_to_num().clamp(0, 1)  # where training diverges, the other terms say so
    return binary_cross_entropy(shares, torch.full_like(shares, 1 / len(shares)), reduction="sum")


class PiModel(Method):
    views = 2

    class Options(Method.Options):
        target_weight: NonNegativeFloat = 30.0  # of the disagreement with the teacher
        balance_weight: NonNegativeFloat = 0.005  # of the target's weight
        threshold: Annotated[float, Field(ge=0, lt=1)] = 0.5  # of the teacher's confidence
        teacher_decay: Annotated[float, Field(ge=0, lt=1)] = 0.99  # with 0, the network is its own teacher

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        self.teacher = copy.deepcopy(network).requires_grad_(False)

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        options = self.options
        decay = min(options.teacher_decay, batch.step / (batch.step + 9))  # a short run must forget its first weights
        with torch.no_grad():
            for mean, weight in zip(self.teacher.parameters(), network.parameters(), strict=True):
                mean.lerp_(weight, 1 - decay)
            teacher = self.teacher.classify(self.teacher.encode(batch.target[1])).softmax(dim=1)
        # Each domain is a batch of its own, so that batch norm standardises it by itself.
        source_logits = network.classify(network.encode(batch.source))
        student = network.classify(network.encode(batch.target[0])).softmax(dim=1)
        # A network that learns from smoothed labels is never surer than they are.
        confident = (teacher.amax(dim=1) > options.threshold * batch.labels.max()).float()
        return {
            "source": cross_entropy(source_logits, batch.labels),
            "consistency": options.target_weight * inconsistency(student, teacher, confident),
            "balance": options.target_weight * options.balance_weight * confident.mean() * imbalance(student),
        }
