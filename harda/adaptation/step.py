"""What a step of adaptation is, and running a list of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from harda.configs import check
from harda.configs.schema import Settings, Strict
from harda.errors import HardaError
from harda.methods import Method
from harda.methods.self_training import SelfTraining
from harda.model.ensemble import Model
from harda.model.info import Record
from harda.registry import find, name_of
from harda.training.domains import Source, Target
from harda.training.stages import Stage
from harda.training.trainer import Trainer

STEPS = {
    "subsample": "harda.adaptation.subsample:Subsample",
    "sample-weights": "harda.adaptation.sample_weights:SampleWeights",
    "align-axes": "harda.adaptation.align_axes:AlignAxes",
    "class-coverage": "harda.adaptation.class_coverage:ClassCoverage",
    "adabn": "harda.adaptation.adabn:AdaBN",
    "novelty-scores": "harda.adaptation.novelty_scores:NoveltyScores",
    "label-propagation": "harda.adaptation.label_propagation:LabelPropagation",
    "train": "harda.adaptation.train:Train",
    "member-stages": "harda.adaptation.member_stages:MemberStages",
    "reset-members": "harda.adaptation.reset_members:ResetMembers",
    "prototypes": "harda.adaptation.prototypes:Prototypes",
    "novelty": "harda.adaptation.novelty:Novelty",
}


@dataclass(frozen=True)
class Context:
    """What a step may see beside the model and the target."""

    start: Model  # the model before the first step
    trainer: Trainer  # which takes the members through stages, with the run's settings, checkpoints and progress
    method: type[Method] = SelfTraining  # the run's loss
    member_stages: Sequence[Sequence[Stage]] = ()  # those that the recipe lists for each member, after the source's
    earlier: Model | None = None  # the result of this wearer's last calibration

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
    only: Literal["adapt", "calibrate"] | None = None  # it is for runs with the source, or for those without

    def stages(self, method: type[Method], settings: Settings, member: int) -> Sequence[Stage]:
        """Those that it takes this member through, so that a run can count its steps and their cost."""
        return ()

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
    command = "adapt" if context.source else "calibrate"
    for step in steps:
        at_hand = {"source": context.source, "labels": target.labels, "pseudo_labels": target.pseudo_labels}
        if step.only not in (None, command) or any(at_hand[need] is None for need in step.needs):
            continue
        outcome = step(model, target, context)
        record = Record(step=name_of(type(step), STEPS), fields=step.model_dump(mode="json"), findings=outcome.findings)
        model, target = outcome.model.with_info(history=(*model.info.history, record)), outcome.target
        findings |= outcome.findings
        remarks += outcome.remarks
    return Outcome(model, target, findings, remarks)
