"""The one training loop."""

import math
import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from harda.configs.schema import Settings
from harda.errors import HardaError
from harda.methods import Method
from harda.networks.batches import keep_freed_memory
from harda.networks.network import Network
from harda.training.checkpoint import Checkpoint, History
from harda.training.feed import Feed
from harda.training.hardware import seed_torch
from harda.training.optimiser import AdamW

_WARM_UP = 0.15
_STEPS_BETWEEN_CHECKS = 10  # reading a loss waits for the GPU, so it is not done at every step


def learning_rate_factor(step: int, steps: int) -> float:
    """One cycle: a linear rise to 1, then half a cosine down to 0."""
    progress = (step + 0.5) / steps
    if progress < _WARM_UP:
        return progress / _WARM_UP
    return (1 + math.cos(math.pi * (progress - _WARM_UP) / (1 - _WARM_UP))) / 2


def train(
    network: Network,
    method: Method,
    feed: Feed,
    settings: Settings,
    seed: tuple[int, ...],
    checkpoint: Checkpoint | None,
    report: Callable[[int], None],
) -> History:
    """Minimise the sum of the method's loss terms with AdamW. `report` is told how many steps are done."""
    assert settings.steps and settings.learning_rate
    device, modules = network.mean.device, nn.ModuleList([network, method]).train()
    declared = getattr(network.backbone, "rate_factors", {})
    factors = {network.backbone.get_parameter(name): factor for name, factor in declared.items()}
    modules.append(optimiser := AdamW(modules.parameters(), settings.weight_decay, factors))
    history = checkpoint.restore(modules) if checkpoint else History()
    report(history.step)
    keep_freed_memory()
    unread: list[dict[str, Tensor]] = []
    saved = time.monotonic()
    began = saved - history.seconds

    for step in range(history.step, settings.steps):
        rng = np.random.default_rng([*seed, step + 1])
        seed_torch(device, rng)
        terms = method.losses(network, feed.batch(step, rng))
        torch.stack(list(terms.values())).sum().backward()
        optimiser.step(settings.learning_rate * learning_rate_factor(step, settings.steps))

        unread.append({name: term.detach() for name, term in terms.items()})
        now = time.monotonic()
        history.step, history.seconds = step + 1, now - began
        save = history.step == settings.steps or now - saved >= settings.checkpoint_seconds
        if save or history.step % _STEPS_BETWEEN_CHECKS == 0:
            history.losses.append(_read_losses(unread, history.step, settings))
            unread.clear()
        if save and checkpoint:
            checkpoint.save(modules, history)
        saved = now if save else saved
        report(history.step)

    if not all(parameter.isfinite().all() for parameter in modules.parameters()):
        raise _diverged("a weight is not finite after the last step", settings)
    return history


def _read_losses(unread: list[dict[str, Tensor]], done: int, settings: Settings) -> dict[str, float]:
    values: dict[str, list[float]] = {}
    for step, terms in enumerate(unread, done - len(unread) + 1):
        for name, term in terms.items():
            if not math.isfinite(value := term.item()):
                raise _diverged(f"the {name!r} loss is not finite ({value}) at step {step}", settings)
            values.setdefault(name, []).append(value)
    return {"step": done} | {name: round(sum(each) / len(each), 6) for name, each in values.items()}


def _diverged(cause: str, settings: Settings) -> HardaError:
    return HardaError(
        f"Training stopped: {cause}. Lower learning_rate (now {settings.learning_rate:g}) or that term's weight, "
        "and check the data for extreme values."
    )
