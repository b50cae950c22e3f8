"""Two dense layers, for a front end whose measures have no time."""

import math

from torch import nn


class Dense(nn.Sequential):
    """Two dense layers with batch norm, for hand-crafted features."""

    side_by_side = True
    stays_float32 = True

    def __init__(self, shape: tuple[int, ...]) -> None:
        layers: list[nn.Module] = [nn.Flatten()]
        for inputs, outputs in ((math.prod(shape), 192), (192, 64)):
            layers += [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)]
        super().__init__(*layers)
