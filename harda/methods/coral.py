"""Deep CORAL: the features of both domains get one covariance (Sun and Saenko 2016).

The formula was checked against other people's implementations, and not against the authors' own. The term is on the
backbone's output, with the weight that JDDA's authors give it.
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.methods.base import Batch, Method
from harda.networks.network import Network


def coral_distance(source: Tensor, target: Tensor) -> Tensor:
    """||C_s - C_t||² / (4 d²), where C is the covariance of a batch of d features."""
    return (source.T.cov() - target.T.cov()).square().mean() / 4


class CORAL(Method):
    class Options(Method.Options):
        domain_weight: NonNegativeFloat = 32.0  # of the distance between the covariances

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        source, target = network.encode(torch.cat([batch.source, batch.target[0]])).chunk(2)
        return {
            "source": cross_entropy(network.classify(source), batch.labels),
            "coral": self.options.domain_weight * coral_distance(source, target),
        }
