"""The step in which the members train on the target."""

from collections.abc import Sequence

from pydantic import NonNegativeInt, PositiveFloat

from harda.adaptation.arithmetic import normalised
from harda.adaptation.step import Context, Outcome, Step
from harda.configs.schema import Settings
from harda.methods import Method
from harda.methods.self_training import SelfTraining
from harda.model.ensemble import Model
from harda.training.domains import Target
from harda.training.stages import ByMethod, OnPseudoLabels, Stage


class Train(Step):
    """Every member trains on the source and the target by the run's method, which is IIMT by default.

    With no source, that is self-training with a frozen last layer, as in SHOT (Liang et al. 2020).
    """

    share: PositiveFloat = 0.14  # of the run's steps
    pace: PositiveFloat = 2.0  # of its learning rate
    copies: NonNegativeInt | None = None  # in place of each member's: a short stage needs fewer

    def stages(self, method: type[Method], settings: Settings) -> Sequence[Stage]:
        kind = OnPseudoLabels if method is SelfTraining else ByMethod
        return kind(share=self.share, pace=self.pace, copies=self.copies).for_method(method, settings, first=False)

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        stages = self.stages(context.method, context.trainer.settings) if target.coverage else ()
        if stages:
            model = trained(model, target, [stages] * len(model.networks), context)
        return Outcome(model, target, {"trained_on": bool(stages)})


def trained(model: Model, target: Target, stages: Sequence[Sequence[Stage]], context: Context) -> Model:
    """The model once each member has been through its stages. They get the pseudo-labels sharpened once more."""
    labels = None if target.pseudo_labels is None else normalised(target.pseudo_labels**2)
    turned = target.replace(windows=model.turned(target.windows), pseudo_labels=labels)
    return model.replace(networks=context.trainer.train(model.networks, stages, turned))
