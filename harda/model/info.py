"""What a model file says beside its weights."""

from typing import Any, Self

import numpy as np

from harda.configs.recipe import Member
from harda.configs.schema import Settings, Strict
from harda.data.sensors import devices, optional_sensors
from harda.data.windows import WindowSpec
from harda.model.profile import Profile


class OutputConstants(Strict):
    """The numbers between the members' probabilities and a model's outputs. Each file keeps its own."""

    unknown_above: float = 0.5  # the novelty over which a window is called unknown, on request
    least_margin: float = 0.18  # of confidence over chance, below which a window counts as novel
    margin_weight: float = 0.15  # of that shortfall, in the novelty score
    novelty_slope: float = 4.0  # from the novelty score to the range from 0 to 1
    smoothing_power: float = 2.0  # of the probabilities as evidence, since label smoothing makes them too flat
    smoothing_floor: float = 1e-3  # no window is so sure that its neighbours cannot overrule it


class OperatingPoint(Strict):
    """How probabilities become events. docs/events.md gives the rule."""

    classes: tuple[str, ...]  # the names of the event classes
    threshold: float
    least_seconds: tuple[float, ...]  # for each of them
    gap_seconds: tuple[float, ...]

    @classmethod
    def plain(cls, classes: tuple[str, ...]) -> Self:
        """Every run of windows in which a class has half of the probability is an event."""
        return cls(classes=classes, threshold=0.5, least_seconds=(0,) * len(classes), gap_seconds=(0,) * len(classes))

    def in_windows(self, stride_seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """The least lengths and the merging gaps, for windows this far apart."""
        least, gaps = np.rint(np.array([self.least_seconds, self.gap_seconds]) / stride_seconds).astype(int)
        return least.clip(1), gaps


class Record(Strict):
    """One step in a model's history."""

    step: str
    fields: dict[str, Any]
    findings: dict[str, Any]


class ModelInfo(Strict):
    spec: WindowSpec  # the windows that the model takes, as in a data set
    classes: tuple[bool | int | float | str, ...]  # in the order of the probabilities
    shares: tuple[float, ...]  # of the classes, in the source
    members: tuple[Member, ...]  # each with its front end, its backbone, and how its batches are made
    settings: Settings  # those of its run
    profile: Profile  # reference statistics of the target or else the source, for the input warnings
    transitions: tuple[tuple[float, ...], ...] | None  # of the smoother; None where the source had no order in time
    given_labels: int = 0  # how many of a target's windows it has learned from with their labels
    # The operating point: the event classes, the threshold, and each one's lengths.
    events: OperatingPoint | None = None
    constants: OutputConstants = OutputConstants()  # the numbers that shape its novelty and its smoothing
    history: tuple[Record, ...] = ()  # the steps of adaptation that made it
    trained_in_format: int = 3  # that of the file in which its members were first stored
    source_read_by_0_2: bool = False  # its data set was prepared by harda 0.2 or older

    @property
    def class_names(self) -> tuple[str, ...]:
        return tuple(map(str, self.classes))

    @property
    def optional_channels(self) -> list[int]:
        """Those of the sensors that its members have learned to do without. A sensor that is lacking reads 0."""
        if not all("drop_sensors" in member.augment for member in self.members):
            return []
        return [channel for each in optional_sensors(devices(self.spec.channels)).values() for channel in each]
