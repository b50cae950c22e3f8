"""Raw recordings as a model's windows: at its rate, with its channels, in its units."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.configs import check
from harda.data.archive import File
from harda.data.diagnosis import gravity_unit, motion_level, sample_of
from harda.data.phase import cleaning_of, without_phases
from harda.data.reading import ReadOptions
from harda.data.reading.layout import Entry, find_recordings
from harda.data.reading.reader import one_recording, read_entry, read_every
from harda.data.recording import Recording
from harda.data.sensors import UNITS, plain_unit, split_channel, triads, unit_by_size
from harda.data.windows import Windows, WindowSpec, window_starts
from harda.errors import HardaError, LacksChannels, Message
from harda.inference.input_warnings import input_warnings
from harda.interrupts import watching_ctrl_c
from harda.model.info import ModelInfo
from harda.model.profile import Profile, measures_of


def read_for_model(
    source: str | Path | pd.DataFrame, info: ModelInfo, options: dict[str, Any], warnings: list[Message]
) -> Iterator[Recording]:
    """The recording, or each one in a folder. Skipped files, and units told from the values, go to `warnings`."""
    entries, settings = find_for_model(source, info, options, warnings)
    for entry in entries:
        entry.label_file = None
        if isinstance(source, pd.DataFrame) or not File(Path(source)).is_folder:
            yield read_as_model(entry, settings, info, warnings)
        else:  # in a folder, a table of several people is a recording for each
            yield from (
                _for_model(each, info, warnings) for each in _with_zeros(partial(_people, entry), settings, info)
            )


def _people(entry: Entry, settings: ReadOptions) -> list[Recording]:
    return [recording for *_, recording in read_every(entry, settings)]


def find_for_model(
    source: str | Path | pd.DataFrame,
    info: ModelInfo,
    options: dict[str, Any],
    warnings: list[Message],
    needs_labels: bool = False,
) -> tuple[list[Entry], ReadOptions]:
    """Each recording's files, and the options that read them for the model."""
    settings = options_for_model(info, options)
    entries: list[Entry] = []
    if not isinstance(source, pd.DataFrame) and File(Path(source)).is_folder:
        skipped: list[str] = []
        with watching_ctrl_c():  # or the file that Ctrl-C broke off could be skipped as a bad one
            entries = find_recordings(Path(source), settings, skipped, needs_labels)
        warnings += [Message(f"Skipped {each}.", "skipped") for each in skipped]
    return entries or [one_recording(source, settings)], settings


def options_for_model(info: ModelInfo, options: dict[str, Any]) -> ReadOptions:
    """They read files at the model's rate, with its channels, and as its own recordings were read."""
    spec = info.spec
    if not spec.rate_hz or spec.modality == "image":
        raise HardaError("This model does not know its rate, so it takes only windows. Train it with rate_hz or rate.")
    asked: dict[str, Any] = {"label_column": "none"} | options | {"rate": spec.rate_hz}
    if cleaning_of(spec.channels):
        asked["phase"] = True
    if spec.channels and "channels" not in options:
        asked["channels"] = tuple(map(reader_name, without_phases(spec).channels or ()))
    if info.trained_in_format < 3 or info.source_read_by_0_2:
        asked.setdefault("as_in", "0.2")
    return check(ReadOptions, asked, "Options")


def read_as_model(entry: Entry, settings: ReadOptions, info: ModelInfo, warnings: list[Message]) -> Recording:
    return _for_model(_with_zeros(lambda options: [read_entry(entry, options)], settings, info)[0], info, warnings)


def _for_model(recording: Recording, info: ModelInfo, warnings: list[Message]) -> Recording:
    spec = info.spec
    if recording.channels and len(recording.channels) != spec.shape[0]:
        raise HardaError(
            f"{recording.name} has {len(recording.channels)} channels ({', '.join(recording.channels[:12])}) and "
            f"the model takes {spec.shape[0]}. Choose them, in the model's order, with --channels."
        )
    if cleaning_of(recording.channels) != cleaning_of(spec.channels):
        raise HardaError(f"The phase of {recording.name} is not cleaned as the model's was. Use the same card.")
    _convert_units(recording, info, warnings)
    return recording


def _with_zeros(
    read: Callable[[ReadOptions], list[Recording]], settings: ReadOptions, info: ModelInfo
) -> list[Recording]:
    """What `read` gives. Where the device lacks a sensor that the model can do without, its channels read 0."""
    try:
        return read(settings)
    except LacksChannels as error:
        asked, optional = np.array(settings.channels or ()), set(info.optional_channels)
        lacking = set(np.flatnonzero(np.isin(asked, list(error.channels))))
        sensors = [axes for axes in triads(info.spec.channels).values() if set(axes) <= lacking & optional]
        if not lacking or 3 * len(sensors) < len(lacking):
            raise
    present, recordings = np.delete(np.arange(len(asked)), list(lacking)), []
    for recording in read(settings.model_copy(update={"channels": tuple(asked[present].tolist())})):
        signal, units = np.zeros((len(recording.signal), len(asked)), np.float32), np.full(len(asked), "", object)
        signal[:, present], units[present] = recording.signal, recording.units
        recordings.append(replace(recording, signal=signal, channels=settings.channels, units=tuple(units)))
    return recordings


