"""Default lengths of training. They count operations, never clock time, so that a seed repeats a run."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from harda.networks.network import Network

CPU_OPERATIONS = {"bfloat16": 8e14, "float32": 2e14}  # each about half an hour on two cores
GPU_OPERATIONS = 1.6e16
_EPOCHS_ALONE, _EPOCHS_TOGETHER = 30, 8  # members make up for each other's short training
_FEWEST_STEPS, _MOST_STEPS = 300, 20_000


def operations(device: torch.device, precision: str) -> float:
    """What a run may spend."""
    return CPU_OPERATIONS[precision] if device.type == "cpu" else GPU_OPERATIONS


def _steps(epochs: int, windows: int, batch_size: int) -> int:
    return min(max(math.ceil(epochs * windows / batch_size), _FEWEST_STEPS), _MOST_STEPS)


def affordable(step_costs: Sequence[float], windows: int, batch_size: int, budget: float) -> int:
    """How many of the members, from the first on, can have their short training."""
    return int((np.cumsum(step_costs) * _steps(_EPOCHS_TOGETHER, windows, batch_size) <= budget).sum())


def plan(
    step_costs: Sequence[float],
    windows: int,
    batch_size: int,
    budget: float,
    steps: int | None,
    members: int | None,
) -> tuple[int, int]:
    """How many of the members to train, and for how many steps each. What the user gave stands."""
    count = min(members or affordable(step_costs, windows, batch_size, budget) or 1, len(step_costs))
    wanted = _steps(_EPOCHS_TOGETHER if count > 1 else _EPOCHS_ALONE, windows, batch_size)
    return count, steps or max(min(wanted, int(budget / sum(step_costs[:count]))), 1)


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
