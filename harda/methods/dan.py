"""DAN: the deep adaptation network, which lowers a multi-kernel MMD between the domains (Long et al. 2015).

The five kernels and their bandwidths were checked against the authors' code (thuml/Xlearn), but the weight was not. As
in that code, the kernels have equal weights, and the MMD is over all pairs of a batch. The authors leave out each
sample's pair with itself, and harda keeps it. Only the backbone's output is aligned.
"""

import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.methods.base import Batch, Method
from harda.methods.distances import squared_distances
from harda.networks.network import Network

_BANDWIDTHS = (0.25, 0.5, 1.0, 2.0, 4.0)  # times the mean squared distance between two of the batch's features


def squared_mmd(source: Tensor, target: Tensor) -> Tensor:
    """E k(s, s') + E k(t, t') - 2 E k(s, t), where k is a sum of Gaussian kernels."""
    both, size = torch.cat([source, target]), len(source)
    distances = squared_distances(both, both)
    usual = (distances.detach().sum() / (len(both) * (len(both) - 1))).clamp_min(1e-12)
    kernel = torch.stack([(-distances / (usual * each)).exp() for each in _BANDWIDTHS]).sum(dim=0)
    return kernel[:size, :size].mean() + kernel[size:, size:].mean() - 2 * kernel[:size, size:].mean()


class DAN(Method):
    class Options(Method.Options):
        domain_weight: NonNegativeFloat = 1.0  # of the maximum mean discrepancy

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        source, target = network.encode(torch.cat([batch.source, batch.target[0]])).chunk(2)
        return {
            "source": cross_entropy(network.classify(source), batch.labels),
            "mmd": self.options.domain_weight * squared_mmd(source, target),
        }
