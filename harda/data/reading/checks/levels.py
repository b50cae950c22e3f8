"""Recordings against each other: a unit that is not stated must still be the same in all."""

from collections import defaultdict

import numpy as np

from harda.data.diagnosis import gravity_unit, motion_level, sample_of
from harda.data.recording import Recording
from harda.data.sensors import UNITS, triads
from harda.errors import HardaError

# Readings that no body gives in g or rad/s, and how many times another domain's they must be to prove another unit.
_BEYOND_A_BODY = {"acc": (4.0, 4.0), "linear_acc": (5.0, 5.0), "gravity": (4.0, 4.0), "gyro": (20.0, 12.0)}
_MOVING = 0.15  # of an accelerometer's readings lies in their changes, or more


class Levels:
    """How large each sensor's readings are in each recording or domain, and whether it states their unit."""

    def __init__(self) -> None:
        self.levels: dict[tuple[str, str], dict[str, tuple[float, str]]] = defaultdict(dict)
        self.moving: set[str] = set()  # the domains in which an accelerometer shows more than rest

    def add(self, domain: str, recording: Recording) -> None:
        assert recording.units
        sample = sample_of(recording)
        sensors = triads(recording.channels)
        felt = next((sample[:, axes] for sensor, axes in sensors.items() if sensor.kind == "acc"), None)
        if felt is None or motion_level(felt - felt.mean(axis=2, keepdims=True)) > _MOVING * motion_level(felt):
            self.moving.add(domain)
        for sensor, axes in sensors.items():
            # Gravity is the same in every recording, so those can be compared one by one; motion only by domain.
            holds = gravity_unit(sample[:, axes]) if sensor.kind == "acc" else None
            level = (
                np.linalg.norm(sample[:, axes].mean(axis=2), axis=1).mean() if holds else motion_level(sample[:, axes])
            )
            own, key = self.levels[str(sensor), sensor.kind], recording.name if holds else domain
            own[key] = max(own.get(key, (0, "")), (level, domain if not recording.units[axes[0]] else ""))

    def check(self, notes: list[str]) -> None:
        for (sensor, kind), levels in self.levels.items():
            if not (unstated := sorted({domain for _, domain in levels.values() if domain})):
                continue
            # Small readings of someone who only rests say nothing of their unit.
            telling = [key for key in levels if kind in ("acc", "gravity") or key in self.moving]
            large = max(levels, key=levels.__getitem__)
            small = min([*telling, large], key=levels.__getitem__)
            beyond, ratio = _BEYOND_A_BODY.get(kind, (np.inf, np.inf))
            if levels[large][0] > max(beyond, ratio * levels[small][0]):
                example = ",".join(f"{domain}:{kind}=UNIT" for domain in unstated[:2])
                raise HardaError(
                    f"{sensor} reaches about {levels[large][0]:.3g} in {large} but {levels[small][0]:.3g} in {small}, "
                    f"and its unit is not stated.\nPass --units {example}, with one of {', '.join(UNITS[kind])}."
                )
            notes.append(f"{sensor} has no stated unit in {', '.join(unstated)}, and is used as it is (--units).")
