"""Default lengths of training. They count operations, never clock time, so that a seed repeats a run."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from harda.networks.network import Network

CPU_OPERATIONS = {"bfloat16": 8e14, "float32": 2e14}  # each about half an hour on two cores
GPU_OPERATIONS = 1.6e16
_EPOCHS_ALONE, _EPOCHS_TOGETHER = 30, 8  # members make up for each other's short training
FEWEST_STEPS, _MOST_STEPS = 300, 20_000


def operations(device: torch.device, precision: str) -> float:
    """What a run may spend."""
    return CPU_OPERATIONS[precision] if device.type == "cpu" else GPU_OPERATIONS


def _steps(epochs: int, windows: int, batch_size: int, fewest: int) -> int:
    return min(max(math.ceil(epochs * windows / batch_size), fewest), _MOST_STEPS)


def member_count(listed: int, asked: int | None) -> int:
    """How many of a recipe's members train, from the first on."""
    return min(asked or listed, listed)


def limits(step_costs: Sequence[float], windows: int, batch_size: int, fewest: int, budget: float) -> list[int | None]:
    """For each member, the steps that an even share of the budget pays for; None if its short training is paid."""
    paid = [max(int(budget / len(step_costs) / max(cost, 1)), 1) for cost in step_costs]
    return [steps if steps < _steps(_EPOCHS_TOGETHER, windows, batch_size, fewest) else None for steps in paid]


def plan(
    step_costs: Sequence[float], windows: int, batch_size: int, fewest: int, budget: float, steps: int | None
) -> tuple[int, list[int | None]]:
    """The run's steps, and the most that each member takes of them, so that a costly one holds no cheap one back.

    In under the `fewest` steps a member may learn nothing, so it gets those for as long as the whole budget pays.
    """
    paid = max(int(budget / max(sum(step_costs), 1)), 1)
    wanted = _steps(_EPOCHS_TOGETHER if len(step_costs) > 1 else _EPOCHS_ALONE, windows, batch_size, fewest)
    if any(most := limits(step_costs, windows, batch_size, fewest, budget)) and not all(most):
        return steps or wanted, [own and max(own, min(fewest, paid)) for own in most]
    return steps or min(wanted, paid), [None] * len(step_costs)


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
