"""DIRT-T: VADA, then refinement on the target alone, held close to a teacher (Shu et al. 2018).

It reads the settings of VADA. Its second phase has a new optimiser.
"""

import copy

import torch
from torch import Tensor

from harda.configs.schema import Settings
from harda.methods.base import Batch, Method
from harda.methods.vada import VADA, divergence, entropy, virtual_adversarial
from harda.networks.network import Network


class DIRTT(VADA):
    """This class is the second phase, and VADA the first."""

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        self.teacher = copy.deepcopy(network).requires_grad_(False)

    @classmethod
    def phases(cls, settings: Settings) -> list[tuple[type[Method], float]]:
        share = cls.options_in(settings).teacher_share
        return [(VADA, 1 - share), (cls, share)]

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        options, x = self.options, batch.target[0]
        if batch.step % max(round(batch.steps * options.teacher_renewal / options.teacher_share), 1) == 0:
            self.teacher.load_state_dict(network.state_dict())
        logits = network.classify(network.encode(x))
        with torch.no_grad():
            self.teacher.eval()  # a fixed function: no dropout, and batch norm's statistics stay as they were
            taught = self.teacher.classify(self.teacher.encode(x))
        vat = virtual_adversarial(network, x, logits, self.radius, batch.rng)
        return {
            "entropy": options.target_weight * entropy(logits),
            "target_vat": options.target_weight * vat.mean(),
            "teacher": options.teacher_weight * divergence(taught, logits).mean(),
        }
