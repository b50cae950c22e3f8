"""The two baselines that train on the source alone."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.networks.network import Network


class SourceOnly(Method):
    """Plain cross-entropy. The model sees nothing of the target, not even its mean."""

    adapts = False
    views = 0

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        return {"source": cross_entropy(network.classify(network.encode(batch.source)), batch.labels)}


class TargetStats(SourceOnly):
    """The source-only model, given the target's normalisation and batch-norm statistics at the end."""

    adapts = True

    @classmethod
    def phases(cls, settings: Settings) -> list[tuple[type[Method], float]]:
        return [(SourceOnly, 1.0)]
