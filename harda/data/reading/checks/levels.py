"""Recordings against each other: a unit that is not stated must still be the same in all."""

from collections import defaultdict
from collections.abc import Container, Iterable

import numpy as np

from harda.data.diagnosis import motion_level, sample_of
from harda.data.reading.checks.physics import gravity_unit, steady_share, steady_size
from harda.data.reading.options import some
from harda.data.recording import Recording
from harda.data.sensors import UNITS, triads, unit_by_size
from harda.errors import HardaError

# Readings that no body gives in g or rad/s, and how many times another's they must be to prove another unit.
_BEYOND_A_BODY = {"acc": (4.0, 5.0), "linear_acc": (5.0, 5.0), "gravity": (4.0, 4.0), "gyro": (20.0, 12.0)}
_MOVING = 0.15  # of an accelerometer's readings lies in their changes, or more
_AT_TIMES = 0.1  # of the recordings. In the others, brisk motion may hide gravity


def _remedy(kind: str, levels: Iterable[tuple[float, str]], unstated: Container[str]) -> str:
    seeming = sorted({(domain, unit_by_size(kind, level)) for level, domain in levels if domain in unstated})
    if len(seeming) > len(dict(seeming)):
        return "Give each layout its `units` in the study file."
    example = ",".join(f"{domain}:{kind}={unit}" for domain, unit in seeming)
    return f"If their sizes tell the truth, pass --units '{example}'."


class Levels:
    """How large each sensor's readings are. Gravity is compared recording by recording, and motion by domain."""

    def __init__(self) -> None:
        # By sensor, kind and whether it is gravity; then by recording or domain: the level, and the domain.
        self.levels: dict[tuple[str, str, bool], dict[str, tuple[float, str]]] = defaultdict(dict)
        self.unstated: dict[str, dict[str, None]] = defaultdict(dict)  # by sensor, the domains that state no unit
        self.moving: set[str] = set()  # the domains in which an accelerometer shows more than rest
        self.with_gravity: set[str] = set()  # and those in which any sensor holds it
        self.steady: dict[str, list[float]] = defaultdict(list)  # by domain, how much of each acc may be gravity
        self.weighs: dict[str, list[bool]] = defaultdict(list)  # for each linear_acc, whether a recording shows gravity

    def add(self, domain: str, recording: Recording) -> None:
        assert recording.units
        sample, sensors = sample_of(recording), triads(recording.channels)
        felt = next((sample[:, axes] for sensor, axes in sensors.items() if sensor.kind == "acc"), None)
        if felt is None or motion_level(felt - felt.mean(axis=2, keepdims=True)) > _MOVING * motion_level(felt):
            self.moving.add(domain)
        for sensor, axes in sensors.items():
            vectors = [recording.signal[:, axis] for axis in axes]
            holds = sensor.kind in ("acc", "gravity") and steady_share(vectors) > 0.7 and steady_size(vectors) > 0.7
            level = steady_size(vectors) if holds else motion_level(sample[:, axes])
            own, key = self.levels[str(sensor), sensor.kind, holds], recording.name if holds else domain
            own[key] = max(own.get(key, (0, "")), (level, domain))
            if sensor.kind == "acc":
                share = steady_share(vectors) if steady_size(vectors) > 0.5 else 0.0  # at rest, an offset is steady too
                self.steady[domain].append(share)
            if sensor.kind == "linear_acc":
                self.weighs[str(sensor)].append(steady_share(vectors) > 0.7 and gravity_unit(vectors) is not None)
            if holds:
                self.with_gravity.add(domain)
            if not recording.units[axes[0]]:
                self.unstated[str(sensor)][domain] = None

    def check(self, notes: list[str]) -> None:
        for (sensor, kind, is_gravity), levels in self.levels.items():
            if not is_gravity and UNITS[kind] is UNITS["acc"] and self.with_gravity >= levels.keys():
                continue  # which is the better measure
            large = max(levels, key=levels.__getitem__)
            # Small readings of someone who only rests say nothing of their unit.
            small = min([large, *(key for key in levels if is_gravity or key in self.moving)], key=levels.__getitem__)
            beyond, ratio = _BEYOND_A_BODY.get(kind, (np.inf, np.inf))
            unstated = [levels[key][1] for key in (large, small) if levels[key][1] in self.unstated.get(sensor, ())]
            if unstated and levels[large][0] > max(beyond, ratio * levels[small][0]):
                raise HardaError(
                    f"{sensor} reaches about {levels[large][0]:.3g} in {large} but {levels[small][0]:.3g} in {small}, "
                    f"and its unit is not stated. {_remedy(kind, levels.values(), self.unstated[sensor])}"
                )
        unsteady = (name for name, shares in self.steady.items() if np.median(shares) < 0.3)
        if weightless := [name for name in unsteady if name not in self.with_gravity]:
            notes.append(
                f"Warning: acc holds no gravity in {some(weightless, 3)}, so it may be linear_acc (--columns)."
            )
        if heavy := [sensor for sensor, shows in self.weighs.items() if np.mean(shows) > _AT_TIMES]:
            notes.append(f"Warning: {some(heavy, 3)} holds gravity in some recordings, so it may be acc (--columns).")
        if self.unstated:
            domains = list(dict.fromkeys(domain for own in self.unstated.values() for domain in own))
            notes.append(
                f"Used as it is, with no stated unit: {some([*self.unstated])} in {some(domains, 3)} (--units)."
            )
