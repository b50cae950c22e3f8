"""AdamW over torch's fused kernel."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
from torch import nn
from torch.optim.adamw import adamw


class AdamW(nn.Module):
    """Its state is buffers, so it is checkpointed as any module is.

    `torch.optim.AdamW` takes the same steps, but imports torch's compiler, which is a tenth of a short run's time.
    """

    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        weight_decay: float,
        rate_factors: Mapping[nn.Parameter, float] | None = None,
    ) -> None:
        super().__init__()
        self.weight_decay, self.rate_factors = weight_decay, rate_factors or {}
        self.states = [
            (weight, torch.zeros_like(weight), torch.zeros_like(weight), weight.new_zeros(()))
            for weight in parameters
            if weight.requires_grad
        ]
        for index, (_, *state) in enumerate(self.states):
            for name, tensor in zip(("mean", "square", "steps"), state, strict=True):
                self.register_buffer(f"{name}{index}", tensor)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Move each weight that has a gradient, and drop the gradients."""
        by_factor = defaultdict(list)
        for weight, *state in self.states:
            if weight.grad is not None:
                by_factor[self.rate_factors.get(weight, 1.0)].append((weight, weight.grad, *state))
                weight.grad = None
        for factor, moved in by_factor.items():
            weights, gradients, means, squares, steps = map(list, zip(*moved, strict=True))
            adamw(
                weights,
                gradients,
                means,
                squares,
                [],
                steps,
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=factor * learning_rate,
                weight_decay=self.weight_decay,
                eps=1e-8,
                maximize=False,
            )
