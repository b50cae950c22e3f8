"""What a method is given, and what it gives back."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from harda.configs.schema import Settings
from harda.models.network import Network


@dataclass(frozen=True)
class Batch:
    """One step's inputs, augmented and standardised. The target has no labels."""

    source: Tensor  # (batch, channels, time)
    labels: Tensor  # the source's, one-hot: (batch, classes)
    target: Tensor  # (views, batch, channels, time): the same windows, augmented anew for each view
    step: int  # from 0
    steps: int
    rng: np.random.Generator  # draw from this, and a seed repeats the run

    @property
    def progress(self) -> float:
        """From 0 at the first step to 1 at the last."""
        return self.step / max(self.steps - 1, 1)


class Method(nn.Module):
    """A training loss. Its own modules, such as a discriminator, are trained and checkpointed with the network."""

    adapts = True  # whether the model ends with the target's normalisation and batch-norm statistics
    views = 1  # how many views of the target's windows a batch carries
    restarts: tuple[int, ...] = ()  # steps at which a new stage of training begins, as if from a saved model

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__()

    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        """Weighted scalar terms by name. The trainer minimises their sum."""
        raise NotImplementedError
