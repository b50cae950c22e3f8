"""What a step of adaptation is, and running a list of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from harda.configs import check
from harda.configs.schema import Strict
from harda.errors import HardaError
from harda.model.ensemble import Model
from harda.model.info import Record
from harda.registry import find, name_of
from harda.training.domains import Source, Target
from harda.training.stages import Stage
from harda.training.trainer import Trainer

STEPS = {
    "class-prototypes": "harda.adaptation.novelty:ClassPrototypes",
    "subsample": "harda.adaptation.intake:Subsample",
    "sample-weights": "harda.adaptation.intake:SampleWeights",
    "align-axes": "harda.adaptation.intake:AlignAxes",
    "coverage": "harda.adaptation.intake:Coverage",
    "novelty-scores": "harda.adaptation.intake:NoveltyScores",
    "label-propagation": "harda.adaptation.intake:LabelPropagation",
    "given-labels": "harda.adaptation.intake:GivenLabels",
    "member-stages": "harda.adaptation.member_stages:MemberStages",
    "channel-classifier": "harda.adaptation.intake:FitChannelClassifier",
    "novelty": "harda.adaptation.novelty:Novelty",
}


@dataclass(frozen=True)
class Context:
    """What a step may see beside the model and the target."""

    trainer: Trainer  # which takes the members through stages, with the run's settings, checkpoints and progress
    member_stages: Sequence[Sequence[Stage]] = ()  # those that the recipe lists for each member, after the source's

    @property
    def source(self) -> Source | None:
        """None for a model that has been shipped."""
        return self.trainer.job.source


@dataclass(frozen=True)
class Outcome:
    model: Model
    target: Target
    findings: dict[str, Any] = field(default_factory=dict)  # for the model's history and metrics.json
    remarks: Sequence[str] = ()  # sentences for the user


class Step(Strict):
    """One step of adaptation. Its fields are its constants, which a recipe may set."""

    # A run that lacks one of these passes over the step.
    needs: ClassVar[frozenset[Literal["source", "labels", "pseudo_labels"]]] = frozenset()

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        """Give a new model and target, and change neither of these."""
        raise NotImplementedError


def find_step(written: str | Mapping[str, Any]) -> Step:
    """From a recipe: a name, or a table with a `name` and the step's fields."""
    fields = {"name": written} if isinstance(written, str) else dict(written)
    name = str(fields.pop("name", ""))
    kind = find("step", name, STEPS)
    if not (isinstance(kind, type) and issubclass(kind, Step)):
        raise HardaError(f"The step {name} must be a subclass of harda.adaptation.Step.")
    return check(kind, fields, f"The step {name}")


def adapt(model: Model, target: Target, steps: Sequence[Step], context: Context) -> Outcome:
    """Run the steps in turn. The outcome has the findings and remarks of all, and its model their records."""
    findings: dict[str, Any] = {}
    remarks: list[str] = []
    for step in steps:
        at_hand = {"source": context.source, "labels": target.labels, "pseudo_labels": target.pseudo_labels}
        if any(at_hand[need] is None for need in step.needs):
            continue
        outcome = step(model, target, context)
        record = Record(step=name_of(type(step), STEPS), fields=step.model_dump(mode="json"), findings=outcome.findings)
        model, target = outcome.model.with_info(history=(*model.info.history, record)), outcome.target
        findings |= outcome.findings
        remarks += outcome.remarks
    return Outcome(model, target, findings, remarks)
