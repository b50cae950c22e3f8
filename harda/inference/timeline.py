"""A raw recording to a table of activities over time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.configs import check
from harda.data.reading import ReadOptions
from harda.data.reading.layout import Entry, find_recordings
from harda.data.reading.reader import one_recording, read_entry
from harda.data.recording import Recording
from harda.data.sensors import UNITS, plain_unit, split_channel
from harda.data.windows import Windows, WindowSpec, follows, window_starts
from harda.errors import HardaError
from harda.inference.saved import ModelInfo

_FEWEST_TO_DOUBT = 20  # windows; a shorter clip is expected to hold one activity


def read_for_model(source: str | Path | pd.DataFrame, spec: WindowSpec, options: dict[str, Any]) -> Iterator[Recording]:
    """The recording, or each one in a folder, with the model's rate, channels and units."""
    if not spec.rate_hz or spec.modality == "image":
        raise HardaError(
            "This model does not know its rate, so it takes only windows. Train it with rate_hz (or rate)."
        )
    asked = {"rate": spec.rate_hz, "label_column": "none"} | options
    if spec.channels and "channels" not in options:
        asked["channels"] = tuple(map(_reader_name, spec.channels))
    settings = check(ReadOptions, asked, "Options")
    entries: list[Entry] = []
    if not isinstance(source, pd.DataFrame) and Path(source).is_dir():
        entries = find_recordings(Path(source), settings, [])
    for entry in entries or [one_recording(source, settings)]:
        entry.label_file = None
        yield _in_model_units(read_entry(entry, settings), spec)


def _reader_name(channel: str) -> str:
    sensor, axis = split_channel(channel)
    return f"{sensor}_{axis}" if sensor and axis else channel


def _in_model_units(recording: Recording, spec: WindowSpec) -> Recording:
    assert recording.channels and recording.units
    if len(recording.channels) != spec.shape[0]:
        raise HardaError(
            f"{recording.name} has {len(recording.channels)} channels ({', '.join(recording.channels[:12])}) and the "
            f"model takes {spec.shape[0]}. Choose them, in the model's order, with --channels."
        )
    for place, wanted in enumerate(map(plain_unit, spec.units or ())):
        sensor, unit = split_channel(recording.channels[place])[0], plain_unit(recording.units[place])
        if unit and wanted and unit != wanted:
            factors = UNITS[sensor.kind] if sensor else {}
            if not {unit, wanted} <= factors.keys():
                raise HardaError(
                    f"{recording.name} has {recording.channels[place]} in {unit}; the model takes {wanted}."
                )
            recording.signal[:, place] *= factors[unit] / factors[wanted]
    return replace(recording, units=spec.units)


def cut_windows(recording: Recording, spec: WindowSpec) -> tuple[Windows, np.ndarray]:
    """The recording's windows, and the start of each in seconds."""
    assert spec.rate_hz
    starts = window_starts(recording, spec.samples, spec.usual_stride)
    firsts, _, seconds = map(np.array, zip(*recording.spans(), strict=True))
    stretch = np.searchsorted(firsts, starts, side="right") - 1
    times = seconds[stretch] + (starts - firsts[stretch]) / spec.rate_hz
    return Windows(recording.signal, starts, spec.shape, stretch), times


def merge_windows(table: pd.DataFrame, follows: np.ndarray) -> pd.DataFrame:
    """Join neighbouring windows of one label. Two segments meet in the middle of their windows' overlap."""
    start, end, label = (table[column].to_numpy(copy=True) for column in ("start", "end", "label"))
    joined = np.flatnonzero(follows)
    start[joined] = end[joined - 1] = (start[joined] + end[joined - 1]) / 2
    segment = np.cumsum(~follows | (label != np.roll(label, 1)))
    rules = dict.fromkeys(table, "first") | {"end": "last", "confidence": "mean"}
    return table.assign(start=start, end=end).groupby(segment).agg(rules).reset_index(drop=True)


@dataclass(frozen=True)
class Timeline:
    """The tables have start and end in seconds, label and confidence; and `recording`, where there were several."""

    windows: pd.DataFrame
    segments: pd.DataFrame
    warnings: list[str]

    @property
    def seconds(self) -> pd.Series:
        """The time spent in each activity, the longest first."""
        lengths = self.segments["end"] - self.segments["start"]
        return lengths.groupby(self.segments["label"]).sum().sort_values(ascending=False)


def make_timeline(
    recordings: Iterable[Recording], info: ModelInfo, predict: Callable[[Windows], np.ndarray]
) -> Timeline:
    """`predict` gives the probabilities of one recording's windows."""
    spec, tables, links, warnings = info.spec, [], [], []
    assert spec.rate_hz
    for recording in recordings:
        windows, starts = cut_windows(recording, spec)
        if not len(windows):
            warnings.append(
                f"{recording.name} has no stretch as long as one window, {spec.samples / spec.rate_hz:g} s."
            )
            continue
        probabilities = predict(windows).astype(float)
        columns = {"start": starts, "end": starts + spec.samples / spec.rate_hz}
        columns |= {
            "label": np.array(info.classes)[probabilities.argmax(axis=1)],
            "confidence": probabilities.max(axis=1),
        }
        tables.append(pd.DataFrame(columns).assign(recording=recording.name))
        links.append(follows(windows, spec.usual_stride))
        if (outside := info.profile.share_outside(windows)) > 0.5:
            warnings.append(
                f"{outside:.0%} of {recording.name} is far from what the model was adapted to. Check its units "
                "(--units) and how the device is worn, or run `harda calibrate`."
            )
    if not tables:
        raise HardaError(f"{warnings[0]} Pass a longer recording, or raise --max-gap.")
    table = pd.concat(tables, ignore_index=True).drop(columns=[] if len(tables) > 1 else ["recording"])
    shares = table["label"].value_counts(normalize=True)
    if len(table) >= _FEWEST_TO_DOUBT and shares.iloc[0] > 0.98:
        warnings.append(
            f"One class, {shares.index[0]}, takes {shares.iloc[0]:.0%} of the windows. Unless that is all that "
            "was done, the model does not fit this wearer or device."
        )
    return Timeline(table, merge_windows(table, np.concatenate(links)), warnings)
