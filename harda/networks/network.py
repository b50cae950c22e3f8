"""One network, from raw window to class scores."""

import copy
import inspect
from collections.abc import Callable
from functools import partial
from typing import Self

import torch
from torch import Tensor, nn

from harda.configs.recipe import Member
from harda.data.windows import WindowSpec
from harda.errors import HardaError
from harda.frontends import Frontend, new_frontend
from harda.networks import find_backbone

Backbone = nn.Module | Callable[..., nn.Module]


class Network(nn.Module):
    """Raw windows -> front end -> standardisation -> backbone -> head.

    Training enters at `encode`, with inputs that each domain has standardised by its own statistics.
    """

    mean: Tensor
    std: Tensor
    in_bfloat16 = False  # the backbone, in training; the small layers after it would lose more to casts than gain

    def __init__(self, shape: tuple[int, ...], frontend: Frontend, backbone: Backbone, classes: int) -> None:
        super().__init__()
        self.frontend = frontend
        example = frontend(torch.zeros(2, *shape))
        self.input_shape = tuple(example.shape[1:])
        per_channel = (example.shape[1],) + (1,) * (example.ndim - 2)
        self.register_buffer("mean", torch.zeros(per_channel))
        self.register_buffer("std", torch.ones(per_channel))
        own = copy.deepcopy(backbone) if isinstance(backbone, nn.Module) else backbone(self.input_shape)
        self.backbone = own.float().cpu()
        self.head = nn.Linear(_embedding_size(self.backbone, example), classes)
        self.moved_to(torch.device("cpu"))

    @classmethod
    def of(cls, member: Member, spec: WindowSpec, classes: int, own: Backbone | None = None) -> Self:
        """The member's network, with new weights. `own` is its backbone, where that is not one of harda's."""
        backbone = find_backbone(member.backbone) if own is None else own
        if member.arguments:
            try:
                inspect.signature(backbone).bind(spec.shape, **member.arguments)
            except TypeError as error:
                raise HardaError(
                    f"The recipe's arguments do not fit the backbone {member.backbone}: {error}."
                ) from None
            backbone = partial(backbone, **member.arguments)
        return cls(spec.shape, new_frontend(member.frontend, spec), backbone, classes)

    def moved_to(self, device: torch.device) -> Self:
        for weight in self.to(device).backbone.parameters():
            if weight.ndim == 4:
                weight.data = fastest_layout(weight.data)
        return self

    def standardise(self, windows: Tensor) -> Tensor:
        return self.scaled(self.frontend(windows))

    def scaled(self, inputs: Tensor) -> Tensor:
        """What the front end gave, as the backbone takes it."""
        return (inputs - self.mean) / self.std

    def encode(self, inputs: Tensor) -> Tensor:
        """Standardised inputs to (batch, features). It is float32 at any training precision, as are the losses."""
        if not (self.in_bfloat16 and self.training) or getattr(self.backbone, "stays_float32", False):
            return self.backbone(inputs).float()
        with torch.autocast(inputs.device.type, torch.bfloat16):
            return self.backbone(inputs).float()

    def classify(self, features: Tensor) -> Tensor:
        """(batch, features) to logits, (batch, classes)."""
        return self.head(features)

    def forward(self, windows: Tensor) -> Tensor:
        return self.classify(self.encode(self.standardise(windows)))


def fastest_layout(planes: Tensor) -> Tensor:
    """Channels last in memory, except on MPS, where batch norm's gradient is then wrong (PyTorch's issue 175189)."""
    return planes.contiguous(memory_format=torch.contiguous_format if planes.is_mps else torch.channels_last)


def series_shape(shape: tuple[int, ...]) -> tuple[int, int]:
    """Channels and samples, for a backbone that takes time series only."""
    if len(shape) != 2:
        raise HardaError(
            f"This backbone takes time series, not inputs of shape {shape}. For images use lenet, small or large."
        )
    return shape[0], shape[1]


def _embedding_size(backbone: nn.Module, example: Tensor) -> int:
    name, shape = type(backbone).__name__, tuple(example.shape)
    try:
        with torch.no_grad():
            features = backbone.eval()(example)
    except (RuntimeError, ValueError) as error:
        raise HardaError(f"The backbone {name} fails on a batch of shape {shape}: {error}") from error
    if not isinstance(features, Tensor) or features.ndim != 2:
        got = tuple(features.shape) if isinstance(features, Tensor) else type(features).__name__
        raise HardaError(f"The backbone {name} must map {shape} to (batch, features), but gives {got}.")
    return features.shape[1]
