"""From a source, a target and settings to a trained model."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from harda.configs.schema import Settings
from harda.data.windows import WindowSpec
from harda.frontends import FRONTENDS
from harda.inference.model import Model, batches
from harda.methods import Method
from harda.models.network import Backbone, Network
from harda.training import recipes
from harda.training.budget import default_steps
from harda.training.checkpoint import Checkpoint, History
from harda.training.domains import Source, Target
from harda.training.feed import Feed
from harda.training.hardware import find_device, native_bfloat16, own_torch_state, seed_torch
from harda.training.loop import train
from harda.training.progress import progress_bar
from harda.training.statistics import adopt_statistics


@dataclass(frozen=True)
class Job:
    source: Source
    target: Target | None
    spec: WindowSpec
    method: type[Method]
    backbone: Backbone


@dataclass(frozen=True)
class Trained:
    model: Model
    settings: Settings  # with nothing left to choose
    summary: dict[str, Any]  # for metrics.json


def fit(job: Job, settings: Settings, checkpoints: Path | None = None, verbose: bool = False) -> Trained:
    """Train the recipe's members. With `checkpoints`, state is saved in that folder, and taken up from it."""
    device = find_device(settings.device)
    with own_torch_state(device):
        members = recipes.members(job.spec, settings)
        settings = _settle(job, settings, members[0], device)
        assert settings.steps
        fingerprint = _fingerprint(job, settings) if checkpoints else ""
        results = []
        with progress_bar(settings.method, len(members) * settings.steps, verbose) as report:
            for index, member in enumerate(members):
                checkpoint = Checkpoint(checkpoints / f"{index}.safetensors", fingerprint) if checkpoints else None
                results.append(_fit_member(job, settings, member, index, checkpoint, partial(report, index)))
    networks, histories = zip(*results, strict=True)
    summary = {
        "steps": settings.steps,
        "train_seconds": round(sum(history.seconds for history in histories), 3),
        "device": device.type,
        "losses": [history.losses for history in histories],
    }
    return Trained(Model(list(networks), [member.frontend for member in members]), settings, summary)


def _network(job: Job, member: recipes.Member) -> Network:
    return Network(job.spec.shape, FRONTENDS[member.frontend](job.spec), job.backbone, job.source.classes)


def _settle(job: Job, settings: Settings, member: recipes.Member, device: torch.device) -> Settings:
    """Fill in what the user left open. None of it depends on the target."""
    network = _network(job, member)
    batch_size = settings.batch_size or getattr(network.backbone, "batch_size", 32)
    native = "bfloat16" if native_bfloat16(device) else "float32"
    chosen = {
        "batch_size": batch_size,
        "learning_rate": settings.learning_rate or getattr(network.backbone, "learning_rate", 2e-3),
        "steps": settings.steps or default_steps(network, len(job.source.windows), batch_size, device),
        "precision": native if settings.precision == "auto" else settings.precision,
    }
    return settings.model_copy(update=chosen)


def _fit_member(
    job: Job,
    settings: Settings,
    member: recipes.Member,
    index: int,
    checkpoint: Checkpoint | None,
    report: Callable[[int], None],
) -> tuple[Network, History]:
    device, seed = find_device(settings.device), (settings.seed, index)
    seed_torch(device, np.random.default_rng(seed))
    network = _network(job, member).to(device)
    method = job.method(network, settings).to(device)
    feed = Feed(network, method, member, job.source, job.target, settings)
    history = train(network, method, feed, settings, seed, checkpoint, report)
    if method.adapts and job.target:
        adopt_statistics(network, job.target.windows)
    else:
        network.mean, network.spread = feed.source.means[0], feed.source.spreads[0]
    network.zero_grad()
    return network.cpu().eval(), history


def _fingerprint(job: Job, settings: Settings) -> str:
    digest = hashlib.sha256(settings.model_dump_json(exclude={"device", "precision", "checkpoint_seconds"}).encode())
    digest.update(job.spec.model_dump_json().encode() + job.source.labels.tobytes() + job.source.domains.tobytes())
    for windows in [job.source.windows, job.target.windows] if job.target else [job.source.windows]:
        digest.update(str(len(windows)).encode())
        for batch in batches(windows, np.arange(0, len(windows), len(windows) // 1024 + 1)):
            digest.update(batch.numpy().tobytes())
    return digest.hexdigest()
