"""Front ends for worn sensors. Each keeps what an activity has in common between people, and drops some of the rest."""

import numpy as np
import torch
from torch import Tensor

from harda.data.sensors import devices
from harda.data.windows import WindowSpec
from harda.frontends.general import Frontend, fourier_basis

# Shares of a sensor's usual motion, below which a window counts as still: its noise is not blown up to full size.
_STILL, _SILENT = 0.05, 0.012
_BANDS = 8
_NEIGHBOURS = 24  # a channel is correlated with so many, since all pairs would grow as the square


def _norm(vectors: Tensor) -> Tensor:
    """Over the axes of (..., axes, time)."""
    return (vectors.square().sum(dim=-2, keepdim=True) + 1e-8).sqrt()


def _chosen(values: Tensor, places: list[int]) -> Tensor:
    """`values[:, places]`, which is slower, most of all in ONNX."""
    if places == list(range(places[0], places[-1] + 1)):
        return values[:, places[0] : places[-1] + 1]
    return values.index_select(1, torch.tensor(places).to(values.device))


def _along(vectors: Tensor, direction: Tensor) -> Tensor:
    return (vectors * direction).sum(dim=-2, keepdim=True)


class _Motion(Frontend):
    """Takes each three-axis sensor as one vector; where the names show none, each channel by itself."""

    widens = True
    axes: Tensor
    usual: Tensor

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__(spec)
        groups: list[list[int]] = []
        self.posed: list[int] = []  # sensors whose mean is a direction, of gravity or of north
        self.upright: list[int] = []  # for each sensor, the accelerometer on its device, if all have one
        named = set[int]()
        for device in devices(spec.channels):
            first, kinds = len(groups), [sensor.kind for sensor in device]
            for sensor, axes in device.items():
                named.update(axes)
                if sensor.kind not in ("linear_acc", "gravity") or "acc" not in kinds:  # else the total has it already
                    self.posed += [len(groups)] * (sensor.kind in ("acc", "mag", "gravity"))
                    self.upright += [first] * (kinds[0] == "acc")
                    groups.append(axes)
        self.others = [channel for channel in range(spec.shape[0]) if channel not in named] if groups else []
        if not groups:
            groups, self.posed = [[channel] for channel in range(spec.shape[0])], list(range(spec.shape[0]))
        self.framed = len(self.upright) == len(groups)
        self.register_buffer("axes", torch.tensor(groups))
        self.register_buffer("usual", torch.ones(len(groups), 1, 1))
        self.register_buffer(
            "centred", torch.tensor([float(i in self.posed) for i in range(len(groups))])[:, None, None]
        )

    @classmethod
    def suits(cls, spec: WindowSpec) -> bool:
        return len(spec.shape) == 2 and spec.samples >= 8

    def fit(self, windows: Tensor) -> None:
        self.usual.fill_(1)
        usual = self.split(windows)[1].square().sum(dim=2).mean(dim=(0, 2)).sqrt()
        self.usual.copy_(torch.where(usual > 0, usual, 1.0)[:, None, None])

    def split(self, windows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each sensor's mean, its motion about that mean, and the motion's size: (batch, sensors, axes, time) or 1."""
        vectors = windows.index_select(1, self.axes.flatten()).unflatten(1, self.axes.shape) / self.usual
        mean = vectors.mean(dim=-1, keepdim=True) * self.get_buffer("centred")
        motion = vectors - mean
        return mean, motion, (motion.square().sum(dim=2, keepdim=True).mean(dim=3, keepdim=True) + 1e-8).sqrt()

    def up(self, mean: Tensor) -> Tensor:
        """For each sensor, the direction of gravity on its device."""
        return _chosen(mean / _norm(mean), self.upright)

    def joined(self, windows: Tensor, parts: list[Tensor]) -> Tensor:
        """The parts as channels of one length, and after them the channels that are no sensor's."""
        channels = [part.flatten(1, 2).expand(-1, -1, windows.shape[-1]) for part in parts]
        return torch.cat([*channels, _chosen(windows, self.others)] if self.others else channels, dim=1)


class Shape(_Motion):
    """The motion at unit size, with its size and the posture apart, so that vigour does not hide an activity's form."""

    def forward(self, windows: Tensor) -> Tensor:
        mean, motion, size = self.split(windows)
        parts = [motion / (size + _STILL), (size + _SILENT).log()]
        if self.posed:
            parts.append(_chosen(mean, self.posed))
        if self.axes.shape[1] > 1:
            parts += [_norm(motion), *([_norm(_chosen(mean + motion, self.posed))] if self.posed else [])]
        return self.joined(windows, parts)


class Heading(_Motion):
    """The motion along gravity, forwards and sideways, which is the same however the device is turned.

    Forwards is the level direction in which acceleration goes with the change of the vertical one, as in each stride.
    """

    @classmethod
    def suits(cls, spec: WindowSpec) -> bool:
        return super().suits(spec) and _Motion(spec).framed

    def forward(self, windows: Tensor) -> Tensor:
        mean, motion, size = self.split(windows)
        unit, up = motion / (size + _STILL), self.up(mean)
        vertical = _along(unit, up)
        level = _chosen(unit - vertical * up, self.upright)
        rise = _chosen(vertical[..., 4:] - vertical[..., :-4], self.upright)
        forward = (level[..., 2:-2] * rise).mean(dim=-1, keepdim=True)
        forward = forward / (_norm(forward) + 0.01)
        sideways = up.roll(-1, 2) * forward.roll(1, 2) - up.roll(1, 2) * forward.roll(-1, 2)
        # Which axis is up, but not which way: a phone may be upside down.
        tilt = _chosen(up, sorted(set(self.upright))).abs()
        return self.joined(
            windows, [vertical, _along(unit, forward), _along(unit, sideways), (size + _SILENT).log(), tilt]
        )


class Spectra(_Motion):
    """One value of each of many measures: power by band, skew, and how the channels move together. It has no time."""

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__(spec)
        cycles, centres = np.arange(1, spec.samples // 2 + 1), np.geomspace(2, spec.samples / 3, _BANDS)
        bands = np.exp(-0.5 * (np.log(cycles[:, None] / centres) / 0.3) ** 2)
        self.register_buffer("basis", fourier_basis(spec.samples), persistent=False)
        self.register_buffer("bands", torch.tensor(np.vstack([bands, bands]), dtype=torch.float32), persistent=False)

    @classmethod
    def suits(cls, spec: WindowSpec) -> bool:
        return len(spec.shape) == 2 and 16 <= spec.samples <= 1024

    def forward(self, windows: Tensor) -> Tensor:
        return self._spectra(*self.split(windows)[:2])

    def _spectra(self, mean: Tensor, motion: Tensor) -> Tensor:
        measures = [mean.flatten(1), self._measures(motion.flatten(1, 2))]
        if self.framed:
            up = self.up(mean)
            vertical = _along(motion, up)
            turned = [vertical, _norm(motion - vertical * up), _chosen(_norm(mean + motion), self.posed)]
            measures.append(self._measures(torch.cat(turned, dim=1).flatten(1, 2)))
        return torch.cat(measures, dim=1).unsqueeze(-1)

    def _measures(self, signals: Tensor) -> Tensor:
        channels, samples = signals.shape[1:]
        centred = signals - signals.mean(dim=-1, keepdim=True)
        spread = (centred.square().mean(dim=-1, keepdim=True) + 0.02**2).sqrt()
        unit = centred / spread
        power = (unit @ self.get_buffer("basis")).square() @ self.get_buffer("bands")
        slope = unit[..., 2:] - unit[..., :-2]
        slope = slope / (slope.square().mean(dim=-1, keepdim=True) + 0.01).sqrt()
        pairs = [row * channels + column for row in range(channels) for column in range(row, channels)[:_NEIGHBOURS]]
        measures = [
            spread.log(),
            spread.sqrt(),
            (power / (power.sum(dim=-1, keepdim=True) + 0.02 * samples**2) + 0.003).log(),
            unit.abs().mean(dim=-1),
            *((each.square() * each).mean(dim=-1).asinh() for each in (unit, slope)),
            _chosen((unit[..., 1:-1] @ slope.mT).flatten(1), pairs) / samples,
            _chosen((unit @ unit.mT).flatten(1), pairs) / samples,
        ]
        return torch.cat([measure.flatten(1) for measure in measures], dim=1)


class Measures(Spectra):
    """Those of `Spectra`, and what they miss of a brief gesture: its extremes, its jerk and its course in time."""

    def __init__(self, spec: WindowSpec) -> None:
        super().__init__(spec)
        for name, count in (("quarters", 4), ("thirds", 3)):
            parts = np.eye(count)[np.arange(spec.samples) * count // spec.samples]
            self.register_buffer(name, torch.tensor(parts / parts.sum(axis=0), dtype=torch.float32), persistent=False)

    def forward(self, windows: Tensor) -> Tensor:
        mean, motion, _ = self.split(windows)
        whole = mean + motion
        parts = [motion, _norm(whole), *([_along(motion, self.up(mean))] if self.framed else [])]
        signals = torch.cat([part.flatten(1, 2) for part in parts], dim=1)
        signals = signals - signals.mean(dim=-1, keepdim=True)
        unit = signals / (signals.square().mean(dim=-1, keepdim=True) + 0.02**2).sqrt()
        jerk = (signals[..., 1:] - signals[..., :-1]).abs()
        measures = [
            self._spectra(mean, motion),
            unit.amax(dim=-1),
            unit.amin(dim=-1),
            2 * (6 * unit).sigmoid_().mean(dim=-1) - 1,  # how much longer it is above its mean than below
            (jerk.mean(dim=-1) + 0.003).log(),
            (jerk.amax(dim=-1) + 0.01).log(),
            (signals @ self.get_buffer("quarters")).asinh(),
            (unit.square() @ self.get_buffer("thirds") + 0.1).log(),
            whole.amax(dim=-1).asinh(),
            whole.amin(dim=-1).asinh(),
        ]
        if self.posed:
            measures.append(_chosen(mean / _norm(mean), self.posed))
        return torch.cat([measure.flatten(1) for measure in measures], dim=1).unsqueeze(-1)
