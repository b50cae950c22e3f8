"""DIRT-T: VADA, then refinement on the target alone, held close to a teacher (Shu et al. 2018)."""

import copy

import torch
from torch import Tensor

from harda.configs.schema import Settings
from harda.methods.base import Batch
from harda.methods.vada import VADA, divergence, entropy, virtual_adversarial
from harda.models.network import Network


class DIRTT(VADA):
    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__(network, settings)
        assert settings.steps
        self.teacher = copy.deepcopy(network).requires_grad_(False)
        self.restarts = (max(round(settings.steps * (1 - settings.vada.teacher_share)), 1),)
        self.teacher_steps = max(round(settings.steps * settings.vada.teacher_renewal), 1)

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        refined = batch.step - self.restarts[0]
        if refined < 0:
            return super().losses(network, batch)
        if refined % self.teacher_steps == 0:
            self.teacher.load_state_dict(network.state_dict())
        x = batch.target[0]
        logits = network.classify(network.encode(x))
        with torch.no_grad():
            taught = self.teacher.classify(self.teacher.encode(x))
        vat = virtual_adversarial(network, x, logits, self.radius, batch.rng)
        return {
            "entropy": self.settings.target_weight * entropy(logits),
            "target_vat": self.settings.target_weight * vat.mean(),
            "teacher": self.settings.teacher_weight * divergence(taught, logits).mean(),
        }
