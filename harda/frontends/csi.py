"""Front ends for WiFi amplitudes in dB. Each drops the room's static channel and which subcarrier is which."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from harda.data.windows import WindowSpec
from harda.frontends.general import Decimate, decimation, fourier_basis

_FRAME, _HOP = 16, 4  # samples, after decimation
_LAGS = (1, 2, 3, 4, 6, 8, 12, 16)
_FEW_LAGS = (1, 2, 4, 8, 16)
_MOST_FRAMES, _PARTS, _COURSE, _BANDS, _QUANTILES = 50, 7, 11, 10, 7


def _against_its_mean(levels: Tensor) -> Tensor:
    """What changes within the window, which a steady noise floor does not."""
    return levels - levels.mean(dim=-1, keepdim=True)


def _moves(changes: Tensor, lags: tuple[int, ...]) -> Tensor:
    """(batch, lags, time): how far the typical subcarrier moves over each lag."""
    reach, samples, moves = math.ceil(max(lags) / 2), changes.shape[-1], []
    padded = functional.pad(changes, (reach, reach), mode="reflect")
    for lag in lags:
        before, after = (padded.narrow(-1, reach - lag // 2 + shift, samples) for shift in (0, lag))
        moves.append((after - before).abs_().mean(dim=1))
    return torch.stack(moves, dim=1)


def _means_over(samples: int, parts: int) -> Tensor:
    """(samples, parts): a product with it gives the mean of each of so many even parts."""
    member = np.eye(parts)[np.arange(samples) * parts // samples]
    return torch.tensor(member / member.sum(axis=0), dtype=torch.float32)


class Spectrogram(Decimate):
    basis: Tensor

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__(spec)
        self.register_buffer("basis", fourier_basis(_FRAME).T[:, None] / _FRAME**0.5, persistent=False)

    @classmethod
    def suits(cls, spec: WindowSpec) -> bool:
        return len(spec.shape) == 2 and spec.samples // decimation(spec) >= 2 * _FRAME

    def changes(self, windows: Tensor) -> Tensor:
        return _against_its_mean(super().forward(windows))

    def frames(self, signals: Tensor) -> list[Tensor]:
        """The cosines' and the sines' parts of each signal: (batch, signals, frequencies, frames)."""
        parts = functional.conv1d(signals.flatten(0, 1).unsqueeze(1), self.basis, stride=_HOP)
        return list(parts.unflatten(0, (-1, signals.shape[1])).chunk(2, dim=2))

    def power(self, changes: Tensor) -> Tensor:
        cosine, sine = self.frames(changes)
        return cosine.square().addcmul_(sine, sine).add_(1e-3)


class Doppler(Spectrogram):
    """The typical subcarrier's spectrogram: as it is, against its mean, and without the receiver's gain."""

    def forward(self, windows: Tensor) -> Tensor:
        changes = self.changes(windows)
        plain, no_gain = (
            self.power(each).log_().mean(dim=1) for each in (changes, changes - changes.mean(1, keepdim=True))
        )
        return torch.cat([plain, _against_its_mean(plain), no_gain], dim=1)


class DopplerPower(Spectrogram):
    """Spectrograms of the total power, of what all subcarriers share, and of the rest."""

    def forward(self, windows: Tensor) -> Tensor:
        changes = self.changes(windows)
        shared = changes.mean(dim=1, keepdim=True)
        return torch.cat([self.power(each).mean(dim=1).log() for each in (changes, shared, changes - shared)], dim=1)


class Lags(Spectrogram):
    """How far the channel moves over each of several lags, against that lag's mean in the window."""

    def forward(self, windows: Tensor) -> Tensor:
        changes = self.changes(windows)
        hop = _HOP if changes.shape[-1] >= 100 else _HOP // 2
        return _against_its_mean((functional.avg_pool1d(_moves(changes, _LAGS), 2 * hop, hop) + 0.02).log())


