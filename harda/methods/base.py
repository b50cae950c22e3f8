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
    """One step's inputs, augmented and standardised. The target has no labels."""

    source: Tensor  # (batch, channels, time)
    labels: Tensor  # the source's, one-hot or smoothed: (batch, classes)
    target: Tensor  # (views, batch, channels, time): the same windows, augmented anew for each view
    step: int  # from 0
    steps: int
    rng: np.random.Generator  # draw from this, and a seed repeats the run
    pseudo_labels: Tensor | None = None  # (batch, classes): of the target's windows, where an earlier step made some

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
        """Weighted scalar terms by name. The trainer minimises their sum."""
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
