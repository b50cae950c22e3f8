"""What a method is given, and what it gives back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor, nn

from harda.configs import check
from harda.configs.schema import Settings, Strict
from harda.networks.network import Network


@dataclass(frozen=True)
class Batch:
    """One training step's inputs, augmented and standardised. The target has no labels.

    Attributes
    ----------
    source : Tensor of shape (batch, channels, time)
    labels : Tensor of shape (batch, classes)
        The source's, one-hot or smoothed.
    target : Tensor of shape (views, batch, channels, time)
        The same windows, augmented anew for each view. There is one view, unless the method sets `views`.
    step, steps : int
        This step, from 0, and how many there are.
    rng : numpy.random.Generator
        Draw from this, so that a seed repeats the run.
    pseudo_labels : Tensor of shape (batch, classes), or None
        Those of the target's windows, where an earlier step of adaptation made some.
    """

    source: Tensor
    labels: Tensor
    target: Tensor
    step: int
    steps: int
    rng: np.random.Generator
    pseudo_labels: Tensor | None = None

    @property
    def progress(self) -> float:
        """From 0 at the first step to 1 at the last."""
        return self.step / max(self.steps - 1, 1)


class Method(nn.Module):
    """A training loss. Its own modules, such as a discriminator, are trained and checkpointed with the network."""

    adapts = True  # whether the model takes anything from the target, such as its statistics
    views = 1  # how many views of the target's windows a batch carries

    class Options(Strict):
        """A method's own settings. It subclasses this with typed fields, and finds their values in `options`."""

    options: Any

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__()
        self.options = self.options_in(settings)

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        """Give one step's loss terms. The trainer minimises their sum.

        Parameters
        ----------
        network : Network
            Its `encode` turns windows into features, and its `classify` turns features into logits.
        batch : Batch

        Returns
        -------
        dict of str to Tensor
            The weighted scalar terms, by name.
        """
        raise NotImplementedError

    @classmethod
    def phases(cls, settings: Settings) -> list[tuple[type["Method"], float]]:
        """The losses that train in turn, each with a new optimiser, and each one's share of the steps."""
        return [(cls, 1.0)]

    @classmethod
    def table(cls) -> str | None:
        """Where settings hold its options: the name, in lower case, of the class that declares them."""
        owner = next(each for each in cls.__mro__ if "Options" in vars(each))
        return None if owner is Method else owner.__name__.lower()

    @classmethod
    def options_in(cls, settings: Settings) -> Any:
        table = cls.table()
        return check(cls.Options, dict(settings.tables.get(table or "", {})), "Settings", table)
