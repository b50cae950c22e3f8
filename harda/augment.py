"""Random transforms for training. Each takes (batch, channels, time) and draws anew for every window."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from harda.configs.recipe import Augmentations
from harda.data.axes import sensor_turn
from harda.data.phase import cleaning_of
from harda.data.sensors import Sensor, devices, optional_sensors
from harda.data.windows import WindowSpec
from harda.errors import HardaError
from harda.registry import find

Augmentation = Callable[[Tensor, np.random.Generator], Tensor]
AUGMENTATIONS = {
    "turn": "harda.augment:turn",
    "warp": "harda.augment:warp",
    "vigour": "harda.augment:vigour",
    "drop_sensors": "harda.augment:drop_sensors",
    "narrow_band": "harda.augment:narrow_band",
    "crop": "harda.vision.augment:crop",
    "flip": "harda.vision.augment:flip",
    "random_convolution": "harda.vision.augment:random_convolution",
}


def augmentations(chosen: Augmentations, spec: WindowSpec) -> list[Augmentation]:
    """A recipe's table as functions. A model file stores that table, so it can name only harda's own."""
    functions: list[Augmentation] = []
    for name, arguments in chosen.items():
        if name not in AUGMENTATIONS:
            raise HardaError(f"Unknown augmentation {name!r}. Choose from {', '.join(AUGMENTATIONS)}.")
        function = find("augmentation", name, AUGMENTATIONS)
        signature = inspect.signature(function)
        known = {"devices": devices(spec.channels)} if "devices" in signature.parameters else {}
        try:
            signature.bind("windows", "rng", **known, **arguments)
        except TypeError as error:
            raise HardaError(f"The recipe's arguments do not fit the augmentation {name}: {error}.") from None
        functions.append(partial(function, **known, **arguments))
    return [partial(_with_phases, function=each) for each in functions] if cleaning_of(spec.channels) else functions


def check_augmentations(chosen: Augmentations, spec: WindowSpec) -> None:
    """Try each on blank windows, so that a mistake in a recipe is named before any training."""
    for name, function in zip(chosen, augmentations(chosen, spec), strict=True):
        try:
            function(torch.zeros(2, *spec.shape), np.random.default_rng(0))
        except (ValueError, TypeError, IndexError, RuntimeError) as error:
            raise HardaError(
                f"The recipe's augmentation {name} cannot run with {chosen[name]} on inputs of shape {spec.shape}."
                " Its arguments are numbers from 0 up, and only `crop`, `flip` and `random_convolution` are for images."
            ) from error


def _with_phases(windows: Tensor, rng: np.random.Generator, function: Augmentation) -> Tensor:
    """WiFi's amplitudes and its phases get the same draws, the phases once they are unwrapped about their mean."""
    amplitudes, phases = windows.chunk(2, dim=1)
    mean = torch.atan2(phases.sin().sum(dim=-1, keepdim=True), phases.cos().sum(dim=-1, keepdim=True))
    phases = mean + (phases - mean + np.pi) % (2 * np.pi) - np.pi
    return torch.cat([function(amplitudes, copy.deepcopy(rng)), function(phases, rng)], dim=1)


def drawn(values: np.ndarray, like: Tensor) -> Tensor:
    """Random numbers as a tensor beside `like`. They come from numpy, so that a seed means the same on any device."""
    return sent(torch.from_numpy(values.astype(np.float32)), like.device)


def sent(tensor: Tensor, device: torch.device) -> Tensor:
    """On MPS, a copy that does not block can read a temporary after it was freed (PyTorch's issue 189690)."""
    return tensor.to(device, non_blocking=device.type == "cuda")


def scale(windows: Tensor, rng: np.random.Generator, sd: float) -> Tensor:
    """Multiply each channel by a gain from N(1, sd)."""
    gains = rng.normal(1.0, sd, windows.shape[:2] + (1,) * (windows.ndim - 2))
    return windows * drawn(gains, windows)


def drop(inputs: Tensor, rng: np.random.Generator, share: float) -> Tensor:
    """Dropout, which draws from `rng` and not from torch's global generator."""
    return inputs * drawn((rng.random(inputs.shape, np.float32) >= share) / (1 - share), inputs)


def vigour(windows: Tensor, rng: np.random.Generator, sd: float) -> Tensor:
    """Make all the motion stronger or weaker by one log-normal gain. Each channel's mean, such as gravity, stays."""
    mean = windows.mean(dim=-1, keepdim=True)
    return mean.lerp(windows, drawn(rng.lognormal(0, sd, (len(windows), 1, 1)), windows))


def warp(windows: Tensor, rng: np.random.Generator, sd: float, shift: float = 0.15) -> Tensor:
    """Play each window at a log-normal speed, moved by up to `shift` of its length. Its ends are reflected."""
    count, last = len(windows), windows.shape[-1] - 1
    centres = last * (0.5 + rng.uniform(-shift, shift, (count, 1)))
    places = np.abs(centres + (np.arange(last + 1) - last / 2) * rng.lognormal(0, sd, (count, 1)))
    index = drawn(np.abs(last - np.abs(last - places)).round().clip(0, last), windows).long()
    return windows.gather(2, index.unsqueeze(1).expand_as(windows))


def turn(
    windows: Tensor,
    rng: np.random.Generator,
    devices: Sequence[Mapping[Sensor, list[int]]],
    degrees: float,
    mirror: bool = False,
) -> Tensor:
    """Rotate each device's sensors together by about `degrees`; with `mirror`, also flip any of its axes."""
    if not devices:
        return windows
    count, channels = windows.shape[:2]
    matrices = np.tile(np.eye(channels, dtype=np.float32), (count, 1, 1))
    for device in devices:
        turns = Rotation.from_rotvec(rng.normal(0, degrees / np.sqrt(3), (count, 3)), degrees=True).as_matrix()
        if mirror:
            turns = turns * rng.choice([-1, 1], (count, 1, 3))
        for sensor, axes in device.items():
            matrices[:, np.array(axes)[:, None], axes] = sensor_turn(sensor, turns) if mirror else turns
    return drawn(matrices, windows) @ windows


def drop_sensors(
    windows: Tensor, rng: np.random.Generator, devices: Sequence[Mapping[Sensor, list[int]]], share: float
) -> Tensor:
    """In this share of the windows, the gyroscopes, the magnetometers or both read 0, as on a device with none."""
    kinds = list(optional_sensors(devices).values())
    if not kinds:
        return windows
    subsets = rng.integers(1, 2 ** len(kinds), len(windows)) * (rng.random(len(windows)) < share)
    kept = np.ones((*windows.shape[:2], 1))
    for bit, channels in enumerate(kinds):
        kept[np.ix_(subsets >> bit & 1 == 1, channels)] = 0
    return windows * drawn(kept, windows)


def narrow_band(windows: Tensor, rng: np.random.Generator) -> Tensor:
    """Keep a random third of WiFi's neighbouring subcarriers, each thrice, as another antenna would hear the room."""
    count, channels = windows.shape[:2]
    index = rng.integers(0, channels - (channels - 1) // 3, (count, 1)) + np.arange(channels) // 3
    return windows.gather(1, drawn(index, windows).long().unsqueeze(2).expand_as(windows))
