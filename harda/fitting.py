"""The two ways to make a model: from a source, or from a shipped model and a wearer's windows."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harda.adaptation import Context, Step, adapt, find_step
from harda.adaptation.member_stages import MemberStages
from harda.adaptation.novelty import Novelty
from harda.adaptation.prototypes import Prototypes
from harda.configs.recipe import Recipe, find_recipe
from harda.configs.schema import Settings
from harda.data.windows import follows, spread_sample
from harda.errors import HardaError
from harda.methods import Method
from harda.methods.iimt import IIMT
from harda.methods.self_training import SelfTraining
from harda.model.classes import with_classes
from harda.model.ensemble import Model
from harda.model.info import ModelInfo
from harda.model.profile import Profile
from harda.model.smoothing import come_in_bouts, count_transitions
from harda.training.domains import Job, Source, Target
from harda.training.hardware import find_device, native_precision, own_torch_state
from harda.training.plan import Plan, training_plan
from harda.training.progress import progress_bar
from harda.training.stages import ByMethod, OnPseudoLabels, Stage, Statistics
from harda.training.trainer import Shared, Stages, Trainer

# Smoothed labels and averaging make a model less sure than it may be, and most so where its classes are few.
# This was fitted on people whom the models had not seen.
_SHARPENING, _MOST_SHARPENING = 5.2, 2.2


@dataclass(frozen=True)
class Fitted:
    model: Model
    summary: dict[str, Any]  # for metrics.json


def fit(
    job: Job,
    classes: Sequence[Any],
    target: Target | None,
    settings: Settings,
    method: type[Method],
    checkpoints: Path | None = None,
    shared: Shared | None = None,
    verbose: bool = False,
) -> Fitted:
    """Train the recipe's members on the source, and then run its steps of adaptation if there is a target."""
    assert job.source
    recipe = find_recipe(settings.recipe, job.spec.modality)
    listed = list(map(find_step, recipe.adaptation))
    # Every method is planned as if it were IIMT, so that they compare at one length.
    plan = training_plan(job, recipe, settings, method, partial(_stages, listed, "adapt", IIMT))
    alone = [tuple(itertools.takewhile(lambda stage: stage.takes == "nothing", each.stages)) for each in plan.tracks]
    later: Stages = [track.stages[len(own) :] for track, own in zip(plan.tracks, alone, strict=True)]
    steps, later = _steps_for(method, listed, alone, later, settings.recipe) if target else ([], later)

    stages = [stage for track in plan.tracks for stage in track.stages]
    stages += [each for member in range(len(alone)) for each in _stages(steps, "adapt", method, plan.settings, member)]
    total = sum(stage.steps(plan.settings) for stage in stages)
    unused = _unused_method(method, stages, settings) if target else []
    with own_torch_state(find_device(settings.device)), progress_bar(settings.method, total, verbose) as report:
        trainer = Trainer(job, plan.members, plan.settings, checkpoints, report)
        model = Model(_info(job, classes, plan), trainer.new_networks(alone, job.source.windows, shared))
        model = _for_shipping(model, job.source, recipe, is_trained=all(alone))
        if target and steps:
            fitted = _adapted(target, steps, Context(model, trainer, method, later))
        else:
            fitted = Fitted(_on_cpu(model), trainer.summary() | {"remarks": []})
    return Fitted(fitted.model, fitted.summary | {"remarks": [*plan.remarks, *unused, *fitted.summary["remarks"]]})


