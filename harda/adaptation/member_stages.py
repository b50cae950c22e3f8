"""The step for a recipe whose members list stages of their own."""

from harda.adaptation.step import Context, Outcome, Step
from harda.adaptation.train import trained
from harda.model.ensemble import Model
from harda.training.domains import Target


class MemberStages(Step):
    """Each member goes through the stages that the recipe lists for it after its training on the source.

    Where the target has no coverage, only those run that take nothing from it.
    """

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        stages = [[each for each in own if target.coverage or each.takes == "nothing"] for own in context.member_stages]
        return Outcome(trained(model, target, stages, context) if any(stages) else model, target)
