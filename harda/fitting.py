"""The ways to make a model: from a source, or from a shipped model and a wearer's windows."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harda.adaptation import Context, Outcome, Step, adapt, find_step
from harda.adaptation.member_stages import MemberStages
from harda.adaptation.novelty import Novelty, source_landmarks, was_used
from harda.configs import PRESETS
from harda.configs.recipe import find_recipe, read_recipe
from harda.configs.schema import Settings
from harda.data.windows import follows
from harda.methods import Method
from harda.model.classes import with_classes
from harda.model.ensemble import Model
from harda.model.info import ModelInfo
from harda.model.profile import Profile
from harda.model.smoothing import come_in_bouts, count_transitions
from harda.training.domains import Job, Target
from harda.training.hardware import find_device, native_precision, own_torch_state
from harda.training.plan import training_plan
from harda.training.progress import progress_bar
from harda.training.stages import Stage, Statistics, find_stage
from harda.training.trainer import Shared, Trainer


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
    source, plan = job.source, training_plan(job, settings, method)
    assert source
    alone = [tuple(itertools.takewhile(lambda stage: stage.takes == "nothing", each.stages)) for each in plan.tracks]
    later = [track.stages[len(own) :] for track, own in zip(plan.tracks, alone, strict=True)]
    in_time = follows(source.windows, job.spec.stride, come_in_bouts(source.labels))
    transitions = count_transitions(source.labels, in_time, len(classes))
    info = ModelInfo(
        spec=job.spec,
        classes=tuple(classes),
        shares=(np.bincount(source.labels) / len(source.labels)).tolist(),
        members=plan.members,
        settings=plan.settings,
        profile=Profile.of(source.windows),
        transitions=None if transitions is None else transitions.tolist(),
    )
    total = sum(stage.steps(plan.settings) for track in plan.tracks for stage in track.stages)
    with own_torch_state(find_device(settings.device)), progress_bar(settings.method, total, verbose) as report:
        trainer = Trainer(job, plan.members, plan.settings, checkpoints, report)
        model = Model(info, trainer.new_networks(alone, source.windows, shared))
        if plan.recipe.sharpen:
            model = model.replace(sharpening=torch.tensor(5.2 / len(classes) ** 0.5).clamp(1, 2.2))
        if all(alone):
            model = model.replace(novelty=source_landmarks(model, source))
        if target is None or not any(later):
            return Fitted(_on_cpu(model), trainer.summary() | {"remarks": list(plan.remarks)})
        steps = list(map(find_step, plan.recipe.adaptation)) or [MemberStages(), Novelty()]
        fitted = _adapted(model, target, steps if method.views else [MemberStages()], Context(trainer, later))
    return Fitted(fitted.model, fitted.summary | {"remarks": [*plan.remarks, *fitted.summary["remarks"]]})


def calibrate(model: Model, target: Target, steps: int | None, device: str, recipe: str, verbose: bool) -> Fitted:
    written = find_recipe(recipe, model.info.spec.modality).adaptation
    chosen = list(map(find_step, written))
    if MemberStages(round=2) in chosen:
        place = chosen.index(MemberStages(round=2))
        del chosen[place - 1 : place + 1]
    return _without_source(model, target, chosen, _stages("calibrate"), steps or 60, device, verbose)


def with_statistics(model: Model, target: Target) -> Fitted:
    return _without_source(model, target, [MemberStages()], [Statistics()], None, "cpu", False)


def with_labels(
    fitted: Fitted, target: Target, classes: Sequence[Any], steps: int | None, device: str, verbose: bool
) -> Fitted:
    assert target.labels is not None
    model, summary = fitted.model, fitted.summary
    new = [str(name) for name in classes if name not in model.info.classes]
    model = with_classes(model, classes) if new else model
    counts, settings = np.bincount(target.labels[target.labels >= 0], minlength=len(classes)), model.info.settings
    wanted = max(math.ceil(20 * counts.sum() / (settings.batch_size or 32)), 80)
    names = ["subsample", "given-labels", "member-stages", "novelty"]
    if model.info.spec.modality == "csi":
        names.insert(3, "channel-classifier")
    steps = steps or min(wanted, settings.steps or wanted)
    taught = _without_source(model, target, list(map(find_step, names)), _stages("labels"), steps, device, verbose)
    given = {name: int(count) for name, count in zip(model.info.class_names, counts, strict=True) if count}
    facts = {"windows": int(counts.sum()), "classes": given, "new_classes": new, "steps": taught.summary["steps"]}
    remarks = [
        f"The model was given the labels of {counts.sum()} of the target's {len(target.windows)} windows, "
        f"in {len(given)} of its {len(classes)} classes."
    ]
    if new:
        remarks.append(f"These are new classes of the model: {', '.join(new)}.")
    summary = summary | {
        "train_seconds": round(summary.get("train_seconds", 0) + taught.summary["train_seconds"], 3),
        "given_labels": facts | taught.summary["target"],
        "remarks": [*summary.get("remarks", ()), *remarks, *taught.summary["remarks"]],
    }
    return Fitted(taught.model.with_info(given_labels=model.info.given_labels + int(counts.sum())), summary)


def _stages(name: str) -> list[Stage]:
    return list(map(find_stage, read_recipe(PRESETS / "recipes" / f"{name}.toml").members[0].stages))


def _without_source(
    model: Model,
    target: Target,
    steps: Sequence[Step],
    stages: Sequence[Stage],
    length: int | None,
    device: str,
    verbose: bool,
) -> Fitted:
    info, place = model.info, find_device(device)
    changes = {"steps": length or info.settings.steps, "device": device, "precision": native_precision(place)}
    settings = info.settings.model_copy(update=changes)
    total = len(info.members) * sum(stage.steps(settings) for stage in stages)
    with own_torch_state(place), progress_bar("calibrate", total, verbose and total > 0) as report:
        trainer = Trainer(Job(info.spec, len(info.classes), None), info.members, settings, report=report)
        return _adapted(model, target, steps, Context(trainer, [stages] * len(info.members)))


def _adapted(model: Model, target: Target, steps: Sequence[Step], context: Context) -> Fitted:
    outcome: Outcome = adapt(model, target, steps, context)
    model = _on_cpu(outcome.model)
    if was_used(model, outcome.target, context):
        model = model.with_info(profile=Profile.of(target.windows))
    summary = context.trainer.summary() | {"remarks": list(outcome.remarks)}
    return Fitted(model, summary | ({"target": outcome.findings} if outcome.findings else {}))


def _on_cpu(model: Model) -> Model:
    return model.replace(networks=[network.moved_to(torch.device("cpu")) for network in model.networks])
