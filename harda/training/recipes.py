"""A recipe says which networks are trained, and for each its front end, augmentation and sampling."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from harda.configs.schema import Settings
from harda.data.windows import WindowSpec

Augmentation = Callable[[Tensor, np.random.Generator], Tensor]


@dataclass(frozen=True)
class Member:
    """How one network of a model is trained."""

    frontend: str = "raw"
    augmentations: tuple[Augmentation, ...] = ()  # of raw windows; random scaling follows standardisation


def members(spec: WindowSpec, settings: Settings) -> list[Member]:
    return [Member()]
