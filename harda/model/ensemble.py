"""The one path from raw windows to probabilities and novelty."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harda.data.windows import WindowArray, Windows
from harda.model.channel_classifier import ChannelClassifier, channel_statistics
from harda.model.info import ModelInfo
from harda.model.novelty import NoveltyPrototypes, joined_features
from harda.networks.batches import batches, embedded, keep_freed_memory, over_batches
from harda.networks.network import Network


class Outputs(NamedTuple):
    probabilities: np.ndarray  # (windows, classes)
    novelty: np.ndarray  # (windows,), from 0 to 1


@dataclass(frozen=True)
class Embedding:
    """What the members make of some windows."""

    features: list[np.ndarray]  # for each member, (windows, features)
    member_probabilities: np.ndarray  # (members, windows, classes)
    probabilities: np.ndarray  # (windows, classes): their mean

    @property
    def points(self) -> np.ndarray:
        """(windows, features): all the members' features as one vector of unit length."""
        return joined_features(list(map(torch.from_numpy, self.features))).numpy()


class Model(nn.Module):
    """The weighted mean of the probabilities of one network or more, in float32.

    `turn`, (channels, channels), takes the wearer's axes to those of the source, before anything else. `sharpening` is
    an inverse temperature, which changes no label. A model is never changed in place: `replace` gives a new one.
    """

    weights: Tensor
    turn: Tensor | None
    sharpening: Tensor | None

    def __init__(
        self,
        info: ModelInfo,
        networks: Sequence[Network],
        weights: Tensor | None = None,
        turn: Tensor | None = None,
        sharpening: Tensor | None = None,
        channel_classifier: ChannelClassifier | None = None,
        novelty: NoveltyPrototypes | None = None,
    ) -> None:
        super().__init__()
        self.info, self.networks, self.members = info, list(networks), nn.ModuleList(networks)
        self.register_buffer("weights", torch.full([len(networks)], 1 / len(networks)) if weights is None else weights)
        self.register_buffer("turn", turn)
        self.register_buffer("sharpening", sharpening)
        self.channel_classifier, self.novelty = channel_classifier, novelty
        self.eval()

    def replace(self, **parts: Any) -> "Model":
        """A model with these of the constructor's arguments changed, which shares all the others with this one."""
        names = ("info", "networks", "weights", "turn", "sharpening", "channel_classifier", "novelty")
        return Model(**{name: getattr(self, name) for name in names} | parts)

    def with_info(self, **facts: Any) -> "Model":
        return self.replace(info=self.info.model_copy(update=facts))

    def turned(self, windows: WindowArray) -> Windows:
        """The windows as the networks get them."""
        return Windows.of(windows).turned(None if self.turn is None else self.turn.numpy())

    def embed(self, windows: WindowArray) -> Embedding:
        turned = self.turned(windows)
        features, each = zip(*(embedded(network, turned) for network in self.networks), strict=True)
        return Embedding(list(features), np.stack(each), np.tensordot(self.weights.numpy(), np.stack(each), 1))

    def unsharpened(self, windows: WindowArray, embedding: Embedding) -> np.ndarray:
        """The probabilities before `sharpening`, from the windows' embedding."""
        if self.channel_classifier is None:
            return embedding.probabilities
        statistics = partial(channel_statistics, floor=self.channel_classifier.floor)
        mean = torch.from_numpy(embedding.probabilities)
        return self.channel_classifier(over_batches(statistics, self.turned(windows)), mean).numpy()

    def forward(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, (batch, classes), and each window's novelty from 0 to 1."""
        constants, windows = self.info.constants, windows if self.turn is None else self.turn @ windows
        features = [network.encode(network.standardise(windows)) for network in self.networks]
        each = [network.classify(own).softmax(dim=-1) for network, own in zip(self.networks, features, strict=True)]
        mean = (torch.stack(each, dim=-1) * self.weights).sum(dim=-1)
        if self.channel_classifier is not None:
            mean = self.channel_classifier(channel_statistics(windows, self.channel_classifier.floor), mean)

        chance = 1 / mean.shape[-1]
        score = shortfall = constants.least_margin - (mean.amax(dim=-1) - chance) / (1 - chance)
        if self.novelty is not None:
            score = self.novelty(joined_features(features)) + constants.margin_weight * shortfall
            score = torch.maximum(score, 2 * shortfall)
        if self.sharpening is not None:
            mean = ((mean + 1e-12).log() * self.sharpening).softmax(dim=-1)
        return mean, (constants.novelty_slope * score).sigmoid()

    @torch.no_grad()
    def outputs(self, windows: WindowArray) -> Outputs:
        keep_freed_memory()
        parts = [self(batch) for batch in batches(windows, most=1024)]
        return Outputs(*(torch.cat(each).numpy() for each in zip(*parts, strict=True)))
