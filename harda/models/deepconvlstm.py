"""DeepConvLSTM (Ordóñez and Roggen 2016)."""

import torch
from torch import Tensor, nn

from harda.errors import HardaError
from harda.models.network import series_shape

_LAYERS, _TAPS, _FILTERS, _HIDDEN = 4, 5, 64, 128


class DeepConvLSTM(nn.Module):
    """Four unpadded convolutions along time that keep the sensor channels apart, then two LSTM layers."""

    batch_size = 64
    learning_rate = 1e-3

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        channels, samples = series_shape(shape)
        if samples <= (lost := _LAYERS * (_TAPS - 1)):
            raise HardaError(f"deepconvlstm needs windows of over {lost} samples, not {samples}. Use the cnn backbone.")
        layers: list[nn.Module] = []
        for inputs in [1] + [_FILTERS] * (_LAYERS - 1):
            convolution = nn.Conv2d(inputs, _FILTERS, (_TAPS, 1))
            # With no batch norm, torch's default initialisation would shrink the signal at every layer.
            nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
            layers += [convolution, nn.ReLU(inplace=True)]
        self.convolutions = nn.Sequential(*layers)
        self.lstm = nn.LSTM(channels * _FILTERS, _HIDDEN, num_layers=2, batch_first=True)
        nn.init.normal_(self.lstm.get_parameter("weight_ih_l0"), std=0.5 * (channels * _FILTERS) ** -0.5)

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, channels, time) to (batch, 128)."""
        planes = windows.transpose(1, 2).unsqueeze(1).contiguous(memory_format=torch.channels_last)
        # In channels-last memory this is (batch, time, channels, filters) already, so flattening copies nothing.
        steps = self.convolutions(planes).permute(0, 2, 3, 1).flatten(2)
        return self.lstm(steps)[0][:, -1]
