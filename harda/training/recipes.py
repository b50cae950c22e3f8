"""A recipe says which networks are trained, and for each its front end, augmentation and sampling."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from harda.configs.schema import Settings
from harda.data.windows import WindowSpec
from harda.errors import HardaError
from harda.frontends import FRONTENDS

Augmentation = Callable[[Tensor, np.random.Generator], Tensor]


@dataclass(frozen=True)
class Member:
    """How one network of a model is trained."""

    frontend: str = "raw"
    augmentations: tuple[Augmentation, ...] = ()  # of raw windows
    scaling_sd: float = 0.0  # of standardised inputs


def members(spec: WindowSpec, settings: Settings) -> list[Member]:
    chosen = [_paper(spec, settings)]
    if settings.frontend is None:
        return chosen
    if settings.frontend not in FRONTENDS:
        raise HardaError(f"Unknown front end {settings.frontend!r}. Choose from {', '.join(FRONTENDS)}.")
    return [replace(member, frontend=settings.frontend) for member in chosen]


def _paper(spec: WindowSpec, settings: Settings) -> Member:
    if spec.modality == "image":
        from harda.vision.augment import crop, flip

        return Member(augmentations=(crop, flip) if settings.flip else (crop,))
    return Member("decimate" if spec.modality == "csi" else "raw", scaling_sd=settings.scaling_sd)
