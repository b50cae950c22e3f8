"""The step in which the members train on the target."""

from collections.abc import Sequence

from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from harda.adaptation.arithmetic import normalised
from harda.adaptation.step import Context, Outcome, Step
from harda.configs.schema import Settings
from harda.methods import Method
from harda.methods.self_training import SelfTraining
from harda.model.ensemble import Model
from harda.training.domains import Target
from harda.training.stages import ByMethod, OnPseudoLabels, Stage


class Train(Step):
    """The first members train on the source and the target by the run's method, which is IIMT by default.

    With no source, that is self-training with a frozen last layer, as in SHOT (Liang et al. 2020).
    """

    members: PositiveInt = 3  # which in the default recipes is one for each front end
    share: PositiveFloat = 0.14  # of the run's steps
    pace: PositiveFloat = 2.0  # of its learning rate
    copies: NonNegativeInt | None = None  # in place of each member's: a short stage needs fewer

    def stages(self, method: type[Method], settings: Settings, member: int) -> Sequence[Stage]:
        if member >= self.members:
            return ()
        kind = OnPseudoLabels if method is SelfTraining else ByMethod
        return kind(share=self.share, pace=self.pace, copies=self.copies).for_method(method, settings, first=False)

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        if target.coverage:
            settings = context.trainer.settings
            stages = [self.stages(context.method, settings, member) for member in range(len(model.networks))]
            model = trained(model, target, stages, context)
        return Outcome(model, target, {"trained_on": bool(target.coverage)})


def trained(model: Model, target: Target, stages: Sequence[Sequence[Stage]], context: Context) -> Model:
    """The model once each member has been through its stages. They get the pseudo-labels sharpened once more."""
    labels = None if target.pseudo_labels is None else normalised(target.pseudo_labels**2)
    turned = target.replace(windows=model.turned(target.windows), pseudo_labels=labels)
    return model.replace(networks=context.trainer.train(model.networks, stages, turned))
