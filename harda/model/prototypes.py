"""Classifying by the distance to each class's prototype, in a space that the source has fixed."""

from torch import Tensor

from harda.methods.distances import squared_distances
from harda.model.buffers import Buffers
from harda.model.channel_classifier import channel_statistics


def _familiarity(remoteness: Tensor, faded: Tensor) -> Tensor:
    """1 up to a remoteness of 1, and 0 from `faded` on."""
    return ((faded - remoteness) / (faded - 1)).clamp(0, 1)


class ClassPrior(Buffers):
    """The main axes of the members' features, whitened within one person's class, and each class's mean along them."""

    middle: Tensor  # (features,)
    projection: Tensor  # (features, axes)
    means: Tensor  # (classes, axes)
    known: Tensor  # (classes,): 1 where the class has a mean, and 0 where it was added later

    def forward(self, points: Tensor) -> Tensor:
        return (points - self.middle) @ self.projection


class ChannelSpace(Buffers):
    """More axes for one target: each channel's mean and standard deviation, which depend on the room."""

    floor: Tensor  # (channels,), of the standard deviation
    middle: Tensor  # (2, channels)
    scale: Tensor  # (2, channels)
    clusters: Tensor  # (clusters, channels): of the target's standardised means
    radii: Tensor  # (clusters,): the squared distances within which most of its windows have a cluster
    faded: Tensor  # in such radii

    def forward(self, windows: Tensor) -> Tensor:
        return ((channel_statistics(windows, self.floor) - self.middle) / self.scale).flatten(1)

    def familiarity(self, coordinates: Tensor) -> Tensor:
        """(batch,): by each window's distance to the nearest cluster."""
        means = coordinates[:, : self.clusters.shape[1]]
        return _familiarity((squared_distances(means, self.clusters) / self.radii).amin(dim=-1), self.faded)


class WearerPrototypes(Buffers):
    """What is known of one wearer: sums of their windows' coordinates by class, and the classifier that those give."""

    counts: Tensor  # (2, classes): of windows with a pseudo-label, and with a given label
    sums: Tensor  # (2, classes, axes)
    scatter: Tensor  # (axes, axes): of the labelled windows about their class's mean
    degrees_of_freedom: Tensor  # of that scatter
    trust: Tensor  # how much the given labels count
    whitening: Tensor  # (axes, axes)
    centres: Tensor  # (classes, axes), whitened
    precisions: Tensor  # (classes,)
    log_priors: Tensor  # (classes,)
    is_new: Tensor  # (classes,): 1 for a class that the members never learned, which counts as their likeliest
    member_weight: Tensor  # the power of the members' probabilities in the product of both classifiers
    radii: Tensor  # (classes,): the squared distance within which most of its windows lie; about 0 if it had none
    faded: Tensor  # in such radii: from there on the members answer alone
    weight: Tensor  # of this answer in the mean with the shipped model's, for a familiar window

    def forward(self, coordinates: Tensor, probabilities: Tensor) -> tuple[Tensor, Tensor]:
        """The probabilities, given the members'; and the familiarity, by the distance to the wearer's nearest class.

        With buffers that are stacked along a first axis, each window of the batch has a wearer of its own.
        """
        distances = (coordinates[:, None] @ self.whitening - self.centres).square().sum(dim=-1)
        probabilities = probabilities + self.is_new * probabilities.amax(dim=-1, keepdim=True)
        logits = self.member_weight[..., None] * (probabilities + 1e-6).log() - self.precisions * distances
        remoteness = (distances / self.radii).amin(dim=-1)
        return (logits + self.log_priors).softmax(dim=-1), _familiarity(remoteness, self.faded)
