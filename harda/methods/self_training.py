"""Self-training with target mixup, for calibrating a shipped model when there is no source."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.methods.iimt import virtual_labels
from harda.methods.mixup import mix_within
from harda.models.network import Network


class SelfTraining(Method):
    """Mixup on virtual labels, and a term that keeps every class in use, as the source's labels once did."""

    def __init__(self, network: Network, settings: Settings, shares: Sequence[float]) -> None:
        super().__init__(network, settings)
        self.settings, self.log_shares = settings.iimt, network.mean.new_tensor(shares).log()

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        with torch.no_grad():
            guesses = virtual_labels(network.classify(network.encode(batch.target[0]))[None], self.settings.temperature)
        x, q = mix_within(batch.target[0], guesses, batch.rng, self.settings.alpha)
        logits = network.classify(network.encode(x))
        used = logits.softmax(dim=-1).mean(dim=0) + 1e-8
        return {"target": cross_entropy(logits, q), "shares": (used * (used.log() - self.log_shares)).sum()}
