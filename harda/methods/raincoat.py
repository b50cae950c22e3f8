"""Raincoat for a closed set of classes: Sinkhorn alignment and reconstruction (He et al. 2023).

Its encoder is the backbone `time-frequency`. The loss works with any backbone.

It was checked against three versions of the authors' code (mims-harvard/Raincoat), of which two have a contrastive term
in place of the reconstruction.

- The encoder's time half is harda's `cnn`. Its frequency half uses a Hann window, where the authors' code takes the
  cosine of the values, and it mixes the channels into at most 16.
- The features are scaled to unit length for the Sinkhorn distance, and not for the head.
- The Sinkhorn plan has 20 iterations at a blur of 0.05, against up to 1,000 at 0.001, and no gradient flows through it.
  The cost is the squared distance; which cost their published runs used was not checked.
- The decoder is one linear layer from the features, and its error is a mean and not a sum.
- The correction step, which finds classes that the source lacks, is left out.
"""

import math

import torch
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, l1_loss, normalize

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.methods.distances import squared_distances
from harda.networks.network import Network

_ITERATIONS = 20


def sinkhorn_cost(source: Tensor, target: Tensor, blur: float) -> Tensor:
    """Σ P_ij ||s_i - t_j||², where P is the cheapest plan of transport, given a reward of `blur` for its entropy."""
    costs = squared_distances(source, target)
    log_plan = -costs.detach() / blur
    for _ in range(_ITERATIONS):  # rows and columns are scaled in turn, until each carries the same mass
        log_plan = log_plan.log_softmax(dim=0).log_softmax(dim=1)
    return (log_plan.exp() * costs).sum() / len(source)


class Raincoat(Method):
    class Options(Method.Options):
        domain_weight: NonNegativeFloat = 1.0  # of the Sinkhorn distance
        reconstruction_weight: NonNegativeFloat = 1.0  # of the error in rebuilding the window
        blur: PositiveFloat = 0.05  # the regularisation of the Sinkhorn distance

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        self.decoder = nn.Linear(network.head.in_features, math.prod(network.input_shape))

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        options, x = self.options, torch.cat([batch.source, batch.target[0]])
        # Each domain is a batch of its own, so that batch norm standardises it by itself.
        source, target = network.encode(batch.source), network.encode(batch.target[0])
        rebuilt = self.decoder(torch.cat([source, target])).view(x.shape)
        return {
            "source": cross_entropy(network.classify(source), batch.labels),
            "sinkhorn": options.domain_weight * sinkhorn_cost(normalize(source), normalize(target), options.blur),
            "reconstruction": options.reconstruction_weight * l1_loss(rebuilt, x),
        }
