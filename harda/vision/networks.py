"""The image networks: the paper's in two sizes, and one for a CPU."""

import math

from torch import Tensor, nn

from harda.networks.convnet import ConvNet
from harda.networks.network import fastest_layout


class Small(ConvNet):
    """The small nine-layer network of Shu et al. 2018, for digits."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape[0], (64, 64, 64), pool=(2, 2))


class Large(ConvNet):
    """The large nine-layer network of Shu et al. 2018, for CIFAR-10 and STL-10."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape[0], (96, 192, 192), pool=(2, 2))


class LeNet(nn.Sequential):
    """Three convolutions and a dense layer, with batch norm, at a twentieth of the cost of `Small`."""

    learning_rate = 3e-3

    def __init__(self, shape: tuple[int, ...]) -> None:
        layers: list[nn.Module] = [nn.Conv2d(shape[0], 32, 5, 2, 2, bias=False), nn.BatchNorm2d(32), nn.ReLU(True)]
        for width in (32, 64):
            layers += [nn.Conv2d(32, width, 3, padding=1, bias=False), nn.MaxPool2d(2)]
            layers += [nn.BatchNorm2d(width), nn.ReLU(True)]
        places = math.prod((side + 1) // 2 // 4 for side in shape[1:])
        dense = nn.Linear(64 * places, 128, bias=False), nn.BatchNorm1d(128), nn.ReLU(True)
        super().__init__(*layers, nn.Flatten(), *dense)

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(fastest_layout(images))
