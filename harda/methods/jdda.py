"""JDDA: CORAL, and source classes that are tight and far apart (Chen et al. 2019, the instance-based form).

Both terms, the margin and the weights were checked against the authors' code (chenchao666/JDDA-Master). At their
class weight of 0.03 / 128², that term has 2% of the source's gradient and changes nothing. At 1e-4 the two are alike.
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.methods.base import Batch, Method
from harda.methods.coral import coral_distance
from harda.methods.distances import same_class, squared_distances
from harda.networks.network import Network


def discriminative_loss(features: Tensor, labels: Tensor, margin: float) -> Tensor:
    """The mean over pairs, at squared distance D, of D² within a class and max(0, margin - D)² between classes."""
    distances = squared_distances(features, features)
    return torch.where(same_class(labels), distances, (margin - distances).relu()).square().mean()


class JDDA(Method):
    class Options(Method.Options):
        domain_weight: NonNegativeFloat = 32.0  # of CORAL's term
        class_weight: NonNegativeFloat = 1e-4  # of the term that tightens and parts the classes
        margin: NonNegativeFloat = 100.0  # a squared distance between features of different classes

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        options = self.options
        source, target = network.encode(torch.cat([batch.source, batch.target[0]])).chunk(2)
        return {
            "source": cross_entropy(network.classify(source), batch.labels),
            "coral": options.domain_weight * coral_distance(source, target),
            "classes": options.class_weight * discriminative_loss(source, batch.labels, options.margin),
        }
