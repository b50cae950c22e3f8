"""Five-tap convolutions over a short time with fewer multiplications: Winograd's F(4, 5) (Lavin and Gray 2016).

Four outputs take 8 products of filters in place of 20. The transforms around them magnify rounding, which float32 can
bear and bfloat16 cannot.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

# With AVX-512, torch's own convolution can have twice the rate of its matrix product, which would undo the gain.
NARROW_CPU = torch.backends.cpu.get_cpu_capability() == "AVX2"
_TAPS, _OUTPUTS = 5, 4
_POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)  # and infinity
_TILE = len(_POINTS) + 1
_LONGEST = 40  # the transforms are dense matrices, whose cost grows with the square of the time


def suits(samples: int) -> bool:
    return samples % _OUTPUTS == 0 and samples <= _LONGEST


def _evaluation(terms: int) -> np.ndarray:
    """From a polynomial's coefficients to its values at the points."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


@cache
def _transforms(samples: int) -> tuple[Tensor, Tensor]:
    """From time to (point, tile), and from there to the output's time."""
    tiles = (samples - _TAPS + 1) // _OUTPUTS
    into, back = np.zeros((_TILE, tiles, samples)), np.zeros((tiles, _OUTPUTS, _TILE, tiles))
    for tile in range(tiles):
        into[:, tile, tile * _OUTPUTS : tile * _OUTPUTS + _TILE] = np.linalg.inv(_evaluation(_TILE)).T.round(9)
        back[tile, :, :, tile] = _evaluation(_OUTPUTS).T
    return torch.tensor(into).float().flatten(0, 1), torch.tensor(back).float().flatten(2).flatten(0, 1)


def kernels(convolution: nn.Conv2d) -> Tensor:
    """(points, inputs, outputs), of a convolution of 5 x 1."""
    at_points = torch.tensor(_evaluation(_TAPS)).float()
    return torch.einsum("pt,oit->pio", at_points, convolution.weight[..., 0]).contiguous()


def convolve(signals: Tensor, kernels: Tensor) -> Tensor:
    """(time, rows, inputs) to (time - 4, rows, outputs), with no bias."""
    into, back = _transforms(len(signals))
    products = torch.bmm((into @ signals.flatten(1)).view(_TILE, -1, signals.shape[2]), kernels)
    return (back @ products.view(len(into), -1)).view(len(back), signals.shape[1], -1)
