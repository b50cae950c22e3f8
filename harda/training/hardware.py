"""Choosing the device and the precision, and keeping torch's global random state the host's own."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from harda.errors import HardaError

_ONE_AT_A_TIME = threading.RLock()  # threads share that state, so two fits at once would not repeat


def find_device(name: str) -> torch.device:
    """`auto` is CUDA, else MPS, else the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    kind, _, index = (present[0] if name == "auto" else name.lower()).partition(":")
    if kind not in present or (index and not (index.isdecimal() and int(index) < counts[kind])):
        raise HardaError(f"There is no device {name!r} here. Choose from auto, {', '.join(present)}.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def native_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def seed_torch(device: torch.device, rng: np.random.Generator) -> None:
    """Seed what modules draw from: initial weights, dropout and noise. Call it inside `own_torch_state`."""
    seed = int(rng.integers(2**63))
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


@contextmanager
def own_torch_state(device: torch.device) -> Iterator[None]:
    """Turn gradients on, and afterwards put the host's random state back."""
    on_cpu = device.type == "cpu"
    forked = torch.random.fork_rng([] if on_cpu else [device], device_type="cuda" if on_cpu else device.type)
    with _ONE_AT_A_TIME, forked, torch.enable_grad():
        yield
