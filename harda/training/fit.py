"""From a source, a target and settings to a trained model."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from harda.configs.schema import Settings
from harda.methods import METHODS
from harda.models.ensemble import Model, batches
from harda.training import budget, combine, recipes
from harda.training.checkpoint import Checkpoint
from harda.training.hardware import find_device, native_precision, own_torch_state, side_by_side
from harda.training.member import Job, Trainee
from harda.training.progress import progress_bar


@dataclass(frozen=True)
class Trained:
    model: Model
    frontends: tuple[str, ...]  # one for each of its networks
    settings: Settings  # with nothing left to choose
    summary: dict[str, Any]  # for metrics.json


def fit(job: Job, settings: Settings, checkpoints: Path | None = None, verbose: bool = False) -> Trained:
    """Train the recipe's members and weigh them. With `checkpoints`, state is kept in that folder."""
    device, began, remarks, changes = find_device(settings.device), time.monotonic(), [], list[str]()
    with own_torch_state(device):
        asked, (members, settings) = settings, _settle(job, settings, device)
        assert settings.steps and settings.members
        if settings.members < len(members) and not asked.members:
            remarks.append(f"The backbone is costly, so {settings.members} of {len(members)} members were trained.")
        if settings.frontend != asked.frontend:
            remarks.append("To afford more steps, it takes the raw signal, with no front end.")
        fingerprint = _fingerprint(job, settings) if checkpoints else ""
        if settings.recipe == "auto" and job.target and job.method.views:
            source, changes = job.source.turned_to(job.target, job.spec)
            job = replace(job, source=source)
            remarks += [f"The source's axes were turned to {', '.join(changes)}, to match the target."] * bool(changes)
        trainees = [
            Trainee(job, each, index, settings, device) for index, each in enumerate(members[: settings.members])
        ]
        held_out = job.source.held_out() & (len(trainees) > 1)

        with progress_bar(settings.method, len(trainees) * settings.steps, verbose) as report:

            def train(index: int, step_done: Callable[[int], None]) -> None:
                checkpoint = Checkpoint(checkpoints / f"{index}.safetensors", fingerprint) if checkpoints else None
                trainees[index].train(held_out, checkpoint, step_done)

            # A small network cannot keep several cores busy. The cnn and harda's methods draw nothing from torch's
            # global generator, so theirs can train at once and still repeat.
            together = device.type == "cpu" and settings.backbone == "cnn" and settings.method in METHODS
            longest_first = sorted(range(len(trainees)), key=lambda index: -trainees[index].method.views)
            workers = side_by_side(train, longest_first, together, report)
        shares, choice = _weigh(job, trainees, remarks)

    kept = [each for each, share in zip(trainees, shares, strict=True) if share]
    model = Model([each.network.cpu() for each in kept], shares[shares > 0])
    resumed = sum(each.history.restored_seconds for each in trainees) / workers
    summary = {
        "steps": settings.steps,
        "train_seconds": round(time.monotonic() - began + resumed, 3),
        "device": device.type,
    }
    summary["step_seconds"] = round(sum(each.history.seconds for each in trainees) / len(trainees) / settings.steps, 6)
    summary |= choice | {"turned": changes, "remarks": remarks, "losses": [each.history.losses for each in trainees]}
    return Trained(model, tuple(each.member.frontend for each in kept), settings, summary)


def _settle(job: Job, settings: Settings, device: torch.device) -> tuple[list[recipes.Member], Settings]:
    """The recipe's members, and settings that fill in what the user left open. None of it depends on the target."""
    members = recipes.members(job.spec, settings, fixed_input=isinstance(job.backbone, nn.Module))
    networks = {member.frontend: job.network(member) for member in members}
    backbone = networks[members[0].frontend].backbone
    batch_size = settings.batch_size or getattr(backbone, "batch_size", 32)
    operations = {frontend: budget.forward_operations(network) for frontend, network in networks.items()}
    passes = (budget.METHOD_PASSES if member.takes == "method" else budget.PLAIN_PASSES for member in members)
    costs = [count * batch_size * operations[member.frontend] for count, member in zip(passes, members, strict=True)]
    precision = native_precision(device) if settings.precision == "auto" else settings.precision
    limits = len(job.source.windows), batch_size, budget.operations(device, precision)
    # A front end for worn sensors more than doubles the channels, and with them the cost of DeepConvLSTM's step.
    widened = not settings.frontend and networks[members[0].frontend].input_shape[0] > job.spec.shape[0]
    if widened and job.spec.modality != "csi" and not budget.affordable(costs, *limits):
        return _settle(job, settings.model_copy(update={"frontend": "raw"}), device)
    count, steps = budget.plan(costs, *limits, settings.steps, settings.members)
    chosen = {
        "batch_size": batch_size,
        "learning_rate": settings.learning_rate or getattr(backbone, "learning_rate", 2e-3),
        "members": count,
        "steps": steps,
        "precision": precision,
    }
    return members, settings.model_copy(update=chosen)


def _weigh(job: Job, trainees: list[Trainee], remarks: list[str]) -> tuple[np.ndarray, dict[str, Any]]:
    """Each member's weight, and the facts behind it. Adds to `remarks` what was chosen and how sure that is."""
    if len(trainees) == 1:
        return np.ones(1), {}
    votes = None
    if job.target:
        rows = np.arange(0, len(job.target.windows), len(job.target.windows) // 4096 + 1)
        votes = np.stack([Model([each.network]).probabilities(job.target.windows, rows) for each in trainees])
    faults = combine.faults(votes, [each.source_score or 0 for each in trainees], job.source.classes)
    shares = combine.weights(votes, np.array([not fault for fault in faults]))
    facts: dict[str, Any] = {
        "members": [
            {
                "name": each.member.name,
                "weight": round(share, 3),
                "source_recall": each.source_score and round(each.source_score, 3),
                "fault": fault,
            }
            for each, share, fault in zip(trainees, shares.tolist(), faults, strict=True)
        ]
    }
    left_out = "".join(f"; {each.member.name} {fault}" for each, fault in zip(trainees, faults, strict=True) if fault)
    remark = f"Averaged {np.count_nonzero(shares)} of {len(trainees)} members{left_out}."
    if votes is not None and np.count_nonzero(shares) > 1:
        facts["agreement"] = round(combine.agreement(votes, shares), 3)
        level = "high" if facts["agreement"] >= 0.9 else "middling" if facts["agreement"] >= 0.75 else "low"
        remark += f" Their agreement on the target is {level}, {facts['agreement']:.0%}: a hint, not a score."
    remarks.append(remark)
    return shares, facts


def _fingerprint(job: Job, settings: Settings) -> str:
    digest = hashlib.sha256(settings.model_dump_json(exclude={"device", "precision", "checkpoint_seconds"}).encode())
    digest.update(job.spec.model_dump_json().encode() + job.source.labels.tobytes() + job.source.domains.tobytes())
    for windows in [job.source.windows, job.target.windows] if job.target else [job.source.windows]:
        digest.update(str(len(windows)).encode())
        for batch in batches(windows, np.arange(0, len(windows), len(windows) // 1024 + 1)):
            digest.update(batch.numpy().tobytes())
    return digest.hexdigest()
