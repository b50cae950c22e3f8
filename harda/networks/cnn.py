"""The small, fast backbone: three blocks of convolution over time, then pooling over time."""

import torch
from torch import Tensor, nn

from harda.networks.network import fastest_layout, series_shape

_FEWEST_TO_HALVE = 16  # a short window keeps its few steps


class _PairMax(nn.Module):
    """Max-pooling by two over time, as arithmetic, which on a CPU is several times as fast as `nn.MaxPool2d`."""

    def forward(self, features: Tensor) -> Tensor:
        if torch.compiler.is_exporting():  # there it is one node in place of seven
            return nn.functional.max_pool2d(features, (1, 2))
        if features.shape[-1] % 2:
            features = features[..., :-1]
        first, second = features.permute(0, 2, 3, 1).unflatten(2, (-1, 2)).unbind(3)
        # `maximum` is one pass in place of three, but its gradient is slow.
        larger = first + (second - first).relu_() if self.training else torch.maximum(first, second)
        return larger.permute(0, 3, 1, 2)


class CNN(nn.Module):
    """Three blocks of convolution over time with batch norm, then the mean over time.

    With `course`, it keeps when things happen: an early and a late mean over time, and the maximum.
    """

    side_by_side = True

    def __init__(self, shape: tuple[int, ...], course: bool = False) -> None:
        super().__init__()
        self.course = course
        channels, samples = series_shape(shape)
        layers: list[nn.Module] = []
        taps = 5 if samples > 1 else 1  # on measures with no time, it is a plain dense network
        for block, width in enumerate((32, 64, 64)):
            stride = 2 if block == 0 and samples >= _FEWEST_TO_HALVE else 1
            # Two-dimensional with a height of one, since only those convolutions have channels-last kernels.
            layers.append(nn.Conv2d(channels, width, (1, taps), (1, stride), (0, taps // 2), bias=False))
            channels, samples = width, samples // stride
            if block < 2 and samples >= _FEWEST_TO_HALVE:
                layers.append(_PairMax())  # before batch norm, which then has half as much to do
                samples //= 2
            layers += [nn.BatchNorm2d(width), nn.ReLU(inplace=True)]
        self.blocks = nn.Sequential(*layers)

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, channels, time) to (batch, 64), or with `course` to (batch, 192)."""
        features = self.blocks(fastest_layout(windows.unsqueeze(2)))
        if not self.course:
            return nn.functional.adaptive_avg_pool2d(features, 1).flatten(1)
        steps = features.permute(0, 2, 3, 1).flatten(1, 2)  # (batch, time, filters), as it lies in memory
        count = steps.shape[1]
        rising = (torch.arange(count, dtype=steps.dtype, device=steps.device) + 0.5) * (2 / count**2)
        means = torch.stack([rising, 2 / count - rising]) @ steps
        # The two give the same, and pooling has the faster gradient.
        most = nn.functional.adaptive_max_pool2d(features, 1).flatten(1) if self.training else steps.amax(dim=1)
        return torch.cat([means.flatten(1), most / 2], dim=1)
