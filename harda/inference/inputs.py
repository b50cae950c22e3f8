"""Raw recordings as a model's windows: at its rate, with its channels, in its units."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.configs import check
from harda.data.diagnosis import gravity_unit, motion_level, sample_of
from harda.data.reading import ReadOptions
from harda.data.reading.layout import Entry, find_recordings
from harda.data.reading.reader import one_recording, read_entry
from harda.data.recording import Recording
from harda.data.sensors import UNITS, plain_unit, split_channel, triads, unit_by_size
from harda.data.windows import Windows, WindowSpec, window_starts
from harda.errors import HardaError
from harda.inference.saved import ModelInfo


def read_for_model(
    source: str | Path | pd.DataFrame, info: ModelInfo, options: dict[str, Any], warnings: list[str]
) -> Iterator[Recording]:
    """The recording, or each one in a folder. A unit that had to be told from the values is added to `warnings`."""
    spec = info.spec
    if not spec.rate_hz or spec.modality == "image":
        raise HardaError("This model does not know its rate, so it takes only windows. Train it with rate_hz or rate.")
    asked: dict[str, Any] = {"rate": spec.rate_hz, "label_column": "none"} | options
    if spec.channels and "channels" not in options:
        asked["channels"] = tuple(map(_reader_name, spec.channels))
    settings = check(ReadOptions, asked, "Options")
    entries: list[Entry] = []
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        entries = find_recordings(Path(source), settings, [])
    for entry in entries or [one_recording(source, settings)]:
        entry.label_file = None
        recording = read_entry(entry, settings)
        if recording.channels and len(recording.channels) != spec.shape[0]:
            raise HardaError(
                f"{recording.name} has {len(recording.channels)} channels ({', '.join(recording.channels[:12])}) and "
                f"the model takes {spec.shape[0]}. Choose them, in the model's order, with --channels."
            )
        _convert_units(recording, info, warnings)
        yield recording


def _reader_name(channel: str) -> str:
    sensor, axis = split_channel(channel)
    return f"{sensor}_{axis}" if sensor and axis else channel


def _convert_units(recording: Recording, info: ModelInfo, warnings: list[str]) -> None:
    """In place. Where the file or the model states no unit, the size of its values may still tell."""
    assert recording.channels and recording.units
    have, sample = [plain_unit(unit) for unit in recording.units], sample_of(recording)
    wanted = [plain_unit(unit) for unit in info.spec.units or [""] * len(have)]
    for sensor, axes in triads(recording.channels).items():
        goal = wanted[axes[0]] or unit_by_size(sensor.kind, info.profile.reach[axes].max())
        shown = gravity_unit(sample[:, axes]) if sensor.kind == "acc" else None
        if sensor.kind == "gyro" and unit_by_size("gyro", motion_level(sample[:, axes])) == "deg/s":
            shown = "deg/s"  # small readings prove nothing, since the wearer may have been still
        if not have[axes[0]] and shown and shown != goal:
            warnings.append(
                f"{recording.name} states no unit for {sensor}, which is far from what the model was adapted to. "
                f"It looks like {shown}, and was converted to {goal}. Pass --units to say otherwise."
            )
        for axis in axes:
            have[axis], wanted[axis] = have[axis] or shown or "", goal
    for place, (channel, unit, goal) in enumerate(zip(recording.channels, have, wanted, strict=True)):
        if unit and goal and unit != goal:
            factors = UNITS[found.kind] if (found := split_channel(channel)[0]) else {}
            if not {unit, goal} <= factors.keys():
                raise HardaError(f"{recording.name} has {channel} in {unit}, but the model takes {goal}. Convert it.")
            recording.signal[:, place] *= factors[unit] / factors[goal]


def cut_windows(recording: Recording, spec: WindowSpec) -> tuple[Windows, np.ndarray]:
    """The recording's windows, and the start of each in seconds."""
    assert spec.rate_hz
    starts = window_starts(recording, spec.samples, spec.usual_stride)
    firsts, _, seconds = map(np.array, zip(*recording.spans(), strict=True))
    stretch = np.searchsorted(firsts, starts, side="right") - 1
    times = seconds[stretch] + (starts - firsts[stretch]) / spec.rate_hz
    return Windows(recording.signal, starts, spec.shape, stretch), times
