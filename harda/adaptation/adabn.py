"""The step that moves the members' normalisation towards the target's."""

import copy
from itertools import zip_longest
from typing import Annotated

from pydantic import Field, PositiveFloat

from harda.adaptation.step import Context, Outcome, Step
from harda.model.ensemble import Model
from harda.training.domains import Target
from harda.training.stages import Statistics
from harda.training.statistics import shift_statistics


class AdaBN(Step):
    """Partial AdaBN (Li et al. 2016; Schneider et al. 2020), for the inputs and every batch norm.

    The statistics of a few activities would tell a network that those are the average one, so the step shrinks with
    the target's coverage. Its fields are those of the stage `statistics`.
    """

    share: Annotated[float, Field(ge=0, le=1)] = Statistics().share  # of the way to the target's, at full coverage
    offsets: tuple[PositiveFloat, PositiveFloat] = Statistics().offsets

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        share = self.share * target.coverage
        return Outcome(self.moved(model, target, share), target, {"statistics_share": round(share, 3)})

    def moved(self, model: Model, target: Target, share: float) -> Model:
        if not share:
            return model
        networks, windows = copy.deepcopy(model.networks), model.turned(target.windows)
        for network, inputs in zip_longest(networks, target.inputs(model)):
            shift_statistics(network, windows, target.sample_weights, share, self.offsets, inputs)
        return model.replace(networks=networks)
