"""The nine-layer convolutional network of Shu et al. 2018, which the IIMT paper uses for images and for WiFi."""

import torch
from torch import Tensor, nn

from harda.networks.network import fastest_layout, series_shape

_SUBCARRIERS = 30  # an antenna, on the Intel 5300


class _Noise(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return features + torch.randn_like(features) if self.training else features


class ConvNet(nn.Module):
    """Three blocks of three 3x3 convolutions, with max-pooling, dropout and unit noise between, then the mean."""

    batch_size = 64
    learning_rate = 1e-3

    def __init__(self, planes: int, widths: tuple[int, int, int], pool: tuple[int, int]) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for block, width in enumerate(widths):
            if block:
                layers += [nn.MaxPool2d(pool), nn.Dropout(0.5), _Noise()]
            for inputs in (planes, width, width):
                layers += [nn.Conv2d(inputs, width, 3, padding=1, bias=False), nn.BatchNorm2d(width)]
                layers += [nn.LeakyReLU(0.1, inplace=True)]
            planes = width
        self.layers = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())

    def forward(self, inputs: Tensor) -> Tensor:
        return self.layers(fastest_layout(inputs))


class WiFiNet(ConvNet):
    """The small network on (antennas, subcarriers, time), pooled over time only."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        channels, _ = series_shape(shape)
        antennas = 1 if channels % _SUBCARRIERS else channels // _SUBCARRIERS
        super().__init__(antennas, (64, 64, 64), pool=(1, 2))
        self.antennas = antennas

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs.unflatten(1, (self.antennas, -1)))