def reader_name(channel: str) -> str:
    sensor, axis = split_channel(channel)
    return f"{sensor}_{axis}" if sensor and axis else channel


def _convert_units(recording: Recording, info: ModelInfo, warnings: list[Message]) -> None:
    """In place. Where the file or the model states no unit, the size of its values may still tell."""
    assert recording.channels and recording.units
    have, sample = [plain_unit(unit) for unit in recording.units], sample_of(recording).astype(float)
    wanted = model_units(info.spec.model_copy(update={"channels": recording.channels}), info.profile)
    for sensor, axes in triads(recording.channels).items():
        goal = wanted[axes[0]]
        shown = gravity_unit(sample[:, axes]) if sensor.kind == "acc" else None
        if sensor.kind == "gyro" and unit_by_size("gyro", motion_level(sample[:, axes])) == "deg/s":
            shown = "deg/s"  # small readings prove nothing, since the wearer may have been still
        if not have[axes[0]] and shown and shown != goal:
            sentence = (
                f"{recording.name} states no unit for {sensor}, which is far from what the model was adapted to. "
                f"It looks like {shown}, and was converted to {goal}. Pass --units to say otherwise."
            )
            warnings.append(Message(sentence, "unit"))
        for axis in axes:
            have[axis] = have[axis] or shown or ""
    for place, (channel, unit, goal) in enumerate(zip(recording.channels, have, wanted, strict=True)):
        if (factor := unit_factor(recording.name, channel, unit, goal)) != 1:
            recording.signal[:, place] *= factor


def model_units(spec: WindowSpec, profile: Profile) -> list[str]:
    """Each channel's unit. Where the model states none for a sensor, the size of its values tells it."""
    units = [plain_unit(unit) for unit in spec.units or [""] * spec.shape[0]]
    for sensor, axes in triads(spec.channels).items():
        unit = units[axes[0]] or unit_by_size(sensor.kind, profile.reach[axes].max())
        for axis in axes:
            units[axis] = unit
    return units


def unit_factor(where: str, channel: str, unit: str, goal: str) -> float:
    """What brings a channel from `unit` to `goal`; 1 where either is not known."""
    if not unit or not goal or unit == goal:
        return 1.0
    factors = UNITS[sensor.kind] if (sensor := split_channel(channel)[0]) else {}
    if not {unit, goal} <= factors.keys():
        raise HardaError(f"{where} has {channel} in {unit}, but the model takes {goal}. Convert it.")
    return factors[unit] / factors[goal]


def sound_windows(recording: Recording, info: ModelInfo, warnings: list[Message]) -> tuple[Windows, np.ndarray]:
    """As `cut_windows`, less those with a value that no sensor gives. What seems wrong goes to `warnings`."""
    spec, ceiling = info.spec, info.profile.ceiling
    assert spec.rate_hz
    windows, times = cut_windows(recording, spec)
    if not len(windows):
        sentence = f"{recording.name} has no stretch as long as one window, {spec.samples / spec.rate_hz:g} s."
        warnings.append(Message(sentence, "skipped"))
        return windows, times
    if not max(recording.signal.max(), -recording.signal.min()) <= ceiling:
        rows = np.unique(np.concatenate([np.flatnonzero(~(np.abs(each) <= ceiling)) for each in recording.signal.T]))
        sound = np.searchsorted(rows, windows.starts) == np.searchsorted(rows, windows.starts + spec.samples)
        if not sound.all():
            sentence = (
                f"Left out {(~sound).sum()} window(s) of {recording.name} with values beyond {ceiling:.0e}, "
                f"the first at {times[~sound][0]:.3f} s."
            )
            warnings.append(Message(sentence, "left-out"))
        windows, times = windows.select(np.flatnonzero(sound)), times[sound]
    if len(windows):
        warnings += [
            each
            for _, each in input_warnings(
                recording.name, measures_of(windows), spec, info.profile, info.optional_channels
            )
        ]
    return windows, times


def cut_windows(recording: Recording, spec: WindowSpec) -> tuple[Windows, np.ndarray]:
    """The recording's windows, and the start of each in seconds."""
    assert spec.rate_hz
    starts = window_starts(recording, spec.samples, spec.usual_stride)
    firsts, _, seconds = map(np.array, zip(*recording.spans(), strict=True))
    stretch = np.searchsorted(firsts, starts, side="right") - 1
    times = seconds[stretch] + (starts - firsts[stretch]) / spec.rate_hz
    return Windows(recording.signal, starts, spec.shape, stretch), times
