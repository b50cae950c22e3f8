"""Front ends for any signal."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from harda.data.filters import windowed_sinc
from harda.data.windows import WindowSpec

LOWEST_DECIMATED_HZ = 50
_REACH = 4  # of the filter, in output samples each way


class Frontend(nn.Module):
    """From raw windows to the backbone's inputs, with no weights to train. This one changes nothing."""

    widens = False  # whether it gives many more channels than it takes, which a costly backbone may not afford
    needs_phase = False  # all others are given WiFi's amplitudes alone

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__()

    @classmethod
    def suits(cls, spec: WindowSpec) -> bool:
        return True

    def fit(self, windows: Tensor) -> None:
        """Take what it needs to know of the signal's size from a sample of the source."""

    def forward(self, windows: Tensor) -> Tensor:
        return windows


def fourier_basis(samples: int) -> Tensor:
    """(samples, 2 x frequencies): tapered cosines and then sines, from one cycle up. A product needs no FFT in ONNX."""
    angles = 2 * np.pi * np.outer(np.arange(samples), np.arange(1, samples // 2 + 1)) / samples
    taper = np.hanning(samples + 2)[1:-1, None]
    basis = np.hstack([np.cos(angles), np.sin(angles)]) * taper
    return torch.tensor(basis - taper * basis.sum(axis=0) / taper.sum(), dtype=torch.float32)  # blind to a constant


def decimation(spec: WindowSpec) -> int:
    """The whole factor that brings the rate to between 50 and 100 Hz; 1 if it is below 100 Hz, or not known."""
    return max(int((spec.rate_hz or 0) // LOWEST_DECIMATED_HZ), 1)


class Decimate(Frontend):
    """Filter out what the lower rate cannot hold, then keep every n-th sample."""

    taps: Tensor

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__(spec)
        self.factor = decimation(spec)
        window = np.hamming(2 * _REACH * self.factor + 1)
        taps = windowed_sinc(0.8 / self.factor, window) if self.factor > 1 else [1.0]
        self.register_buffer("taps", torch.tensor(taps, dtype=torch.float32).repeat(spec.shape[0], 1, 1))

    @classmethod
    def suits(cls, spec: WindowSpec) -> bool:
        return len(spec.shape) == 2

    def forward(self, windows: Tensor) -> Tensor:
        if self.factor == 1:
            return windows
        # Padding with each channel's mean, since a zero would be a step of tens of dB.
        mean = windows.mean(dim=-1, keepdim=True)
        # Polyphase form: each run of `factor` samples is one step's channels. All of the signal's have the same taps.
        runs = windows - mean
        if short := -windows.shape[-1] % self.factor:
            runs = functional.pad(runs, (0, short))
        runs = runs.reshape(-1, 1, runs.shape[-1] // self.factor, self.factor).permute(0, 3, 1, 2)
        taps = functional.pad(self.taps[0, 0], (0, self.factor - 1)).view(-1, self.factor).T[None, :, None]
        return mean + functional.conv2d(runs, taps, padding=(0, _REACH)).view(-1, len(self.taps), runs.shape[-1])


class InstanceNorm(Frontend):
    """Standardise each channel of each input by itself."""

    def forward(self, inputs: Tensor) -> Tensor:
        return functional.instance_norm(inputs)
