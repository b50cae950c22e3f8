"""A linear classifier of each channel's mean and standard deviation, which WiFi models of format 2 have."""

import torch
from torch import Tensor

from harda.model.buffers import Buffers


def channel_statistics(windows: Tensor, floor: Tensor) -> Tensor:
    """(batch, 2, channels): each channel's mean, and the log of its standard deviation above a floor."""
    values = windows.flatten(2)
    mean = values.mean(dim=2)
    std = ((values - mean[..., None]).square().mean(dim=2) + 1e-12).sqrt()
    return torch.stack([mean, (std + floor).log()], dim=1)


def direction_of(standardised: Tensor) -> Tensor:
    """Standardised statistics as vectors of unit length, (batch, 2 x channels), in which both kinds count alike."""
    return (standardised / (2 * standardised.square().sum(dim=2, keepdim=True) + 1e-12).sqrt()).flatten(1)


class ChannelClassifier(Buffers):
    """Its weight in the ensemble fades where the channels' means are unlike the target's, as in a changed room."""

    floor: Tensor  # (channels,)
    middle: Tensor  # (2, channels)
    scale: Tensor  # (2, channels)
    weight: Tensor  # (2 x channels, classes)
    bias: Tensor  # (classes,)
    whitening: Tensor  # (channels, channels): takes the means of most of the target's windows to a length under 1
    ensemble_weight: Tensor
    logit_scale: Tensor  # from a regression's answers, which are about 0 or 1, to logits
    faded: Tensor  # the Mahalanobis distance at which its weight is gone. It is whole up to 1

    def forward(self, statistics: Tensor, probabilities: Tensor) -> Tensor:
        """The members' probabilities, blended with this classifier's."""
        standardised = (statistics - self.middle) / self.scale
        distances = (standardised[:, 0] @ self.whitening).square().sum(dim=1, keepdim=True).sqrt()
        weight = self.ensemble_weight * ((self.faded - distances) / (self.faded - 1)).clamp(0, 1)
        own = (self.logit_scale * (direction_of(standardised) @ self.weight + self.bias)).softmax(dim=-1)
        return (1 - weight) * probabilities + weight * own
