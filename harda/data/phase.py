"""Complex WiFi channel state as real channels: amplitudes in dB, and after them, if asked, their cleaned phases.

A card's raw phase is mostly its own clocks' error, which differs from packet to packet. Each packet is cleaned by
itself, so a file and a live stream give the same values. A phase channel's name says how it was cleaned.
"""

import itertools
import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from harda.data.windows import WindowSpec

Cleaning = Literal["line", "ratio"]
_ENDINGS: dict[Cleaning, str] = {"line": "_phase", "ratio": "_phase_ratio"}
_NAME = re.compile(r"(.*)subcarrier([-+]?\d+)")


def phase_names(channels: Sequence[str], cleaning: Cleaning) -> tuple[str, ...]:
    return tuple(name + _ENDINGS[cleaning] for name in channels)


def is_phase(channel: str) -> bool:
    return "subcarrier" in channel and channel.endswith(tuple(_ENDINGS.values()))


def cleaning_of(channels: Sequence[str] | None) -> Cleaning | None:
    """How the second half of these channels was cleaned, if it holds the phases of the first half."""
    names = tuple(channels or ())
    first, second = names[: len(names) // 2], names[len(names) // 2 :]
    return next(
        (each for each in _ENDINGS if first and is_phase(second[0]) and second == phase_names(first, each)), None
    )


def with_phases(spec: WindowSpec, cleaning: Cleaning) -> WindowSpec:
    assert spec.channels
    count, channels = spec.shape[0], spec.channels + phase_names(spec.channels, cleaning)
    units = spec.units and spec.units + ("rad",) * count
    return spec.model_copy(update={"shape": (2 * count, *spec.shape[1:]), "channels": channels, "units": units})


def without_phases(spec: WindowSpec) -> WindowSpec:
    """The first half of the channels, or all where there is no phase."""
    if not (spec.channels and cleaning_of(spec.channels)):
        return spec
    count = spec.shape[0] // 2
    facts = {"shape": (count, *spec.shape[1:]), "channels": spec.channels[:count]}
    return spec.model_copy(update=facts | {"units": spec.units and spec.units[:count]})


def decibels(csi: np.ndarray) -> np.ndarray:
    """A zero is a reading too small for the card's integers, and counts as half of its packet's weakest other one."""
    amplitudes = np.abs(csi).astype(np.float32, copy=False)
    weakest = np.where(amplitudes > 0, amplitudes, np.inf).min(axis=1, keepdims=True)
    return 20 * np.log10(np.maximum(amplitudes, weakest / 2))


def cleaned_phases(
    csi: np.ndarray, channels: Sequence[str], cleaning: Cleaning, angles: np.ndarray | None = None
) -> np.ndarray:
    """From complex (packets, channels), with one antenna's subcarriers after another's, to radians from -π to π.

    Where the `angles` of `csi` are at hand, giving them saves a third of the time.
    """
    found = [match for name in channels if (match := _NAME.fullmatch(name))]
    antennas = [[int(match[2]) for match in own] for _, own in itertools.groupby(found, lambda match: match[1])]
    if cleaning == "ratio":  # antennas that share an oscillator share its error; each is set against the next
        return np.angle(csi * np.roll(csi, -len(antennas[0]), axis=1).conj()).astype(np.float32)
    parts = np.split(csi, np.cumsum([len(carriers) for carriers in antennas[:-1]]), axis=1)
    lines = np.hstack(list(map(_line, parts, map(np.array, antennas))))
    rest = ((np.angle(csi) if angles is None else angles) - lines).astype(np.float32, copy=False)
    return np.where(csi == 0, 0, wrapped(rest))


def wrapped(radians: np.ndarray) -> np.ndarray:
    """The same angles, from -π to π."""
    return radians - 2 * np.pi * np.rint(radians / (2 * np.pi))


def _line(csi: np.ndarray, carriers: np.ndarray) -> np.ndarray:
    """An error of timing tilts the phase across the subcarriers, and one of frequency shifts all of it.

    Both are estimated on the complex values, where a faded subcarrier counts little and nothing needs unwrapping.
    """
    spacings = np.diff(carriers)
    usual = np.median(spacings) if len(spacings) else 1
    slope = np.angle((csi[:, 1:] * csi[:, :-1].conj())[:, spacings == usual].sum(axis=1, keepdims=True)) / usual
    tilt = (slope * (carriers - carriers.mean())).astype(np.float32)
    level = csi * (np.cos(tilt) - 1j * np.sin(tilt))
    return tilt + np.angle(level.sum(axis=1, keepdims=True))
