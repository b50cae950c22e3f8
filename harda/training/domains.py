"""What a run is given. A target has labels only where the user has handed them over by name."""

from dataclasses import dataclass

import numpy as np

from harda.data.windows import WindowArray, WindowSpec
from harda.models.network import Backbone


@dataclass(frozen=True)
class Source:
    windows: WindowArray
    labels: np.ndarray  # (windows,): places among the job's classes
    domains: np.ndarray  # (windows,): from 0, which of several sources a window is from


@dataclass(frozen=True)
class Target:
    windows: WindowArray
    labels: np.ndarray | None = None  # (windows,): places among the job's classes, or -1. Only the survey reads them


@dataclass(frozen=True)
class Job:
    spec: WindowSpec
    classes: tuple[str, ...]
    shares: np.ndarray  # of the classes, in the source
    source: Source | None  # None for a model that has been shipped
    target: Target | None
    backbone: Backbone | None = None  # the run's, where it is not one of harda's
