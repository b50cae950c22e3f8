"""Raincoat's encoder (He et al. 2023): the features of `cnn`, and beside them those of the window's spectrum."""

import torch
from torch import Tensor, nn

from harda.networks.cnn import CNN
from harda.networks.network import series_shape

_MOST_MODES, _MOST_MIXES = 64, 16


class TimeFrequency(nn.Module):
    """Raincoat's encoder (He et al. 2023), with one branch over time and one over frequency."""

    side_by_side = True
    waves: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        channels, samples = series_shape(shape)
        modes, mixes = min(max(samples // 2, 1), _MOST_MODES), min(channels, _MOST_MIXES)
        # The Fourier transform under a Hann window, as a real matrix, since ONNX has no complex numbers.
        angles = torch.outer(torch.arange(samples), torch.arange(modes)) * (2 * torch.pi / samples)
        taper = torch.hann_window(samples)[:, None] / samples**0.5
        self.register_buffer("waves", torch.hstack([angles.cos(), -angles.sin()]) * taper, persistent=False)
        self.mixing = nn.Parameter(torch.randn(2, modes, channels, mixes) / channels**0.5)  # real and imaginary
        self.merge = nn.Sequential(nn.Conv1d(mixes, 1, 3, padding=1, bias=False), nn.Flatten(), nn.LayerNorm(2 * modes))
        self.time = CNN(shape)

    def spectrum(self, windows: Tensor) -> Tensor:
        """(batch, mixes, 2 x modes): each low frequency mixes the channels in its own way; amplitudes, then phases."""
        x, y = (windows @ self.waves).permute(2, 0, 1).chunk(2)
        u, v = self.mixing
        real, imaginary = (x @ u - y @ v).float(), (x @ v + y @ u).float()
        amplitude = (real.square() + imaginary.square() + 1e-6).sqrt()
        phase = 2 * torch.atan(imaginary / (amplitude + real + 1e-3))  # atan2, with a gradient that stays finite
        return torch.cat([amplitude, phase]).permute(1, 2, 0)

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, channels, time) to (batch, 2 x modes + 64)."""
        return torch.cat([self.merge(self.spectrum(windows)).float(), self.time(windows).float()], dim=1)
