"""DANN: domain-adversarial training (Ganin et al. 2016)."""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.networks.discriminator import Discriminator
from harda.networks.network import Network


class DANN(Method):
    class Options(Method.Options):
        domain_weight: NonNegativeFloat = 1.0  # of the adversary's loss

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        self.discriminator = Discriminator(network.head.in_features)

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        source, target = network.encode(torch.cat([batch.source, batch.target[0]])).chunk(2)
        return {
            "source": cross_entropy(network.classify(source), batch.labels),
            "domain": self.options.domain_weight * self.discriminator(source, target, batch.progress),
        }
