"""Self-training: mixup on the target's pseudo-labels, with the source where it is at hand."""

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.errors import HardaError
from harda.methods.base import Batch, Method
from harda.methods.mixup import mix, mix_within, mixing_weights
from harda.networks.network import Network

_ALPHA = 0.4


class SelfTraining(Method):
    """With a source, this is Eq. 1 to 3 of IIMT with cross-entropy both ways, at under half the cost of its step."""

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        x_s, y_s, x_t, q_t = batch.source, batch.labels, batch.target[0], batch.pseudo_labels
        if q_t is None:
            raise HardaError("Self-training needs pseudo-labels. Use the recipe auto, or the step `label-propagation`.")
        if len(x_s):
            lam = mixing_weights(batch.rng, _ALPHA, x_s)
            x = torch.cat([mix(x_s, x_t, lam), mix(x_t, x_s, lam)])
            q = torch.cat([mix(y_s, q_t, lam), mix(q_t, y_s, lam)])
        else:
            x, q = mix_within(x_t, q_t, batch.rng, _ALPHA)
        return {"pseudo_labels": cross_entropy(network.classify(network.encode(x)), q)}
