"""From a file, a folder of sensor files or a DataFrame to a `Recording`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.configs import check
from harda.data.reading.captures import read_capture
from harda.data.reading.labels import apply_intervals, read_intervals
from harda.data.reading.layout import Entry, find_recordings, open_file
from harda.data.reading.options import LOWEST_RATE_HZ, ReadOptions
from harda.data.reading.resample import merge
from harda.data.reading.sensor_file import SensorFile
from harda.data.reading.stream import Stream, put_in_order
from harda.data.reading.table import open_table
from harda.data.recording import Recording
from harda.data.sensors import AXES, KINDS, split_channel
from harda.errors import HardaError


def read_recording(source: str | Path | pd.DataFrame, labels: str | Path | None = None, **options: Any) -> Recording:
    """Read one recording at a steady rate, with named channels in g, rad/s and dB.

    `labels` is a file of intervals; one inside a recording's folder is found by itself. The options are the fields of
    `ReadOptions`, such as `rate=50`. The result's `reports` say what was inferred, and what became of every row.
    """
    settings = check(ReadOptions, options, "read_recording")
    entry = one_recording(source, settings)
    entry.label_file = Path(labels) if labels else entry.label_file
    return read_entry(entry, settings)


def one_recording(source: str | Path | pd.DataFrame, options: ReadOptions) -> Entry:
    if isinstance(source, pd.DataFrame):
        return Entry(Path("DataFrame"), [SensorFile(open_table(source, options), options)])
    path, skipped = Path(source), list[str]()
    if not path.is_dir():
        return Entry(path, [open_file(path, options)])
    entries = find_recordings(path, options, skipped)
    if len(entries) != 1:
        raise HardaError(f"{path} holds {len(entries)} recordings. Pass one: a file, or a folder with a file a sensor.")
    entries[0].notes += [f"skipped {each}" for each in skipped]
    return entries[0]


def read_entry(entry: Entry, options: ReadOptions) -> Recording:
    """`rate_hz` is None only for a capture whose packets span no time, and only if no rate was asked for."""
    streams = read_streams(entry, options)
    have = [name for stream in streams for name in stream.values]
    for twin in sorted({name for name in have if have.count(name) > 1})[:1]:
        raise HardaError(f"Two files of {entry.path} have {twin}. Give each recording its own folder.")
    channels = options.channels or offered_channels(have)
    if missing := [name for name in channels if name not in offered_channels(have)]:
        raise HardaError(f"{entry.path} lacks the channels {_some(missing)}. It has {_some(offered_channels(have))}.")
    needed = list(dict.fromkeys(part for name in channels for part in _parts(name, have)))
    clipping = [stream.clipping() for stream in streams]
    if streams[0].rate_hz is None:
        if options.rate:
            raise HardaError(f"The packets of {entry.path} span no time, so it has no rate. Pass --input-rate.")
        signal = np.stack([streams[0].values[name] for name in needed], axis=1)
        recording = Recording(str(entry.path), signal, tuple(needed), tuple(map(streams[0].units.__getitem__, needed)))
    else:
        rate_hz = options.rate or max(stream.rate_hz or 0 for stream in streams)
        recording = merge(str(entry.path), streams, needed, rate_hz, options.max_gap)
    if needed != list(channels):
        recording = _summed(recording, channels, needed)
    if entry.label_file:
        recording, note = apply_intervals(recording, read_intervals(entry.label_file, options), options)
        streams[0].notes.append(note)
    streams[0].notes += entry.notes
    return replace(recording, reports=tuple(map(Stream.report, streams, clipping)))


def read_streams(entry: Entry, options: ReadOptions, only_head: bool = False) -> list[Stream]:
    """Each file that has a wanted channel, in order of time. With `only_head`, just enough to know its rate."""
    have = [name for file in entry.files if isinstance(file, SensorFile) for name in file.channels]
    wanted = tuple(part for name in options.channels or () for part in _parts(name, have))
    streams = []
    for file in entry.files:
        if isinstance(file, Path):
            stream = read_capture(file, options)
            if np.ptp(stream.times):
                put_in_order(stream)
            streams.append(stream)
            continue
        if wanted and set(wanted) <= set(have):
            file.narrow(wanted)
            if not file.channels:
                continue
        put_in_order(stream := file.read(only_head))
        if (stream.rate_hz or 0) < LOWEST_RATE_HZ:
            raise HardaError(
                f"{stream.name} has {stream.rate_hz:.3g} rows a second, under the limit of {LOWEST_RATE_HZ} Hz. "
                "Export the raw signal, or check --time-unit."
            )
        streams.append(stream)
    return streams


def offered_channels(have: Sequence[str]) -> tuple[str, ...]:
    """In harda's one order, with the total acceleration where a device gives only its two parts."""

    def order(name: str) -> tuple[int, str, str]:
        sensor, axis = split_channel(name)
        return (KINDS.index(sensor.kind), str(sensor), axis or "") if sensor else (len(KINDS), "", "")

    totals = [name for axis in AXES if len(_parts(name := f"acc_{axis}", have)) > 1]
    return tuple(sorted([*have, *totals], key=order))


def _parts(name: str, have: Sequence[str]) -> list[str]:
    parts = [f"linear_{name}", name.replace("acc_", "gravity_")]
    return parts if name not in have and set(parts) <= set(have) else [name]


def _summed(recording: Recording, channels: Sequence[str], have: list[str]) -> Recording:
    assert recording.units
    parts = [[have.index(part) for part in _parts(name, have)] for name in channels]
    signal = np.stack([recording.signal[:, columns].sum(axis=1) for columns in parts], axis=1)
    return replace(
        recording, signal=signal, channels=tuple(channels), units=tuple(recording.units[c[0]] for c in parts)
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + f" and {len(names) - 12} more" * (len(names) > 12)
