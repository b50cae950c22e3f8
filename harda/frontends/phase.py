"""Front ends for WiFi windows that hold cleaned phases after their amplitudes."""

import math

import torch
from torch import Tensor

from harda.data.phase import cleaning_of, without_phases
from harda.data.windows import WindowSpec
from harda.frontends.csi import Spectrogram
from harda.frontends.general import Frontend

_FLOOR = 1e-5  # of the power, as a share of a subcarrier's own


class OfAmplitudes(Frontend):
    """Any other front end, given the amplitudes alone."""

    def __init__(self, spec: WindowSpec, frontend: type[Frontend]) -> None:
        super().__init__(spec)
        self.inner, self.widens = frontend(without_phases(spec)), frontend.widens

    def fit(self, windows: Tensor) -> None:
        self.inner.fit(windows.chunk(2, dim=1)[0])

    def forward(self, windows: Tensor) -> Tensor:
        return self.inner(windows.chunk(2, dim=1)[0])


class PhaseDoppler(Spectrogram):
    """The typical subcarrier's Doppler spectrogram, from the complex channel less its static part.

    Amplitudes show how fast a path's length changes. With the phase, a path that grows shorter also differs from one
    that grows longer. It gives the log power at each speed, that against its mean in the window, and the direction.
    """

    needs_phase = True

    @classmethod
    def suits(cls, spec: WindowSpec) -> bool:
        return cleaning_of(spec.channels) is not None and super().suits(spec)

    def forward(self, windows: Tensor) -> Tensor:
        decibels, phases = windows.chunk(2, dim=1)
        decibels = decibels - decibels.mean(dim=1, keepdim=True)  # the receiver's gain
        sizes = ((decibels - decibels.amax(dim=-1, keepdim=True)) * (math.log(10) / 20)).exp()
        sizes = sizes / sizes.mean(dim=-1, keepdim=True)
        channel = super().forward(torch.cat([sizes * phases.cos(), sizes * phases.sin()], dim=1))
        # The basis is blind to a constant, and so to the room's static paths.
        (real_cos, imaginary_cos), (real_sin, imaginary_sin) = (each.chunk(2, dim=1) for each in self.frames(channel))
        rising = (real_cos + imaginary_sin).square() + (imaginary_cos - real_sin).square() + _FLOOR
        falling = (real_cos - imaginary_sin).square() + (imaginary_cos + real_sin).square() + _FLOOR
        power = (rising + falling).log().mean(dim=1)
        direction = ((rising - falling) / (rising + falling)).mean(dim=1)
        return torch.cat([power, power - power.mean(dim=-1, keepdim=True), direction], dim=1)
