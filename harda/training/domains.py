"""The trainer's two inputs. The target's type has no place for labels."""

from dataclasses import dataclass

import numpy as np

from harda.data.windows import WindowArray


@dataclass(frozen=True)
class Source:
    windows: WindowArray
    labels: np.ndarray  # (windows,): from 0 to classes - 1, each of which occurs
    domains: np.ndarray  # (windows,): from 0, which of several sources a window is from

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1


@dataclass(frozen=True)
class Target:
    windows: WindowArray