def calibrate(
    model: Model,
    target: Target,
    steps: Sequence[Step],
    classes: Sequence[Any] | None = None,
    length: int | None = None,
    device: str = "cpu",
    verbose: bool = False,
) -> Fitted:
    """Start again from the model's anchor, with what is known of the wearer, and run the steps with no source.

    The target's labels are places among `classes`, which hold the model's. `length` stands for the setting `steps`.
    """
    classes = list(classes or model.info.classes)
    earlier = with_classes(model, classes) if model.anchor else None
    anchor = with_classes(model.anchor or model, classes)
    if earlier and model.anchor and model.networks == model.anchor.networks:  # new classes have made copies of both
        earlier = earlier.replace(networks=anchor.networks, **{name: getattr(earlier, name) for name in Model.PARTS})
    start = anchor.replace(turn=model.turn, wearer=None, channel_space=None, anchor=anchor)
    given = 0 if target.labels is None else int((target.labels >= 0).sum())
    start = start.with_info(given_labels=model.info.given_labels + given, events=model.info.events)

    info, place = anchor.info, find_device(device)
    changes = {"steps": length or info.settings.steps, "device": device, "precision": native_precision(place)}
    settings = info.settings.model_copy(update=changes)
    stages = (_stages(steps, "calibrate", SelfTraining, settings, member) for member in range(len(info.members)))
    total = sum(stage.steps(settings) for own in stages for stage in own)
    with own_torch_state(place), progress_bar("calibrate", total, verbose and total > 0) as report:
        trainer = Trainer(Job(info.spec, len(classes), None), info.members, settings, report=report)
        fitted = _adapted(target, steps, Context(start, trainer, earlier=earlier))
    if target.labels is None or not given:
        return fitted
    return Fitted(fitted.model, _with_given(fitted.summary, target.labels, classes, model.info.classes))


def continued(summary: dict[str, Any], with_labels: dict[str, Any]) -> dict[str, Any]:
    """The facts of a model's training, with what a calibration on given labels has added."""
    if "given_labels" not in with_labels:
        return summary
    added = [remark for remark in with_labels["remarks"] if remark not in summary.get("remarks", ())]
    return summary | {
        "train_seconds": round(summary.get("train_seconds", 0) + with_labels["train_seconds"], 3),
        "given_labels": with_labels["given_labels"],
        "remarks": [*summary.get("remarks", ()), *added],
    }


def steps_of(recipe: str, model: Model) -> list[Step]:
    """Those with which `auto`, or a user's recipe, calibrates this model."""
    written = find_recipe(recipe, "csi" if model.info.spec.modality == "csi" else "imu").adaptation
    if not written:
        raise HardaError(f"The recipe {recipe} lists no steps under `adaptation`, so it cannot calibrate.")
    return list(map(find_step, written))


def with_statistics(model: Model, target: Target) -> Fitted:
    """The model with all of the target's statistics: a baseline, which nothing guards."""
    info, settings = model.info, model.info.settings.model_copy(update={"device": "cpu"})
    trainer, stages = Trainer(Job(info.spec, len(info.classes), None), info.members, settings), [[Statistics()]]
    context = Context(model.replace(anchor=None), trainer, member_stages=stages * len(info.members))
    with own_torch_state(trainer.device):
        return _adapted(target, [MemberStages()], context)


def _steps_for(
    method: type[Method], listed: list[Step], alone: Stages, later: Stages, recipe: str
) -> tuple[list[Step], Stages]:
    """The steps of a run that has a target, and each member's own stages for it."""
    if not method.adapts:
        return [], later
    if not method.views:  # it takes only the target's statistics, and all of them
        return [MemberStages()], later if any(later) else [[Statistics()]] * len(later)
    if not listed:
        return [MemberStages(), Novelty()] if any(later) else [], later
    if not all(alone):
        raise HardaError(f"The recipe {recipe} has steps of adaptation, so each member must begin with `source`.")
    if any(later) and not any(isinstance(step, MemberStages) for step in listed):
        raise HardaError(f"A member of {recipe} has stages for the target. Add `member-stages` to its `adaptation`.")
    return listed, later


