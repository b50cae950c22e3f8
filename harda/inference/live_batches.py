"""The windows of many wearers through their models at once, since a batch costs little more than one window."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from harda.model.ensemble import Model, Outputs
from harda.model.prototypes import WearerPrototypes
from harda.networks.batches import batches, keep_freed_memory

_SHARED = tuple(name for name in (*Model.TENSORS, *Model.PARTS, "fallback") if name not in ("turn", "wearer"))


class Encoded(NamedTuple):
    """What a wearer's model has made of some windows."""

    model: Model
    windows: np.ndarray  # turned by it
    points: np.ndarray  # the members' joined features
    probabilities: np.ndarray  # the members' own
    outputs: Outputs


def encoded(asked: Sequence[tuple[Model, np.ndarray]]) -> list[Encoded]:
    """For each model and its windows, as they were recorded. The models must have the same members."""
    keep_freed_memory()
    models, turned = [model for model, _ in asked], [model.turned(windows)[:] for model, windows in asked]
    counts = np.array([len(windows) for windows in turned])
    owners, windows = np.repeat(np.arange(len(models)), counts), np.concatenate(turned)
    with torch.inference_mode():
        frontends = models[0].shared_frontends()
        parts = (models[0].encode(batch, frontends) for batch in batches(windows))
        points, probabilities = map(torch.cat, zip(*parts, strict=True))
        outputs = Outputs(*(np.empty(shape, np.float32) for shape in (probabilities.shape, len(owners), len(owners))))
        for places in _alike(models):
            rows = np.flatnonzero(np.isin(owners, places))
            model = _for_each_window([models[owner] for owner in owners[rows]])
            answers = model.answer(torch.from_numpy(windows[rows]), points[rows], probabilities[rows])
            for output, answer in zip(outputs, answers, strict=True):
                output[rows] = answer.numpy()
    columns = points.numpy(), probabilities.numpy(), *outputs
    own = ([column[first:stop] for column in columns] for first, stop in itertools.pairwise([0, *counts.cumsum()]))
    return [
        Encoded(model, windows, own_points, own_probabilities, Outputs(*rest))
        for model, windows, (own_points, own_probabilities, *rest) in zip(models, turned, own, strict=True)
    ]


def _alike(models: Sequence[Model]) -> list[list[int]]:
    """The places of the models that differ only in their turn and their prototypes."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for place, model in enumerate(models):
        key = (model.wearer is None, *(id(getattr(model, name)) for name in _SHARED))
        groups.setdefault(key, []).append(place)
    return list(groups.values())


def _for_each_window(models: Sequence[Model]) -> Model:
    """One model that answers the first window as the first of these would, the second as the second, and so on."""
    first = models[0]
    if all(model.wearer is first.wearer for model in models):
        return first
    buffers = [dict(model.wearer.named_buffers(remove_duplicate=False)) for model in models if model.wearer]
    stacked = {name: torch.stack([own[name] for own in buffers]) for name in buffers[0]}
    return first.replace(wearer=WearerPrototypes(**stacked))
