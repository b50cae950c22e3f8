"""A convolution of five taps over time by Winograd's minimal filtering, F(4, 5) (Lavin and Gray 2016).

Each tile of eight inputs gives four outputs for eight products with the weights, where the direct sum takes twenty.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

TAPS, OUTPUTS = 5, 4
_INPUTS = OUTPUTS + TAPS - 1
_POINTS = np.array([1, -1, 2, -2, 1 / 2, -1 / 2, 0])  # and infinity. These lose the least to rounding


def _powers(count: int) -> np.ndarray:
    """(points, count): a product with it evaluates a polynomial at the points."""
    return np.vstack([np.vander(_POINTS, count, increasing=True), np.eye(count)[-1]])


# The paper's Bᵀ, G and Aᵀ.
_OF_INPUTS, _OF_TAPS, _TO_OUTPUTS = (
    torch.tensor(each, dtype=torch.float32).contiguous()
    for each in (np.linalg.inv(_powers(_INPUTS)).T, _powers(TAPS), _powers(OUTPUTS).T)
)


def transformed(weight: Tensor) -> Tensor:
    """From a convolution's weight, (filters, inputs, taps), to the form that `convolve` takes."""
    return torch.einsum("pt,fit->pif", _OF_TAPS, weight).contiguous()


def convolve(series: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """(time, rows, inputs) to (time - 4, rows, filters), where time is a multiple of four."""
    return _Convolution.apply(series, weight, bias)


def _tiles(series: Tensor) -> Tensor:
    """(points, tiles x rows, inputs)."""
    return _to_points(_OF_INPUTS, series.flatten(1).unfold(0, _INPUTS, OUTPUTS).mT).view(_INPUTS, -1, series.shape[2])


def _to_points(matrix: Tensor, tiles: Tensor) -> Tensor:
    result = tiles.new_empty(_INPUTS, len(tiles), tiles.shape[2])
    for tile, out in zip(tiles, result.unbind(1), strict=True):
        torch.mm(matrix, tile, out=out)
    return result


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, series: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        context.save_for_backward(series, weight)
        products = _tiles(series) @ weight
        products[0] += bias  # the value at 1 goes into every output once
        result = series.new_empty(len(series) - OUTPUTS, series.shape[1], len(bias))
        tiles = result.view(len(result) // OUTPUTS, OUTPUTS, -1)
        torch.matmul(_TO_OUTPUTS, products.view(_INPUTS, len(tiles), -1).transpose(0, 1), out=tiles)
        return result

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        series, weight = context.saved_tensors
        count = len(gradient) // OUTPUTS
        products = _to_points(_TO_OUTPUTS.T, gradient.reshape(count, OUTPUTS, -1)).view(_INPUTS, -1, weight.shape[2])
        of_series = torch.zeros_like(series)
        tiles = (products @ weight.mT).view(_INPUTS, count, -1).unbind(1)
        for tile, out in zip(tiles, of_series.flatten(1).unfold(0, _INPUTS, OUTPUTS).mT, strict=True):
            out.addmm_(_OF_INPUTS.T, tile)
        return of_series, _tiles(series).mT @ products, products[0].sum(dim=0)
