"""DeepConvLSTM and IIMT's loss as one would first write them: float32, the default layout, nothing from harda."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional


class PlainIIMT(nn.Module):
    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv2d(inputs, 64, (5, 1)) for inputs in (1, 64, 64, 64))
        self.lstm = nn.LSTM(64 * channels, 128, num_layers=2, batch_first=True)
        self.head = nn.Linear(128, classes)
        self.discriminator = nn.Sequential(nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 1))

    def encode(self, windows: Tensor) -> Tensor:
        x = windows.transpose(1, 2).unsqueeze(1).contiguous()
        for convolution in self.convolutions:
            x = convolution(x).relu()
        return self.lstm(x.permute(0, 2, 3, 1).flatten(2))[0][:, -1]

    def forward(self, x_s: Tensor, y_s: Tensor, views: Tensor, weights: Tensor, progress: float) -> Tensor:
        """`weights` is (3, batch): for mixing across the domains, within the source and within the target."""

        def mix(first: Tensor, second: Tensor, row: int) -> Tensor:
            weight = weights[row].view(-1, *[1] * (first.ndim - 1))
            return weight * first + (1 - weight) * second

        def squared(features: Tensor, labels: Tensor) -> Tensor:
            return ((self.head(features).softmax(1) - labels) ** 2).sum(1).mean()

        with torch.no_grad():
            z_s, z_views = self.encode(x_s), [self.encode(view) for view in views]
            q = torch.stack([self.head(z).softmax(1) for z in z_views]).mean(0) ** 2
            q, x_t, z_t = q / q.sum(1, keepdim=True), views[0], z_views[0]
        z_st, z_ts = self.encode(mix(x_s, x_t, 0)), self.encode(mix(x_t, x_s, 0))
        z_ss, z_tt = self.encode(mix(x_s, x_s.roll(1, 0), 1)), self.encode(mix(x_t, x_t.roll(1, 0), 2))

        both = torch.cat([z_st, z_ts])
        both.register_hook(lambda gradient: -(2 / (1 + math.exp(-10 * progress)) - 1) * gradient)
        from_source, from_target = self.discriminator(both).sigmoid().chunk(2)
        return (
            functional.cross_entropy(self.head(z_st), mix(y_s, q, 0))
            + squared(z_ts, mix(q, y_s, 0))
            + functional.mse_loss(z_st, mix(z_s, z_t, 0))
            + functional.mse_loss(z_ts, mix(z_t, z_s, 0))
            - (from_source.log() + (1 - from_target).log()).mean()
            + functional.cross_entropy(self.head(z_ss), mix(y_s, y_s.roll(1, 0), 1))
            + progress * squared(z_tt, mix(q, q.roll(1, 0), 2))
        )
