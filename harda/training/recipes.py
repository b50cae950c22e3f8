"""A recipe says which networks are trained, and for each its front end, augmentation and sampling."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
from torch import Tensor

from harda import augment
from harda.configs.schema import Settings
from harda.data.sensors import devices
from harda.data.windows import WindowSpec
from harda.errors import HardaError
from harda.frontends import FRONTENDS

Augmentation = Callable[[Tensor, np.random.Generator], Tensor]
BALANCE = 0.5  # full balance favours rare classes so much that Null loses, and with it the weighted F1


@dataclass(frozen=True)
class Member:
    """How one network of a model is trained."""

    frontend: str = "raw"
    augmentations: tuple[Augmentation, ...] = ()  # of raw windows
    scaling_sd: float = 0.0  # of standardised inputs
    balance: float = 0.0  # a window is drawn in proportion to its class's size to the minus this power
    # Methods and target statistics assume that the target has the source's mix of classes. Members that take less of
    # the target guard against its having another.
    takes: Literal["method", "statistics", "nothing"] = "method"
    copies: int = 0  # if set, the front end is costly, so this many augmented copies are made once and drawn from

    @property
    def name(self) -> str:
        return (
            self.frontend + {"method": "", "statistics": " (statistics only)", "nothing": " (source only)"}[self.takes]
        )


def members(spec: WindowSpec, settings: Settings, fixed_input: bool) -> list[Member]:
    """The most useful first. A backbone with `fixed_input` was built for the raw windows, and can have no front end."""
    if settings.frontend not in (None, *FRONTENDS):
        raise HardaError(f"Unknown front end {settings.frontend!r}. Choose from {', '.join(FRONTENDS)}.")
    if settings.frontend and not FRONTENDS[settings.frontend].suits(spec):
        raise HardaError(f"The front end {settings.frontend!r} does not suit these windows. Leave `frontend` out.")
    chosen = [_paper(spec, settings)]
    if settings.recipe == "auto" and spec.modality != "image":
        all_members = _wifi() if spec.modality == "csi" else _worn(spec)
        # Only the cnn takes an input that has no time.
        usable = (each for each in all_members if each.frontend != "spectra" or settings.backbone == "cnn")
        fallback = chosen[0].frontend
        chosen = [each if FRONTENDS[each.frontend].suits(spec) else replace(each, frontend=fallback) for each in usable]
        chosen = [replace(each, scaling_sd=settings.scaling_sd, balance=BALANCE) for each in chosen]
    if frontend := settings.frontend or ("raw" if fixed_input else None):
        chosen = [replace(each, frontend=frontend) for each in chosen]
    return chosen


def _paper(spec: WindowSpec, settings: Settings) -> Member:
    if spec.modality == "image":
        from harda.vision.augment import crop, flip

        return Member(augmentations=(crop, flip) if settings.flip else (crop,))
    return Member("decimate" if spec.modality == "csi" else "raw", scaling_sd=settings.scaling_sd)


def _worn(spec: WindowSpec) -> list[Member]:
    found = devices(spec.channels)

    def turned(degrees: float, mirror: bool = False) -> tuple[Augmentation, ...]:
        return (partial(augment.turn, devices=found, degrees=degrees, mirror=mirror),) if found else ()

    mild = (partial(augment.warp, sd=0.05),)
    strong = (partial(augment.warp, sd=0.1), partial(augment.vigour, sd=0.2))
    return [
        Member("shape", turned(10) + mild),
        Member("shape", turned(60) + strong, takes="nothing"),
        Member("heading", turned(10, mirror=True) + mild),
        Member("heading", turned(20, mirror=True) + strong, takes="nothing"),
        Member("spectra", turned(20) + strong, takes="statistics"),
        Member("shape", turned(45) + mild),
    ]


def _wifi() -> list[Member]:
    varied = (partial(augment.warp, sd=0.15), partial(augment.vigour, sd=0.3), augment.narrow_band)
    return [
        Member("doppler", varied, copies=6),
        Member("lags", varied, takes="statistics", copies=6),
        Member("doppler-power", varied, takes="statistics", copies=6),
        Member("doppler", varied, takes="statistics", copies=6),
    ]
