"""SHOT: train on the source, freeze the head, and fit the features to it on the target alone (Liang et al. 2020).

The terms, their weights, the label smoothing and the two rounds of centroids were checked against the authors' code
(tim-learn/SHOT).

- The centroids are renewed at each step from the batch and the 256 target windows before it. The authors use the whole
  target, once an epoch.
- There is no bottleneck layer, and the head has no weight normalisation.
- A network that has already trained on the source skips the first phase.
"""

from typing import Annotated

import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy, linear, normalize, one_hot, pad

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.methods.vada import entropy
from harda.networks.network import Network

_SMOOTHING = 0.1
_REMEMBERED = 256  # the latest target windows, which stand for all of them in the centroids


def diversity(logits: Tensor) -> Tensor:
    """L_div = Σ p ln p, where p is the batch's mean prediction. It is lowest where all classes are used alike."""
    shares = logits.softmax(dim=1).mean(dim=0)
    return (shares * (shares + 1e-5).log()).sum()


def pseudo_labels(features: Tensor, probabilities: Tensor) -> Tensor:
    """Each row's nearest centroid by cosine. The centroids come from the predictions, and then from those labels."""
    directions = normalize(pad(features, (0, 1), value=1.0))
    for _ in range(2):
        labels = (directions @ normalize(probabilities.T @ directions).T).argmax(dim=1)
        probabilities = one_hot(labels, probabilities.shape[1]).to(features)
    return labels


class SmoothedSource(Method):
    """SHOT's first phase."""

    adapts = False

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        logits = network.classify(network.encode(batch.source))
        return {"source": cross_entropy(logits, batch.labels, label_smoothing=_SMOOTHING)}


class SHOT(Method):
    class Options(Method.Options):
        label_weight: NonNegativeFloat = 0.3  # β, the weight of the pseudo-labels
        target_share: Annotated[float, Field(gt=0, lt=1)] = 0.5  # of the steps, for the second phase

    memory: Tensor

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        self.register_buffer("memory", torch.zeros(_REMEMBERED, network.head.in_features))

    @classmethod
    def phases(cls, settings: Settings) -> list[tuple[type[Method], float]]:
        share = cls.options_in(settings).target_share
        return [(SmoothedSource, 1 - share), (cls, share)]

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        features = network.encode(batch.target[0])
        logits = linear(features, network.head.weight.detach(), network.head.bias.detach())
        with torch.no_grad():
            seen = torch.cat([features, self.memory[: batch.step * len(features)]])
            labels = pseudo_labels(seen, network.classify(seen).softmax(dim=1))[: len(features)]
            self.memory[: len(seen)] = seen[:_REMEMBERED]
        return {
            "entropy": entropy(logits),
            "diversity": diversity(logits),
            "pseudo_labels": self.options.label_weight * cross_entropy(logits, labels),
        }
