"""The stage in which a network learns to give a teacher's probabilities (Hinton et al. 2015)."""

import math
from dataclasses import replace

import numpy as np
import torch
from pydantic import PositiveInt
from torch import Tensor
from torch.nn.functional import cross_entropy

from harda.augment import augmentations
from harda.configs.recipe import Augmentations, Diet
from harda.data.windows import WindowArray, WindowSpec
from harda.errors import HardaError
from harda.methods import Batch, Method
from harda.models.ensemble import batches, looked_at
from harda.models.network import Network
from harda.training import budget
from harda.training.feed import Side
from harda.training.stages import Context, Training
from harda.training.statistics import drawn_by

_MOST_VALUES, _MOST_OPERATIONS, _FEWEST_COPIES = 2**24, 4e11, 1000  # long windows and costly teachers get fewer copies


class Imitation(Method):
    def losses(self, network: Network, batch: Batch) -> dict[str, Tensor]:
        assert batch.guesses is not None
        return {"teacher": cross_entropy(network.classify(network.encode(batch.target[0])), batch.guesses)}


class Distillation(Training):
    """The teacher costs more than the student, so it answers once, for augmented copies that are then drawn from."""

    takes = "windows"
    passes = 3
    loss: type[Method] = Imitation
    examples: PositiveInt = 20_000  # augmented copies
    source_augment: Augmentations = {}  # noqa: RUF012 (pydantic copies it)

    def _sides(self, network: Network, context: Context) -> tuple[None, Side]:
        lessons, spec, rng = context.lessons, context.spec, np.random.default_rng([*context.seed, 0, 3])
        if lessons is None:
            raise HardaError("The stage distillation needs a teacher, which only `shrink` has.")
        teacher, wearer = lessons.teacher, lessons.wearer
        assert wearer.chances is not None and context.settings.batch_size
        operations = sum(map(budget.forward_operations, teacher.networks)) + 1
        affordable = max(min(_MOST_VALUES // math.prod(spec.shape), int(_MOST_OPERATIONS / operations)), _FEWEST_COPIES)
        count = min(self.examples, affordable, self.steps(context.settings) * context.settings.batch_size)

        of_source = int(lessons.source_share * count)
        copies = _augmented(wearer.windows, wearer.chances, count - of_source, context.member.augment, spec, rng)
        if lessons.source and of_source:
            source = lessons.source
            copies += _augmented(source.windows, source.chances, of_source, self.source_augment, spec, rng)
        windows = torch.cat(copies).numpy()
        # Before they are sharpened, the probabilities say more. The student is then sharpened as its teacher is.
        side = Side(windows, Diet(), looked_at(teacher, windows)[1])
        return None, side if context.untrained else replace(side, statistics=(network.mean, network.spread))


def _augmented(
    windows: WindowArray,
    chances: np.ndarray,
    count: int,
    chosen: Augmentations,
    spec: WindowSpec,
    rng: np.random.Generator,
) -> list[Tensor]:
    copies, transforms = [], augmentations(chosen, spec)
    for batch in batches(windows, drawn_by(chances, count)):
        for transform in transforms:
            batch = transform(batch, rng)
        copies.append(batch)
    return copies