class Movement(Spectrogram):
    """One value of each of many measures of how the channel moves: how far, how regularly, and when. It has no time."""

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__(spec)
        samples = math.ceil(spec.samples / self.factor)
        frames = min(samples // 2, _MOST_FRAMES)
        self.register_buffer("framing", _means_over(samples, frames), persistent=False)
        self.register_buffer("parts", _means_over(samples, _PARTS), persistent=False)
        self.register_buffer("course", _means_over(frames, _COURSE), persistent=False)
        for name, length in (("fast", samples), ("slow", frames)):
            cycles, centres = np.arange(1, length // 2 + 1), np.geomspace(1, length / 2.5, _BANDS)
            bands = np.exp(-0.5 * (np.log(cycles[:, None] / centres) / 0.25) ** 2) + 1e-9
            self.register_buffer(f"{name}_basis", fourier_basis(length) / length**0.5, persistent=False)
            self.register_buffer(name, torch.tensor(np.vstack([bands, bands]) / bands.sum(0)).float(), persistent=False)
        around = np.arange(frames)[:, None] + np.linspace(-frames / 3, frames / 3, _COURSE).round().astype(int)
        self.register_buffer("around", torch.tensor(around.clip(0, frames - 1)), persistent=False)
        self.ranks = np.linspace(0, frames - 1, _QUANTILES).round().astype(int).tolist()

    def forward(self, windows: Tensor) -> Tensor:
        changes = self.changes(windows)
        shared = changes.mean(dim=1, keepdim=True)
        own = changes - shared  # without the receiver's gain
        measures = [*self._of_moves(own), *self._of_layout(own), self._bands(own, "fast"), self._bands(shared, "fast")]
        return torch.cat([measure.flatten(1) for measure in measures], dim=1).unsqueeze(-1)

    def _bands(self, signals: Tensor, name: str) -> Tensor:
        power = (signals @ self.get_buffer(f"{name}_basis")).square_().mean(dim=1)
        levels = (power @ self.get_buffer(name) + 1e-4).log()
        return torch.cat([levels, _against_its_mean(levels)], dim=1)

    def _of_moves(self, changes: Tensor) -> list[Tensor]:
        """Of each lag's move over time: its quantiles, its course as it is and around its peak, and its rhythm."""
        moves = (_moves(changes, _FEW_LAGS) @ self.get_buffer("framing") + 0.02).log()
        quantiles, relative = moves.sort(dim=-1).values[..., self.ranks], _against_its_mean(moves)
        overall = functional.avg_pool1d(relative.mean(dim=1, keepdim=True), 5, 1, 2)
        peak = (4 * overall / (overall.std(dim=-1, keepdim=True) + 0.01)).softmax(dim=-1)
        level = moves.mean(dim=-1)
        return [
            level,
            _against_its_mean(level),
            quantiles - level[..., None],
            relative @ self.get_buffer("course"),
            (relative[..., self.get_buffer("around")] * peak[..., None]).sum(dim=2),
            *(self._bands(each, "slow") for each in relative.chunk(2, dim=1)),
        ]

    def _of_layout(self, changes: Tensor) -> list[Tensor]:
        """How far the channel ends up from where it was, between parts of the window; and in how many ways it moves."""
        parts = changes @ self.get_buffer("parts")
        apart = ((parts[..., None] - parts[..., None, :]).abs().mean(dim=1) + 0.02).log()
        pairs = [row * _PARTS + column for row in range(_PARTS) for column in range(row)]
        measures = [_against_its_mean(apart.flatten(1)[:, pairs])]
        for each in (changes, changes[..., 2:] - changes[..., :-2]):
            gram = each @ each.mT
            gram = gram / (gram.diagonal(dim1=1, dim2=2).sum(dim=1)[:, None, None] + 1e-6)
            measures += [(power.square().sum(dim=(1, 2)) + 1e-9).log()[:, None] for power in (gram, gram @ gram)]
        return measures
