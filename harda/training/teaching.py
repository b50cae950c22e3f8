"""Teaching a trained model a target's given labels: the classes that they add, and the plan that learns them."""

import math
from typing import Any

import numpy as np

from harda.inference.profile import Profile
from harda.inference.saved import ModelInfo
from harda.models.ensemble import Model
from harda.training import runner
from harda.training.domains import Job, Target
from harda.training.head import with_classes
from harda.training.plan import shipped_plan

_FEWEST_STEPS, _EPOCHS = 80, 20  # passes over the labelled windows


def taught(
    model: Model,
    info: ModelInfo,
    summary: dict[str, Any],
    target: Target,
    classes: list[Any],
    steps: int | None,
    device: str,
    verbose: bool,
) -> tuple[Model, ModelInfo, dict[str, Any]]:
    """The new model, its facts and its summary. The target's labels are places among `classes`, which hold its own."""
    assert target.labels is not None
    new = [str(name) for name in classes if name not in info.classes]
    if new:
        model, info = _widened(model, info, classes)
    counts, names = np.bincount(target.labels[target.labels >= 0], minlength=len(classes)), tuple(map(str, classes))
    settings = info.settings
    wanted = max(math.ceil(_EPOCHS * counts.sum() / (settings.batch_size or 32)), _FEWEST_STEPS)
    changes = {"steps": steps or min(wanted, settings.steps or wanted), "device": device}
    plan = shipped_plan("labels", model, info.members, settings.model_copy(update=changes))
    trained = runner.run(plan, Job(info.spec, names, np.array(info.shares), None, target), verbose=verbose)

    given = {name: int(count) for name, count in zip(names, counts, strict=True) if count}
    facts = {"windows": int(counts.sum()), "classes": given, "new_classes": new, "steps": trained.summary["steps"]}
    remarks = [
        f"The model was given the labels of {counts.sum()} of the target's {len(target.windows)} windows, "
        f"in {len(given)} of its {len(classes)} classes."
    ]
    if new:
        remarks.append(f"These are new classes of the model: {', '.join(new)}. If one is a slip, correct its spelling.")
    summary = summary | {
        "train_seconds": round(summary.get("train_seconds", 0) + trained.summary["train_seconds"], 3),
        "given_labels": facts | trained.summary["target"],
        "remarks": [*summary.get("remarks", ()), *remarks, *trained.summary["remarks"]],
    }
    changed: dict[str, Any] = {"given_labels": info.given_labels + int(counts.sum())}
    if trained.summary["target"]["trained_on"]:
        changed["profile"] = Profile.of(target.windows)
    return trained.model, info.model_copy(update=changed), summary


def _widened(model: Model, info: ModelInfo, classes: list[Any]) -> tuple[Model, ModelInfo]:
    """A new class is taken to be as common, and to last as long, as the usual one."""
    places, count = np.array([classes.index(name) for name in info.classes]), len(classes)
    shares = np.full(count, np.median(info.shares))
    shares[places] = info.shares
    changes: dict[str, Any] = {"classes": tuple(classes), "shares": tuple((shares / shares.sum()).tolist())}
    if info.transitions:
        old = np.array(info.transitions)
        stays, begins = np.full(count, np.median(old.diagonal())), np.zeros(count)
        arrivals = (old - np.diag(old.diagonal())).sum(axis=0)
        stays[places], begins[:] = old.diagonal(), np.median(arrivals)
        begins[places] = arrivals
        others = (1 - np.eye(count)) * begins
        transitions = np.diag(stays) + (1 - stays)[:, None] * others / others.sum(axis=1, keepdims=True)
        changes["transitions"] = tuple(map(tuple, transitions.tolist()))
    return with_classes(model, places, count), info.model_copy(update=changes)
