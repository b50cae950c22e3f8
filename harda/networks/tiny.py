"""The backbone for a microcontroller: about 13,000 weights of 8 bits. `harda.inference.c` writes the same sums as C."""

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from harda.networks.network import fastest_layout, series_shape

STILL = 0.01  # in standardised units: motion below this is noise, and is not blown up to full size
SMOOTH = 0.03  # the least roughness, for the same reason
_WIDTHS, _TAPS, _FEATURES = (16, 24, 32), 5, 64
_MOST_STEPS = 64  # after the first convolution, so that a long window costs little more memory than its own
_FEWEST_TO_HALVE = 16
_MOST_PAIRED = 12  # channels, since pairs grow as the square


def eight_bit(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers from -127 to 127, and for each output the scale that brings them near `weight`."""
    scale = weight.abs().amax(dim=tuple(range(1, weight.ndim)), keepdim=True).clamp_min(1e-20) / 127
    return (weight / scale).round(), scale


class Tiny(nn.Module):
    """Three convolutions find the form of each channel's motion at unit size. A dense layer joins that with what a
    network so small would hardly learn: each channel's mean, size and roughness, and the channels' correlations.
    """

    side_by_side = True
    stays_float32 = True
    batch_size, learning_rate = 64, 4e-3
    pairs: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        channels, samples = series_shape(shape)
        self.paired = min(channels, _MOST_PAIRED)
        first, second = torch.triu_indices(self.paired, self.paired, 1)
        self.register_buffer("pairs", first * self.paired + second, persistent=False)
        measures = 3 * channels + len(self.pairs)
        self.blocks = nn.Sequential()
        for width in _WIDTHS:
            stride = max(-(-samples // _MOST_STEPS), 2) if samples >= _FEWEST_TO_HALVE else 1
            taps = min(max(_TAPS, stride), samples)
            # Two-dimensional with a height of one, since only those convolutions have channels-last kernels.
            convolution = nn.Conv2d(channels, width, (1, taps), (1, stride), bias=False)
            self.blocks.append(nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True)))
            channels, samples = width, (samples - taps) // stride + 1
        dense = nn.Linear(2 * channels + measures, _FEATURES, bias=False)
        self.dense = nn.Sequential(dense, nn.BatchNorm1d(_FEATURES), nn.ReLU(inplace=True))

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, channels, time) to (batch, 64)."""
        samples, mean = windows.shape[-1], windows.mean(dim=-1, keepdim=True)
        motion = windows - mean
        size = ((motion * motion).mean(dim=-1, keepdim=True) + STILL**2).sqrt()
        unit = motion / size
        roughness = (unit[..., 1:] - unit[..., :-1]).abs().sum(dim=-1) / samples if samples > 1 else unit[..., 0]
        paired = unit[:, : self.paired]
        correlations = (paired @ paired.mT).flatten(1).index_select(1, self.pairs)

        forms = self.blocks(fastest_layout(unit.unsqueeze(2)))
        if self.training:  # pooling gives the same, with a faster gradient and a slower ONNX graph
            usual, most = functional.adaptive_avg_pool2d(forms, 1), functional.adaptive_max_pool2d(forms, 1)
        else:
            usual, most = forms.mean(dim=(2, 3)), forms.amax(dim=(2, 3))
        parts = [  # each is brought to a spread of about 1
            2 * usual,
            most / 2,
            mean,
            size.log(),
            2 * (roughness + SMOOTH).log(),
            2 / samples * correlations,
        ]
        return self.dense(torch.cat([part.flatten(1) for part in parts], dim=1))

    def train(self, mode: bool = True) -> Self:
        """When training ends the weights are rounded to 8 bits, so that Python, ONNX and C all have the same."""
        if self.training and not mode:
            with torch.no_grad():
                for weight in (each for each in self.parameters() if each.ndim > 1):
                    weight.copy_(torch.mul(*eight_bit(weight)))
        return super().train(mode)
