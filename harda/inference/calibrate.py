"""Adapting a shipped model with no source data: the new domain's statistics first, then self-training."""

import copy
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from harda.configs.schema import Settings
from harda.data.windows import WindowArray
from harda.inference.saved import ModelInfo
from harda.methods import Batch
from harda.methods.self_training import SelfTraining
from harda.models.ensemble import Model
from harda.models.network import Network
from harda.training.feed import Inputs
from harda.training.hardware import find_device, native_precision, own_torch_state, side_by_side
from harda.training.loop import train
from harda.training.progress import progress_bar
from harda.training.recipes import Member
from harda.training.statistics import adopt_statistics

STEPS, _BATCH_SIZE = 100, 64
_FEWEST_WINDOWS = 30
# One activity seldom has more variety than the first figure, and a whole set of them seldom less than the second.
_TOO_PLAIN, _VARIED = 0.55, 0.75


def trust(model: Model, info: ModelInfo, windows: WindowArray) -> float:
    """From 0 to 1, how surely the windows hold a mix of activities.

    The statistics of a single activity would tell the model that this activity is the average one, and ruin it.
    """
    if len(windows) < _FEWEST_WINDOWS:
        return 0.0
    if info.profile.share_outside(windows) < 0.5:  # near enough for the model's own word to count
        guesses = model.probabilities(windows, np.arange(0, len(windows), len(windows) // 4096 + 1)).argmax(axis=1)
        seen = np.bincount(guesses, minlength=len(info.classes)) / len(guesses)
        if seen.max() > max(0.75, info.shares[seen.argmax()] + 0.1):
            return 0.0
    return float(np.clip((info.profile.variety(windows) - _TOO_PLAIN) / (_VARIED - _TOO_PLAIN), 0, 1))


@dataclass(frozen=True)
class _TargetFeed:
    inputs: Inputs
    steps: int

    def batch(self, step: int, rng: np.random.Generator) -> Batch:
        target = self.inputs.views(self.inputs.sample(_BATCH_SIZE, rng), 1, rng)
        return Batch(target[0, :0], target.new_empty(0, 0), target, step, self.steps, rng)


def calibrate(
    shipped: Model, info: ModelInfo, windows: WindowArray, steps: int, device_name: str, verbose: bool
) -> tuple[Model, float, dict[str, Any]]:
    """A calibrated copy, how far the windows were trusted, and a summary for metrics.json."""
    began, device, model = time.monotonic(), find_device(device_name), copy.deepcopy(shipped)
    trusted = trust(shipped, info, windows)
    assert info.settings.learning_rate
    changes = {"steps": steps, "learning_rate": info.settings.learning_rate / 2, "precision": native_precision(device)}
    settings, losses = info.settings.model_copy(update=changes), {}
    if trusted == 1:
        with own_torch_state(device), progress_bar("calibrate", steps * len(model.networks), verbose) as report:

            def work(index: int, step_done: Callable[[int], None]) -> None:
                losses[index] = _self_train(model.networks[index].to(device), info, windows, settings, index, step_done)

            side_by_side(work, range(len(model.networks)), device.type == "cpu" and settings.backbone == "cnn", report)
        remark = f"Calibrated on {len(windows)} windows: their statistics, then self-training."
    elif trusted:
        for network, before in zip(model.networks, shipped.networks, strict=True):
            adopt_statistics(network, windows)
            for new, old in zip(network.buffers(), before.buffers(), strict=True):
                if new.is_floating_point():
                    new.copy_(old.lerp(new, trusted))
        remark = f"The windows seem to lack some activities, so the model took just {trusted:.0%} of their statistics."
    else:
        remark = (
            "The windows are too few, or seem to hold one activity, so the model is unchanged. Record some of each."
        )
    summary = {
        "steps": steps * (trusted == 1),
        "train_seconds": round(time.monotonic() - began, 3),
        "device": device.type,
    }
    return (
        model.cpu().eval(),
        trusted,
        summary | {"remarks": [remark], "losses": [losses[key] for key in sorted(losses)]},
    )


def _self_train(
    network: Network,
    info: ModelInfo,
    windows: WindowArray,
    settings: Settings,
    index: int,
    report: Callable[[int], None],
) -> list[dict[str, float]]:
    assert settings.steps
    inputs = Inputs(network, Member(scaling_sd=settings.scaling_sd), windows, np.random.default_rng(0))
    network.in_bfloat16 = settings.precision == "bfloat16"
    network.head.requires_grad_(False)  # the head is all that is left of the source, so the features move to fit it
    method, feed = SelfTraining(network, settings, info.shares), _TargetFeed(inputs, settings.steps)
    history = train(network, method, feed, settings, (settings.seed, index), None, report)
    network.head.requires_grad_(True)
    adopt_statistics(network, windows)
    return history.losses
