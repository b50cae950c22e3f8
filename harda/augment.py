"""Random transforms for training. Each takes (batch, channels, time) and draws anew for every window."""

import numpy as np
import torch
from torch import Tensor


def drawn(values: np.ndarray, like: Tensor) -> Tensor:
    """Random numbers as a tensor beside `like`. They come from numpy, so that a seed means the same on any device."""
    return torch.from_numpy(values.astype(np.float32)).to(like.device, non_blocking=True)


def scale(windows: Tensor, rng: np.random.Generator, sd: float) -> Tensor:
    """Multiply each channel by a gain from N(1, sd)."""
    gains = rng.normal(1.0, sd, windows.shape[:2] + (1,) * (windows.ndim - 2))
    return windows * drawn(gains, windows)
