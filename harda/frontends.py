"""Fixed transforms of raw windows that ship inside the model.

A stored model names its front end, so what a released name computes must never change.
"""

from collections.abc import Callable

import torch
from scipy.signal import firwin
from torch import Tensor, nn
from torch.nn import functional

from harda.data.windows import WindowSpec

LOWEST_DECIMATED_HZ = 50


def decimation(spec: WindowSpec) -> int:
    """The whole factor that brings the rate to between 50 and 100 Hz; 1 if it is below 100 Hz, or not known."""
    return max(int((spec.rate_hz or 0) // LOWEST_DECIMATED_HZ), 1)


class Decimate(nn.Module):
    """Filter out what the lower rate cannot hold, then keep every n-th sample."""

    taps: Tensor

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__()
        self.factor = decimation(spec)
        taps = firwin(8 * self.factor + 1, 0.8 / self.factor) if self.factor > 1 else [1.0]
        self.register_buffer("taps", torch.tensor(taps, dtype=torch.float32).repeat(spec.shape[0], 1, 1))

    def forward(self, windows: Tensor) -> Tensor:
        if self.factor == 1:
            return windows
        # Padding with each channel's mean, since a zero would be a step of tens of dB.
        mean = windows.mean(dim=-1, keepdim=True)
        padding = self.taps.shape[-1] // 2
        return mean + functional.conv1d(windows - mean, self.taps, None, self.factor, padding, groups=len(self.taps))


class InstanceNorm(nn.Module):
    """Standardise each channel of each input by itself."""

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__()

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.instance_norm(inputs)


FRONTENDS: dict[str, Callable[[WindowSpec], nn.Module]] = {
    "raw": nn.Identity,
    "decimate": Decimate,
    "instance-norm": InstanceNorm,
}
