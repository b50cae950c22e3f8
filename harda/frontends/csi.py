"""Front ends for WiFi amplitudes in dB. Each drops the room's static channel and which subcarrier is which."""

import torch
from torch import Tensor
from torch.nn import functional

from harda.data.windows import WindowSpec
from harda.frontends.general import Decimate, decimation, fourier_basis

_FRAME, _HOP = 16, 4  # samples, after decimation
_LAGS = (1, 2, 3, 4, 6, 8, 12, 16)


def _against_its_mean(levels: Tensor) -> Tensor:
    """What changes within the window, which a steady noise floor does not."""
    return levels - levels.mean(dim=-1, keepdim=True)


class _Spectrogram(Decimate):
    basis: Tensor

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__(spec)
        self.register_buffer("basis", fourier_basis(_FRAME).T[:, None] / _FRAME**0.5, persistent=False)

    @classmethod
    def suits(cls, spec: WindowSpec) -> bool:
        return len(spec.shape) == 2 and spec.samples // decimation(spec) >= 2 * _FRAME

    def changes(self, windows: Tensor) -> Tensor:
        return _against_its_mean(super().forward(windows))

    def power(self, changes: Tensor) -> Tensor:
        """(batch, subcarriers, frequencies, frames)."""
        parts = functional.conv1d(changes.flatten(0, 1).unsqueeze(1), self.basis, stride=_HOP).square()
        cosine, sine = parts.unflatten(0, (-1, changes.shape[1])).chunk(2, dim=2)
        return cosine + sine + 1e-3


class Doppler(_Spectrogram):
    """The typical subcarrier's spectrogram: as it is, against its mean, and without the receiver's gain."""

    def forward(self, windows: Tensor) -> Tensor:
        changes = self.changes(windows)
        plain, no_gain = (
            self.power(each).log().mean(dim=1) for each in (changes, changes - changes.mean(1, keepdim=True))
        )
        return torch.cat([plain, _against_its_mean(plain), no_gain], dim=1)


class DopplerPower(_Spectrogram):
    """Spectrograms of the total power, of what all subcarriers share, and of the rest."""

    def forward(self, windows: Tensor) -> Tensor:
        changes = self.changes(windows)
        shared = changes.mean(dim=1, keepdim=True)
        return torch.cat([self.power(each).mean(dim=1).log() for each in (changes, shared, changes - shared)], dim=1)


class Lags(_Spectrogram):
    """How far the channel moves over each of several lags, against that lag's mean in the window."""

    def forward(self, windows: Tensor) -> Tensor:
        changes, moves = self.changes(windows), []
        for lag in _LAGS:
            padded = functional.pad(changes, (lag // 2, lag - lag // 2), mode="reflect")
            moves.append((padded[..., lag:] - padded[..., :-lag]).abs().mean(dim=1))
        hop = _HOP if changes.shape[-1] >= 100 else _HOP // 2
        return _against_its_mean((functional.avg_pool1d(torch.stack(moves, dim=1), 2 * hop, hop) + 0.02).log())
