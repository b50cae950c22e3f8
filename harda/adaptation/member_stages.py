"""The step that takes each member through the stages that the recipe lists for it."""

from collections.abc import Sequence

from pydantic import PositiveInt

from harda.adaptation.step import Context, Outcome, Step
from harda.model.ensemble import Model
from harda.training.domains import Target
from harda.training.stages import GuessAgain, Stage


class MemberStages(Step):
    round: PositiveInt = 1  # a round ends with the stage guess-again

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        stages = [self._of_round(own) for own in context.member_stages]
        turned = target.replace(windows=model.turned(target.windows))
        return Outcome(model.replace(networks=context.trainer.train(model.networks, stages, turned)), target)

    def _of_round(self, stages: Sequence[Stage]) -> list[Stage]:
        rounds: list[list[Stage]] = [[]]
        for stage in stages:
            rounds[-1].append(stage)
            if isinstance(stage, GuessAgain):
                rounds.append([])
        return rounds[self.round - 1] if self.round <= len(rounds) else []
