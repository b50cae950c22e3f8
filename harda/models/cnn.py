"""The small, fast backbone: three blocks of convolution over time, then the mean over time."""

import torch
from torch import Tensor, nn

from harda.models.network import series_shape

_FEWEST_TO_HALVE = 16  # a short window keeps its few steps


class _PairMax(nn.Module):
    """Max-pooling by two over time, as arithmetic, which on a CPU is several times as fast as `nn.MaxPool2d`."""

    def forward(self, features: Tensor) -> Tensor:
        if features.shape[-1] % 2:
            features = features[..., :-1]
        first, second = features.permute(0, 2, 3, 1).unflatten(2, (-1, 2)).unbind(3)
        # `maximum` is one pass in place of three, but its gradient is slow.
        larger = first + (second - first).relu_() if self.training else torch.maximum(first, second)
        return larger.permute(0, 3, 1, 2)


class CNN(nn.Module):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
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
        """(batch, channels, time) to (batch, 64)."""
        features = self.blocks(windows.unsqueeze(2).contiguous(memory_format=torch.channels_last))
        return nn.functional.adaptive_avg_pool2d(features, 1).flatten(1)
