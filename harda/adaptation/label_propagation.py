"""The step that makes pseudo-labels."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from harda.adaptation.arithmetic import Graph, expected_shares, normalised
from harda.adaptation.channel_space import statistics_of
from harda.adaptation.step import Context, Outcome, Step
from harda.model.ensemble import Model
from harda.training.domains import Target


class LabelPropagation(Step):
    """Pseudo-labels by label propagation (Zhou et al. 2004) and distribution alignment (Berthelot et al. 2020).

    Windows that are alike, or adjacent in time, tend to share a label. They count as alike by the members' features,
    and by each channel's mean and standard deviation, which show how this wearer holds the device or where a body
    stands in this room. At the end, squaring sharpens the probabilities.
    """

    neighbours: PositiveInt = 4
    alpha: Annotated[float, Field(ge=0, lt=1)] = 0.8  # how much a window takes from its neighbours
    most_alignment: Annotated[float, Field(ge=1)] = 3.0  # the factor by which a scarce class may be favoured

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        propagated = self.graph(model, target).propagate(target.embedding(model).probabilities, self.alpha)
        most = self.most_alignment**target.coverage
        aligned = _aligned(propagated, target.sample_weights, expected_shares(model), most)
        return Outcome(model, target.replace(pseudo_labels=normalised(aligned**2)))

    def graph(self, model: Model, target: Target) -> Graph:
        means, deviations = statistics_of(model.turned(target.windows))[0].transpose(1, 0, 2)
        views = [*target.embedding(model).features, means, deviations]
        return Graph(views, target.follows, self.neighbours)


def _aligned(probabilities: np.ndarray, weights: np.ndarray, expected: np.ndarray, most: float) -> np.ndarray:
    """Sinkhorn steps towards the expected shares. The factors are bounded, so no clear prediction is overturned."""
    factors = np.ones(len(expected))
    for _ in range(10):
        shares = weights @ normalised(probabilities * factors)
        factors = np.clip(factors * expected / (shares + 1e-12), 1 / most, most)
    return normalised(probabilities * factors)
