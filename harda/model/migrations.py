"""From each released format of the model file to the next. The numbers here are what that release had in its code."""

import re
from typing import Any

import torch
from torch import Tensor

Facts = dict[str, Any]
Tensors = dict[str, Tensor]

_RENAMED_IN_3 = {
    r"^(members\.\d+)\.spread$": r"\1.std",
    r"^landmarks\.strangeness$": "novelty.scores",
    r"^landmarks\.": "novelty.",
    r"^levels\.say$": "channel_classifier.ensemble_weight",
    r"^levels\.": "channel_classifier.",
}
_ADDED_IN_3 = {
    "novelty": {"temperature": 0.15, "least_distance": 0.01},
    "channel_classifier": {"logit_scale": 6.0, "faded": 1.3},
}
_CONSTANTS_OF_2 = {
    "unknown_above": 0.5,
    "least_margin": 0.18,
    "margin_weight": 0.15,
    "novelty_slope": 4.0,
    "smoothing_power": 2.0,
    "smoothing_floor": 1e-3,
}


def migrated(version: int, facts: Facts, tensors: Tensors) -> tuple[Facts, Tensors]:
    """A file's contents as today's format has them."""
    if version < 3:
        facts = facts | {"trained_in_format": version}
    for migration in (_from_1, _from_2)[version - 1 :]:
        facts, tensors = migration(facts, tensors)
    return facts, tensors


def _from_1(facts: Facts, tensors: Tensors) -> tuple[Facts, Tensors]:
    """There, members differed only in their front ends."""
    members = [{"frontend": name, "backbone": facts["settings"]["backbone"]} for name in facts["frontends"]]
    return {key: value for key, value in facts.items() if key != "frontends"} | {"members": members}, tensors


def _from_2(facts: Facts, tensors: Tensors) -> tuple[Facts, Tensors]:
    # These two shaped no output, but only steps of adaptation that are gone.
    tensors = {name: x for name, x in tensors.items() if name not in ("levels_say", "landmarks.measures")}
    for old, new in _RENAMED_IN_3.items():
        tensors = {re.sub(old, new, name): x for name, x in tensors.items()}
    for part, numbers in _ADDED_IN_3.items():
        if f"{part}.middle" in tensors:
            tensors |= {f"{part}.{name}": torch.tensor(number) for name, number in numbers.items()}
    return facts | {"constants": _CONSTANTS_OF_2}, tensors
