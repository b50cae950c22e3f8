"""DeepConvLSTM (Ordóñez and Roggen 2016)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from harda.errors import HardaError
from harda.networks import winograd
from harda.networks.network import fastest_layout, series_shape

_LAYERS, _TAPS, _FILTERS, _HIDDEN = 4, 5, 64, 128
_BYTES_A_PIECE = 2**15  # of input, for each thread
_WIDE = 2048  # inputs of the LSTM
NARROW_CPU = torch.backends.cpu.get_cpu_capability() == "AVX2"  # with AVX-512, torch's own float32 layers stay


class DeepConvLSTM(nn.Module):
    """Four convolutions along time that keep the channels apart, then two LSTM layers (Ordóñez and Roggen 2016)."""

    batch_size = 64
    learning_rate = 1e-3
    fewest_steps = 900  # where its learning curve levels off on real recordings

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
        # Adam's steps add up over thousands of positive inputs, and would saturate the gates. So the rate falls with
        # their number, as in Yang et al. 2022.
        self.rate_factors = {"lstm.weight_ih_l0": min(_HIDDEN / self.lstm.input_size, 1.0)}

    def forward(self, windows: Tensor) -> Tensor:
        """(batch, channels, time) to (batch, 128)."""
        if not windows.is_cpu or torch.compiler.is_exporting() or len(windows) == 1:  # the budget counts these layers
            steps = self._convolve(windows)
            if not steps.is_cuda:
                return self.lstm(steps)[0][:, -1]
            # Under autocast, cuDNN's LSTM can run in float16 in place of bfloat16, and nothing scales the loss.
            with torch.autocast("cuda", enabled=False):
                return self.lstm(steps.float())[0][:, -1]
        bfloat16 = torch.is_autocast_enabled("cpu")
        # With no batch norm, a batch can go through in pieces that stay in the cache.
        piece_values = _BYTES_A_PIECE * torch.get_num_threads() // (2 if bfloat16 else 4)
        pieces = windows.split(max(piece_values // windows[0].numel(), 1))
        steps = self._by_winograd(pieces) if NARROW_CPU and not bfloat16 else torch.cat([*map(self._convolve, pieces)])
        if self.lstm.input_size < _WIDE:
            return self.lstm(steps)[0][:, -1]
        # The CPU's LSTM is slow at its input product. It is done here for all steps at once, and the LSTM is given the
        # identity in its place.
        first, *others = self.lstm.parameters()
        gates = _product(steps, first, as_convolution=not (bfloat16 or NARROW_CPU))
        state = steps.new_zeros(2, len(steps), _HIDDEN)
        weights = [torch.eye(len(first), dtype=steps.dtype), *(weight.to(steps.dtype) for weight in others)]
        return torch.lstm(gates, (state, state), weights, True, 2, 0.0, self.training, False, True)[0][:, -1]

    def _convolve(self, windows: Tensor) -> Tensor:
        planes = fastest_layout(windows.transpose(1, 2).unsqueeze(1))
        # In channels-last memory this is (batch, time, channels, filters) already, so flattening copies nothing.
        return self.convolutions(planes).permute(0, 2, 3, 1).flatten(2)

    def _by_winograd(self, pieces: Sequence[Tensor]) -> Tensor:
        """The same as `_convolve` gives for the joined pieces, for two fifths of the multiplications."""
        first, *others = (layer for layer in self.convolutions if isinstance(layer, nn.Conv2d))
        weights = [(winograd.transformed(layer.weight[..., 0]), layer.get_parameter("bias")) for layer in others]
        spare, results = -pieces[0].shape[-1] % winograd.OUTPUTS, []
        for piece in pieces:
            taps = nn.functional.pad(piece.flatten(0, 1), (0, spare)).unfold(1, _TAPS, 1).transpose(0, 1).contiguous()
            series = nn.functional.linear(taps, first.weight.flatten(1), first.bias).relu_()
            for weight, bias in weights:
                series = winograd.convolve(series, weight, bias).relu_()
            results.append(series[: len(series) - spare].unflatten(1, piece.shape[:2]).flatten(2).transpose(0, 1))
        return torch.cat(results)


def _product(steps: Tensor, weight: Tensor, as_convolution: bool) -> Tensor:
    """A linear layer. With AVX-512, torch's float32 convolutions can be twice as fast as its matrix products."""
    if not as_convolution:
        return nn.functional.linear(steps, weight)
    planes = nn.functional.conv2d(steps.unsqueeze(1).permute(0, 3, 1, 2), weight[..., None, None])
    return planes.permute(0, 2, 3, 1).flatten(1, 2)
