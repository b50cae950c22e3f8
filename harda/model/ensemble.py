"""The one path from raw windows to probabilities and novelty."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from harda.data.windows import WindowArray, Windows
from harda.model.buffers import Buffers
from harda.model.channel_classifier import ChannelClassifier, channel_statistics
from harda.model.info import ModelInfo
from harda.model.novelty import NoveltyPrototypes, joined_features
from harda.model.prototypes import ChannelSpace, ClassPrior, WearerPrototypes
from harda.networks.batches import batches, each_over_batches, features_of, keep_freed_memory
from harda.networks.network import Network


class Outputs(NamedTuple):
    probabilities: np.ndarray  # (windows, classes)
    novelty: np.ndarray  # (windows,), from 0 to 1
    familiarity: np.ndarray  # (windows,), from 0 to 1: how far what was learned of the wearer counted


@dataclass(frozen=True)
class Embedding:
    """What the members make of some windows."""

    features: list[np.ndarray]  # for each member, (windows, features)
    probabilities: np.ndarray  # (windows, classes): the mean of the members'

    @cached_property
    def points(self) -> np.ndarray:
        """(windows, features): all the members' features as one vector of unit length."""
        return joined_features(list(map(torch.from_numpy, self.features))).numpy()


class Model(nn.Module):
    """The mean of the probabilities of one network or more, and what has been learned of a wearer.

    A model is never changed in place: `replace` gives a new one. Every part after `networks` may be None.

    Attributes
    ----------
    info : the classes, the settings, the history, and the numbers that shape the outputs.
    networks, weights : the members, and their weights in the mean.
    turn : (channels, channels), which takes the wearer's axes to those of the source, before anything else.
    sharpening : an inverse temperature, which changes no label.
    least_motion : (channels,). A window in which no channel's standard deviation reaches this is of no class.
    prior, channel_space, wearer : the space of the class prototypes, and the wearer's prototypes in it.
    novelty : the prototypes that give the novelty.
    channel_classifier : one more member, in WiFi models of format 2.
    fallback : the model that answers where a window is unlike the wearer's, if that is not this one's members.
    anchor : the shipped model, from which each calibration starts again. It is None if this is a shipped one.
    """

    TENSORS: ClassVar = ("weights", "turn", "sharpening", "least_motion")
    PARTS: ClassVar[dict[str, type[Buffers]]] = {
        "prior": ClassPrior,
        "channel_space": ChannelSpace,
        "wearer": WearerPrototypes,
        "novelty": NoveltyPrototypes,
        "channel_classifier": ChannelClassifier,
    }

    weights: Tensor
    turn: Tensor | None
    sharpening: Tensor | None
    least_motion: Tensor | None
    prior: ClassPrior | None
    channel_space: ChannelSpace | None
    wearer: WearerPrototypes | None
    novelty: NoveltyPrototypes | None
    channel_classifier: ChannelClassifier | None
    fallback: "Model | None"
    anchor: "Model | None"

    def __init__(self, info: ModelInfo, networks: Sequence[Network], **parts: Any) -> None:
        super().__init__()
        self.info, self.networks, self.members = info, list(networks), nn.ModuleList(networks)
        parts.setdefault("weights", torch.full([len(networks)], 1 / len(networks)))
        for name in self.TENSORS:
            self.register_buffer(name, parts.pop(name, None))
        for name in (*self.PARTS, "fallback"):
            self.register_module(name, parts.pop(name, None))
        vars(self)["anchor"] = parts.pop("anchor", None)  # no submodule, so that no export holds it
        if parts:
            raise TypeError(f"A model has no part {next(iter(parts))!r}.")
        self.training = self.members.training = False
        for part in (*self.networks, *(getattr(self, name) for name in self.PARTS)):
            if part is not None and part.training:
                part.eval()

    def replace(self, **changes: Any) -> "Model":
        """A model with these parts changed, which shares all the others with this one.

        Prototypes hold only for the features that they were made of, so new `networks` come without them.
        """
        names = ("info", "networks", *self.TENSORS, *self.PARTS, "fallback", "anchor")
        parts = {name: getattr(self, name) for name in names}
        if list(changes.get("networks", self.networks)) != self.networks:
            parts |= {"prior": None, "channel_space": None, "wearer": None}
        return Model(**parts | changes)

    def with_info(self, **facts: Any) -> "Model":
        return self.replace(info=self.info.model_copy(update=facts))

    def turned(self, windows: WindowArray) -> Windows:
        """The windows as the networks get them."""
        return Windows.of(windows).turned(None if self.turn is None else self.turn.numpy())

    @torch.inference_mode()
    def embed(self, windows: WindowArray, inputs: Sequence[np.ndarray] = ()) -> Embedding:
        """Where the members' `inputs` for these windows are at hand, the front ends do not run again."""
        keep_freed_memory()
        if inputs:
            features = [features_of(network, own) for network, own in zip(self.networks, inputs, strict=True)]
        else:
            work = partial(self._features, frontends=self.shared_frontends())
            features = each_over_batches(work, self.turned(windows), self.networks[0].mean.device)
        each = [network.classify(own).softmax(dim=-1) for network, own in zip(self.networks, features, strict=True)]
        mean = np.tensordot(self.weights.numpy(), torch.stack(each).cpu().numpy(), 1)
        return Embedding([own.cpu().numpy() for own in features], mean)

    @torch.inference_mode()
    def inputs(self, windows: WindowArray) -> list[np.ndarray]:
        """For each member, what its front end makes of the windows. Members that share one share the array."""
        keep_freed_memory()
        frontends, device = self.shared_frontends(), self.networks[0].mean.device
        distinct = list(dict.fromkeys(frontends))
        made = each_over_batches(lambda x: [each(x).cpu() for each in distinct], self.turned(windows), device)
        return [made[distinct.index(frontend)].numpy() for frontend in frontends]

    def _features(self, windows: Tensor, frontends: Sequence[nn.Module]) -> list[Tensor]:
        inputs = {frontend: frontend(windows) for frontend in dict.fromkeys(frontends)}
        pairs = zip(self.networks, frontends, strict=True)
        return [network.encode(network.scaled(inputs[frontend])) for network, frontend in pairs]

    def forward(self, windows: Tensor, frontends: Sequence[nn.Module] = ()) -> tuple[Tensor, Tensor, Tensor]:
        """The `Outputs` for a batch of windows as they were recorded."""
        windows = windows if self.turn is None else self.turn @ windows
        return self.answer(windows, *self.encode(windows, frontends))

    def encode(self, windows: Tensor, frontends: Sequence[nn.Module] = ()) -> tuple[Tensor, Tensor]:
        """The members' joined features and mean probabilities for turned windows. All wearers share this half.

        `frontends` stand in for the members' own, and one that is listed twice runs once.
        """
        features = self._features(windows, frontends or [network.frontend for network in self.networks])
        each = [network.classify(own).softmax(dim=-1) for network, own in zip(self.networks, features, strict=True)]
        return joined_features(features), (torch.stack(each, dim=-1) * self.weights).sum(dim=-1)

    def answer(self, windows: Tensor, points: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The `Outputs`, from turned windows and what `encode` gave for them."""
        if self.channel_classifier is not None:
            statistics = channel_statistics(windows, self.channel_classifier.floor)
            probabilities = self.channel_classifier(statistics, probabilities)
        familiarity = torch.ones_like(probabilities[:, 0])
        if self.wearer is not None:
            probabilities, familiarity = self._for_wearer(self.wearer, windows, points, probabilities)
        chance = 1 / probabilities.shape[-1]
        if self.least_motion is not None:
            variances = (windows - windows.mean(dim=-1, keepdim=True)).square().mean(dim=-1)
            moves = (variances - self.least_motion.square()).amax(dim=-1, keepdim=True) >= 0
            probabilities = torch.where(moves, probabilities, chance + 1e-3 * (probabilities - chance))

        constants = self.info.constants
        score = shortfall = constants.least_margin - (probabilities.amax(dim=-1) - chance) / (1 - chance)
        if self.novelty is not None:
            score = torch.maximum(self.novelty(points) + constants.margin_weight * shortfall, 2 * shortfall)
        if self.sharpening is not None:
            probabilities = ((probabilities + 1e-12).log() * self.sharpening).softmax(dim=-1)
        return probabilities, (constants.novelty_slope * score).sigmoid(), familiarity

    def _for_wearer(
        self, wearer: WearerPrototypes, windows: Tensor, points: Tensor, probabilities: Tensor
    ) -> tuple[Tensor, Tensor]:
        assert self.prior is not None
        if self.channel_space is None:
            own, familiarity = wearer(self.prior(points), probabilities)
        else:
            channels = self.channel_space(windows)
            own, familiarity = wearer(torch.cat([self.prior(points), channels], dim=-1), probabilities)
            familiarity = torch.minimum(familiarity, self.channel_space.familiarity(channels))
        others = probabilities if self.fallback is None else self.fallback.encode(windows)[1]
        new = own * wearer.is_new  # the members never learned such a class, and get no say in it
        known = others * (1 - new.sum(dim=-1, keepdim=True))
        own = own + (1 - wearer.weight[..., None]) * (known + new - own)
        return others + familiarity[:, None] * (own - others), familiarity

    @torch.inference_mode()
    def outputs(self, windows: WindowArray) -> Outputs:
        keep_freed_memory()
        frontends = self.shared_frontends()
        parts = [self(batch, frontends) for batch in batches(windows, most=1024)]
        return Outputs(*(torch.cat(each).numpy() for each in zip(*parts, strict=True)))

    def frontend_keys(self) -> list[Hashable]:
        """For each member, its front end's name and tensors, which decide what that computes."""
        return [
            (member.frontend, *(each.cpu().numpy().tobytes() for each in network.frontend.state_dict().values()))
            for member, network in zip(self.info.members, self.networks, strict=True)
        ]

    def shared_frontends(self) -> list[nn.Module]:
        """For each member, the first front end that has the name and the tensors of its own."""
        firsts: dict[Hashable, nn.Module] = {}
        pairs = zip(self.frontend_keys(), self.networks, strict=True)
        return [firsts.setdefault(key, network.frontend) for key, network in pairs]
