"""A vote from the channels' levels, which tell one target's activities apart but mean something else in every target.

Where a body stands in a room sets each subcarrier's strength, and which of them move. No source can teach that.
"""

import torch
from torch import Tensor, nn

_SURENESS = 6.0  # from a regression's answers, which are about 0 or 1, to logits
_FADED = 1.3  # the distance at which the vote is gone. It is whole up to 1


def levels_of(windows: Tensor, floor: Tensor) -> Tensor:
    """(batch, 2, channels): each channel's mean, and the log of its spread above a floor."""
    values = windows.flatten(2)
    mean = values.mean(dim=2)
    spread = ((values - mean[..., None]).square().mean(dim=2) + 1e-12).sqrt()
    return torch.stack([mean, (spread + floor).log()], dim=1)


def direction_of(standardised: Tensor) -> Tensor:
    """Standardised levels as points of unit length, (batch, 2 x channels), in which means and spreads count alike."""
    return (standardised / (2 * standardised.square().sum(dim=2, keepdim=True) + 1e-12).sqrt()).flatten(1)


class Levels(nn.Module):
    """A linear classifier of the levels. It falls silent where they are unlike the target's, as in a changed room."""

    floor: Tensor  # (channels,)
    middle: Tensor  # (2, channels)
    scale: Tensor  # (2, channels)
    weight: Tensor  # (2 x channels, classes)
    bias: Tensor  # (classes,)
    whitening: Tensor  # (channels, channels): takes the means of most of the target's windows to a length under 1
    say: Tensor  # its share of the model's answer

    def __init__(self, **buffers: Tensor) -> None:
        super().__init__()
        for name in ("floor", "middle", "scale", "weight", "bias", "whitening", "say"):
            self.register_buffer(name, buffers[name].contiguous())

    def forward(self, levels: Tensor, probabilities: Tensor) -> Tensor:
        """The members' probabilities, with this vote added."""
        standardised = (levels - self.middle) / self.scale
        distances = (standardised[:, 0] @ self.whitening).square().sum(dim=1, keepdim=True).sqrt()
        say = self.say * ((_FADED - distances) / (_FADED - 1)).clamp(0, 1)
        vote = (_SURENESS * (direction_of(standardised) @ self.weight + self.bias)).softmax(dim=-1)
        return (1 - say) * probabilities + say * vote
