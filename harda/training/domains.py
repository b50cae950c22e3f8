"""The trainer's two inputs. The target's type has no place for labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from harda.data.axes import describe_turn, find_turn, sensor_turn
from harda.data.sensors import devices
from harda.data.windows import WindowArray, Windows, WindowSpec, spread_sample

_FEWEST_TO_HOLD_OUT = 20


@dataclass(frozen=True)
class Target:
    windows: WindowArray


@dataclass(frozen=True)
class Source:
    windows: WindowArray
    labels: np.ndarray  # (windows,): from 0 to classes - 1, each of which occurs
    domains: np.ndarray  # (windows,): from 0, which of several sources a window is from

    @property
    def classes(self) -> int:
        return int(self.labels.max()) + 1

    def held_out(self) -> np.ndarray:
        """Which windows to keep for checking a member: the last tenth of each class that can spare it."""
        held = np.zeros(len(self.labels), bool)
        for domain, label in np.unique([self.domains, self.labels], axis=1).T:
            rows = np.flatnonzero((self.domains == domain) & (self.labels == label))
            if len(rows) >= _FEWEST_TO_HOLD_OUT:
                held[rows[-(len(rows) // 10) :]] = True
        return held

    def turned_to(self, target: Target, spec: WindowSpec) -> tuple[Self, list[str]]:
        """With each device's axes as the target has them, and a phrase for each that had to change."""
        if spec.samples < 3 or not (found := devices(spec.channels)):
            return self, []
        windows, theirs, changes = Windows.of(self.windows), spread_sample(target.windows), []
        matrices = np.tile(np.eye(spec.shape[0], dtype=np.float32), (self.domains.max() + 1, 1, 1))
        for domain, matrix in enumerate(matrices):
            ours = spread_sample(windows.select(np.flatnonzero(self.domains == domain)))
            for device in found:
                if (turn := find_turn(ours, theirs, device)) is not None:
                    changes.append(f"{next(iter(device)).place} {describe_turn(turn)}".strip())
                    for sensor, axes in device.items():
                        matrix[np.ix_(axes, axes)] = sensor_turn(sensor, turn)
        if not changes:
            return self, []
        return replace(self, windows=replace(windows, turns=matrices, which_turn=self.domains)), list(
            dict.fromkeys(changes)
        )
