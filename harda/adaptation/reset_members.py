"""The step that gives a model its shipped members back."""

from typing import Annotated

from pydantic import Field

from harda.adaptation.step import Context, Outcome, Step
from harda.model.ensemble import Model
from harda.training.domains import Target


class ResetMembers(Step):
    """Return to the anchor, as in RDumb (Press et al. 2023), and keep only the pseudo-labels and the turn.

    Members that never change cannot drift, all wearers can share them, and sums of their features stay valid. Only
    where they fail on most of the target, as on a sensor with a large offset, do the changed members stay. A later
    calibration then returns to those, for as long as they serve.
    """

    least_agreement: Annotated[float, Field(ge=0, le=1)] = 0.45  # of their predictions with the changed members'

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        predicted = target.embedding(model).probabilities.argmax(axis=1)
        for known in filter(None, (context.earlier, context.start)):
            reset = model.replace(networks=known.networks, prior=known.prior)
            agrees = target.embedding(reset).probabilities.argmax(axis=1) == predicted
            if target.sample_weights @ agrees >= self.least_agreement:
                return Outcome(reset, target)
        return Outcome(model, target, remarks=["The shipped members fail on most of it, so they took its statistics."])
