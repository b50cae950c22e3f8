"""Default lengths of training. They count operations, never clock time, so that a seed repeats a run."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from harda.models.network import Network

CPU_OPERATIONS = 8e14  # about half an hour on two cores with bfloat16
GPU_OPERATIONS = 20 * CPU_OPERATIONS
# An IIMT step sends three batches forward, and four forward and back at three times the cost. Every method is given
# the steps that this allows, so that methods compare at one length.
_PASSES_A_STEP = 3 + 4 * 3
_EPOCHS, _FEWEST_STEPS, _MOST_STEPS = 30, 300, 20_000


def default_steps(network: Network, windows: int, batch_size: int, device: torch.device) -> int:
    """Thirty passes over the source and at least 300 steps, or as many as the budget allows."""
    wanted = min(max(math.ceil(_EPOCHS * windows / batch_size), _FEWEST_STEPS), _MOST_STEPS)
    budget = CPU_OPERATIONS if device.type == "cpu" else GPU_OPERATIONS
    return max(min(wanted, int(budget / (_PASSES_A_STEP * batch_size * forward_operations(network)))), 1)


def forward_operations(network: Network) -> int:
    """Multiplications and additions for one window, in the convolutions, dense and recurrent layers."""
    total = 0

    def count(layer: nn.Module, inputs: tuple[Tensor, ...], output: Any) -> None:
        nonlocal total
        if isinstance(layer, nn.RNNBase):
            weights = sum(weight.numel() for weight in layer.parameters() if weight.ndim == 2)
            total += 2 * weights * inputs[0].numel() // layer.input_size
        elif isinstance(layer, nn.Conv1d | nn.Conv2d | nn.Linear):
            total += 2 * layer.weight[0].numel() * output.numel()

    hooks = [layer.register_forward_hook(count) for layer in network.modules()]
    with torch.no_grad():
        network.eval().classify(network.encode(network.mean.new_zeros(1, *network.input_shape)))
    for hook in hooks:
        hook.remove()
    return total
