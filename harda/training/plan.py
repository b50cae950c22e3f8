"""From a recipe to a plan: which networks a model gets, the stages of each, and how long they train."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import nn

from harda.augment import check_augmentations
from harda.configs.recipe import BatchSettings, Entry, Member, Recipe
from harda.configs.schema import Settings
from harda.errors import HardaError
from harda.frontends import FRONTENDS
from harda.methods import Method
from harda.networks import BACKBONES
from harda.networks.network import Network
from harda.training import budget
from harda.training.domains import Job
from harda.training.hardware import find_device, native_precision, own_torch_state
from harda.training.stages import Stage, find_stage

Adaptation = Callable[[Settings, int], Sequence[Stage]]  # the stages that steps of adaptation add for a member


@dataclass(frozen=True)
class Track:
    member: Member
    stages: tuple[Stage, ...]

    def changed(self, **fields: object) -> "Track":
        return replace(self, member=self.member.model_copy(update=fields))


@dataclass(frozen=True)
class Plan:
    tracks: tuple[Track, ...]
    settings: Settings  # with nothing left to choose
    remarks: tuple[str, ...]

    @property
    def members(self) -> tuple[Member, ...]:
        return tuple(track.member for track in self.tracks)


def training_plan(job: Job, recipe: Recipe, settings: Settings, method: type[Method], adaptation: Adaptation) -> Plan:
    """The recipe, for this method. Members and lengths depend on neither the method nor the target."""
    device = find_device(settings.device)
    with own_torch_state(device):
        tracks, settled, remarks = _settled(_tracks(recipe.members, job, settings), job, settings, device, adaptation)
    tracks = [replace(track, stages=_for_method(track.stages, method, settled)) for track in tracks]
    return Plan(tuple(tracks), settled, tuple(remarks))


def new_network(member: Member, job: Job, settings: Settings) -> Network:
    own = job.backbone if member.backbone == settings.backbone else None
    return Network.of(member, job.spec, job.classes, own)


def _for_method(stages: Sequence[Stage], method: type[Method], settings: Settings) -> tuple[Stage, ...]:
    offered = {"nothing": True, "statistics": method.adapts, "windows": method.views > 0}
    chosen: list[Stage] = []
    for stage in stages:
        chosen += [each for each in stage.for_method(method, settings, not chosen) if offered[each.takes]]
    if not (chosen and chosen[0].steps(settings)):
        raise HardaError(f"In the recipe {settings.recipe}, each member's first stage must be `source` or `method`.")
    return tuple(chosen)


def _settled(
    tracks: list[Track], job: Job, settings: Settings, device: torch.device, adaptation: Adaptation
) -> tuple[list[Track], Settings, list[str]]:
    """The tracks within the budget, settings that fill in what the user left open, and what to say of that."""
    assert job.source
    tracks = tracks[: budget.member_count(len(tracks), settings.members)]
    backbone = new_network(tracks[0].member, job, settings).backbone
    batch_size = settings.batch_size or getattr(backbone, "batch_size", 32)
    precision = native_precision(device) if settings.precision == "auto" else settings.precision
    fewest_steps = getattr(backbone, "fewest_steps", budget.FEWEST_STEPS)
    sizes = len(job.source.windows), batch_size, fewest_steps, budget.operations(device, precision)
    nominal = settings.model_copy(update={"steps": 1000})

    def step_cost(place: int) -> float:
        track = tracks[place]
        stages = (*track.stages, *adaptation(nominal, place))
        passes = sum(stage.passes * stage.steps(nominal) / 1000 for stage in stages)
        return passes * batch_size * budget.forward_operations(new_network(track.member, job, settings))

    costs, remarks = list(map(step_cost, range(len(tracks)))), []
    for place, (track, is_costly) in enumerate(zip(tracks, budget.limits(costs, *sizes), strict=True)):
        is_free = track.member.backbone == settings.backbone and not settings.frontend
        if is_costly and is_free and FRONTENDS[track.member.frontend].widens:
            tracks[place] = track.changed(frontend="raw")
            costs[place] = step_cost(place)
            remarks.append(f"To afford more steps, {settings.backbone} takes the raw signal, with no front end.")
    steps, limits = budget.plan(costs, *sizes, settings.steps)
    tracks = [track.changed(most_steps=most) for track, most in zip(tracks, limits, strict=True)]
    remarks += [
        f"{member.backbone} is costly, so it trains for {member.most_steps} of the {steps} steps. "
        "With members = 1, the first member trains alone and for longer."
        for member in (track.member for track in tracks)
        if member.most_steps and member.most_steps < steps
    ]
    chosen = {
        "batch_size": batch_size,
        "learning_rate": settings.learning_rate or getattr(backbone, "learning_rate", 2e-3),
        "members": len(tracks),
        "steps": steps,
        "precision": precision,
    }
    return tracks, settings.model_copy(update=chosen), list(dict.fromkeys(remarks))


def _tracks(entries: Sequence[Entry], job: Job, settings: Settings) -> list[Track]:
    # A backbone that is given as a module was built for the raw windows.
    forced = settings.frontend or ("raw" if isinstance(job.backbone, nn.Module) else None)
    tracks = []
    for entry in entries:
        frontend = _first_suited((forced,) if forced else entry.frontend, job)
        if frontend is None:
            continue
        if entry.backbone not in (None, *BACKBONES):
            raise HardaError(f"A recipe's backbone is one of {', '.join(BACKBONES)}, and not {entry.backbone!r}.")
        # A member's own backbone was chosen for its own front end.
        backbone = entry.backbone if entry.backbone and forced in (None, entry.frontend[0]) else str(settings.backbone)
        batches = entry.model_dump(include=set(BatchSettings.model_fields))
        if settings.flip and job.spec.modality == "image":
            batches["augment"] |= {"flip": {}}
        member = Member(frontend=frontend, backbone=backbone, arguments=entry.arguments.get(backbone, {}), **batches)
        for chosen in (member.augment, member.target_augment or {}):
            check_augmentations(chosen, job.spec)
        tracks.append(Track(member, tuple(map(find_stage, entry.stages))))
    if not tracks and forced:
        raise HardaError(f"The front end {forced!r} does not suit these windows. Leave `frontend` out.")
    if not tracks:
        raise HardaError(f"No front end of the recipe {settings.recipe} suits these windows. Add `raw` to a member's.")
    return tracks


def _first_suited(names: Sequence[str], job: Job) -> str | None:
    for name in sorted(set(names) - FRONTENDS.keys()):
        raise HardaError(f"Unknown front end {name!r}. Choose from {', '.join(FRONTENDS)}.")
    return next((name for name in names if FRONTENDS[name].suits(job.spec)), None)