def _unused_method(method: type[Method], stages: Sequence[Stage], settings: Settings) -> list[str]:
    """A recipe may leave the default method out. The score of another one would be credited to what never ran."""
    kinds = (ByMethod, OnPseudoLabels) if method is SelfTraining else (ByMethod,)
    if not method.views or any(isinstance(stage, kinds) for stage in stages):
        return []
    fact = f"The recipe {settings.recipe} never trains by {settings.method}: it has no step `train` or stage `method`."
    if method is not IIMT:
        raise HardaError(f"{fact} Add one, or name no method.")
    return [fact]


def _stages(steps: Sequence[Step], command: str, method: type[Method], settings: Settings, member: int) -> list[Stage]:
    return [stage for step in steps if step.only in (None, command) for stage in step.stages(method, settings, member)]


def _info(job: Job, classes: Sequence[Any], plan: Plan) -> ModelInfo:
    source = job.source
    assert source
    in_time = follows(source.windows, job.spec.stride, come_in_bouts(source.labels))
    transitions = count_transitions(source.labels, in_time, len(classes))
    return ModelInfo(
        spec=job.spec,
        classes=tuple(classes),
        shares=(np.bincount(source.labels) / len(source.labels)).tolist(),
        members=plan.members,
        settings=plan.settings,
        profile=Profile.of(source.windows),
        transitions=None if transitions is None else transitions.tolist(),
    )


def _for_shipping(model: Model, source: Source, recipe: Recipe, is_trained: bool) -> Model:
    """With what its confidence, its novelty and later calibrations need to know of the source."""
    if recipe.sharpen:
        sharpening = torch.tensor(_SHARPENING / len(model.info.classes) ** 0.5).clamp(1, _MOST_SHARPENING)
        model = model.replace(sharpening=sharpening)
    if model.info.spec.modality == "imu":  # a third of the motion of the source's stillest windows
        motion = spread_sample(source.windows).std(axis=-1)
        stillest = motion[np.argsort((motion / (motion.mean(axis=0) + 1e-30)).max(axis=1))[: len(motion) // 100 + 1]]
        model = model.replace(least_motion=torch.from_numpy(stillest.mean(axis=0) / 3))
    if not is_trained:  # members that have not trained yet will see the windows otherwise
        return model
    steps = list(map(find_step, recipe.adaptation))
    prototypes = next((step for step in steps if isinstance(step, Prototypes)), Prototypes())
    novelty = next((step for step in steps if isinstance(step, Novelty)), Novelty())
    return model.replace(prior=prototypes.source_prior(model, source), novelty=novelty.of_source(model, source))


def _adapted(target: Target, steps: Sequence[Step], context: Context) -> Fitted:
    outcome = adapt(context.start, target, steps, context)
    model = _on_cpu(outcome.model)
    if outcome.target.coverage or model.turn is not context.start.turn:  # else strange input must stay strange
        model = model.with_info(profile=Profile.of(target.windows))
    summary = context.trainer.summary() | {"remarks": list(outcome.remarks)}
    return Fitted(model, summary | ({"target": outcome.findings} if outcome.findings else {}))


def _with_given(
    summary: dict[str, Any], labels: np.ndarray, classes: list[Any], known: Sequence[Any]
) -> dict[str, Any]:
    counts = np.bincount(labels[labels >= 0], minlength=len(classes))
    given = {str(name): int(count) for name, count in zip(classes, counts, strict=True) if count}
    new = [str(name) for name in classes if name not in known]
    remarks = [
        f"The model was given the labels of {counts.sum()} of the target's {len(labels)} windows, "
        f"in {len(given)} of its {len(classes)} classes."
    ]
    if new:
        remarks.append(f"These are new classes of the model: {', '.join(new)}.")
    facts = {"windows": int(counts.sum()), "classes": given, "new_classes": new}
    return summary | {"given_labels": facts, "remarks": [*summary["remarks"], *remarks]}


def _on_cpu(model: Model) -> Model:
    for network in (*model.networks, *(model.fallback.networks if model.fallback else ())):
        if not network.mean.is_cpu:
            network.moved_to(torch.device("cpu"))
    return model
