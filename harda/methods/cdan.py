"""CDAN+E: an adversary that sees the features together with the predicted class (Long et al. 2018).

The product of features and predictions, and the weights by entropy, were checked against the authors' code
(thuml/CDAN).

- The adversary is harda's usual one, with one hidden layer of 128. Theirs has two hidden layers and dropout.
- No gradient flows through the weights. Their code sends a reversed one.
- Where features times classes are over 4,096, a random map to 1,024 values stands for the product. These two sizes were
  not checked.
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.networks.discriminator import Discriminator
from harda.networks.network import Network

_WIDEST_PRODUCT, _RANDOM_WIDTH = 4096, 1024


def multilinear(features: Tensor, probabilities: Tensor) -> Tensor:
    """f ⊗ g for each row: (batch, classes x features)."""
    return (probabilities[:, :, None] * features[:, None, :]).flatten(1)


def certainty(probabilities: Tensor) -> Tensor:
    """w = 1 + exp(-H(g)) for each row, scaled to a mean of 1."""
    weights = 1 + torch.xlogy(probabilities, probabilities).sum(dim=1).exp()
    return weights / weights.mean()


class CDAN(Method):
    class Options(Method.Options):
        domain_weight: NonNegativeFloat = 0.5  # the authors' 1, as they take the mean of the domains and not the sum

    for_features: Tensor
    for_classes: Tensor

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        features, classes = network.head.in_features, network.head.out_features
        self.randomised = features * classes > _WIDEST_PRODUCT
        if self.randomised:
            self.register_buffer("for_features", torch.randn(features, _RANDOM_WIDTH))
            self.register_buffer("for_classes", torch.randn(classes, _RANDOM_WIDTH))
        self.discriminator = Discriminator(_RANDOM_WIDTH if self.randomised else features * classes)

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        # Each domain is a batch of its own, so that batch norm standardises it by itself.
        f = torch.cat([network.encode(batch.source), network.encode(batch.target[0])])
        logits = network.classify(f)
        g = logits.detach().softmax(dim=1)
        if self.randomised:  # the same inner products on average, at a fixed width
            joint = (f @ self.for_features) * (g @ self.for_classes) / _RANDOM_WIDTH**0.5
        else:
            joint = multilinear(f, g)
        source, target = g.chunk(2)
        domain = self.discriminator(*joint.chunk(2), batch.progress, (certainty(source), certainty(target)))
        return {
            "source": cross_entropy(logits[: len(batch.source)], batch.labels),
            "domain": self.options.domain_weight * domain,
        }
