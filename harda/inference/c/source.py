"""A tiny model as the text of C99 files. The templates repeat what `harda.networks.tiny` computes."""

import math
import re
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from jinja2 import Environment, PackageLoader, StrictUndefined
from torch import nn

from harda import __version__
from harda.data.reading.resample import default_gap
from harda.errors import HardaError
from harda.model.decoding import smoother_of
from harda.model.ensemble import Model
from harda.model.events import LEAST_SPREAD, EventDetector
from harda.networks import tiny

MARK = "/* Written by harda"


def _number(value: float) -> str:
    return np.format_float_scientific(np.float32(value), trim="0", exp_digits=1).removesuffix("e+0") + "f"


def _table(values: np.ndarray) -> str:
    spelled = map(str if values.dtype.kind == "i" else _number, values.ravel().tolist())
    return textwrap.fill(
        ", ".join(spelled), 120, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )


def _text(name: object) -> str:
    """A string literal in ASCII. Escapes are octal, which end after three digits, and ? is one for the trigraphs."""
    content = str(name).encode(errors="backslashreplace")
    return '"' + re.sub(rb"[^\w ,.:+()^%-]|(?<=[*/])/", lambda found: b"\\%03o" % found[0][0], content).decode() + '"'


_TEMPLATES = Environment(loader=PackageLoader(__package__), undefined=StrictUndefined, trim_blocks=True)
_TEMPLATES.filters |= {"number": _number, "table": _table, "text": _text}


@dataclass(frozen=True)
class _Layer:
    """The C type `layer`."""

    weights: np.ndarray
    scales: np.ndarray
    shifts: np.ndarray
    reach: int
    hop: int
    steps: int
    outputs: int


def sources(model: Model, header: str, prefix: str) -> dict[str, str]:
    """The text of model.c, model.h and check.c, which runs them. They know the header by the name `header`."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise HardaError(f"The prefix {prefix!r} is no name in C. Use a letter, and then letters, digits and _.")
    if re.search(r"""["'\\\x00-\x1f]|\?\?""", header):
        raise HardaError(f"C cannot include a file named {header!r}. Choose a plainer name.")
    values = _network(model) | _signal(model)
    values |= {"header": header, "p": prefix, "P": prefix.upper()}
    values["mark"] = f"{MARK} {__version__}. C99, with no heap and nothing but math.h. */"
    names = ("model.c", "model.h", "check.c")
    return {name: _TEMPLATES.get_template(f"{name}.jinja").render(values) + "\n" for name in names}


def _signal(model: Model) -> dict[str, Any]:
    info = model.info
    spec, rate_hz = info.spec, info.spec.rate_hz or 1.0
    return {
        "channels": spec.shape[0],
        "samples": spec.samples,
        "stride": spec.usual_stride,
        "rate_hz": spec.rate_hz or 0.0,
        "classes": info.classes,
        "names": spec.channels or [""] * spec.shape[0],
        "units": spec.units or [""] * spec.shape[0],
        "smoother": smoother_of(model) if info.transitions else None,
        "events": EventDetector(info) if info.events else None,
        "least_spread": LEAST_SPREAD,
        "floor": info.constants.smoothing_floor,
        "ceiling": min(info.profile.ceiling, float(np.finfo(np.float32).max)),
        "most_lost": math.floor(default_gap(rate_hz) * rate_hz) - 1,
    }


@torch.no_grad()
def _network(model: Model) -> dict[str, Any]:
    info, network = model.info, model.networks[0]
    backbone = network.backbone
    if len(model.networks) > 1 or type(backbone) is not tiny.Tiny or info.members[0].frontend != "raw":
        size = sum(weight.numel() for weight in model.parameters())
        raise HardaError(
            f"C is written for one tiny network, and this model of {size:,} parameters is too large or of another "
            "kind. Shrink it first: harda shrink RUN RECORDINGS --out SMALL, or model.shrink(X)."
        )
    layers, steps = [], info.spec.samples
    for block in backbone.blocks.children():
        layers.append(_layer(block, steps))
        steps = layers[-1].steps
    layers.append(_layer(backbone.dense, 1))
    sizes = [math.prod(network.input_shape), *(layer.steps * layer.outputs for layer in layers)]
    even, odd = max(sizes[0], sizes[2], sizes[4]), max(sizes[1], sizes[3])
    return {
        "used_channels": network.input_shape[0],
        "turn": None if model.turn is None else model.turn.numpy(),
        "sharpening": None if model.sharpening is None else model.sharpening.tolist(),
        "least_motion": None if model.least_motion is None else model.least_motion.numpy(),
        "centres": network.mean.numpy(),
        "gains": 1 / network.std.numpy(),
        "layers": layers,
        "head_weights": network.head.weight.numpy(),
        "head_biases": network.head.bias.numpy(),
        "wearer": _wearer(model),
        "paired": backbone.paired,
        "still": tiny.STILL,
        "smooth": tiny.SMOOTH,
        "even": even,
        "odd": odd,
        "stack_bytes": math.ceil((4 * (even + odd + layers[-1].reach + len(info.classes)) + 200) / 100) * 100,
    }


def _wearer(model: Model) -> dict[str, Any] | None:
    """The prototypes of a student that has been calibrated."""
    if model.wearer is None or model.prior is None:
        return None
    if model.channel_space is not None:
        raise HardaError("C has no channel statistics, which this calibrated model uses. Shrink it once more.")
    projection = model.prior.projection @ model.wearer.whitening
    tensors = model.wearer.state_dict() | {"projection": projection.T, "origin": model.prior.middle @ projection}
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def _layer(block: nn.Module, samples: int) -> _Layer:
    """A convolution or a dense layer, with the batch norm after it folded into each output's scale and shift."""
    linear, norm, _ = block.children()
    weight: torch.Tensor = linear.get_parameter("weight")
    if isinstance(linear, nn.Conv2d):
        weight, stride = weight[:, :, 0].mT, linear.stride[1]
    else:
        weight, stride = weight[:, None], 1
    outputs, taps, inputs = weight.shape
    whole, scales = tiny.eight_bit(weight)
    assert isinstance(norm, nn.BatchNorm1d | nn.BatchNorm2d)
    gains = norm.weight / (norm.get_buffer("running_var") + norm.eps).sqrt()
    shifts = norm.bias - gains * norm.get_buffer("running_mean")
    steps = (samples - taps) // stride + 1
    return _Layer(
        whole.int().numpy(),
        (gains * scales.flatten()).numpy(),
        shifts.numpy(),
        taps * inputs,
        stride * inputs,
        steps,
        outputs,
    )
