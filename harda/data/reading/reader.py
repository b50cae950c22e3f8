"""From a file, a folder of sensor files or a DataFrame to a `Recording`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.configs import check
from harda.data.reading.captures import read_capture, with_their_phases
from harda.data.reading.checks.labels import apply_intervals, own_intervals
from harda.data.reading.checks.timing import put_in_order
from harda.data.reading.classes import Classes, renamed
from harda.data.reading.intervals import read_intervals
from harda.data.reading.layout import Entry, entries_of_file, find_recordings
from harda.data.reading.options import ReadOptions, some
from harda.data.reading.resample import merge
from harda.data.reading.sensor_file import MAIN_KINDS, SensorFile, has_main_sensor
from harda.data.reading.stream import Stream
from harda.data.reading.tables import File, frame_table
from harda.data.recording import UNLABELLED, Recording
from harda.data.sensors import AXES, KINDS, split_channel, words
from harda.errors import HardaError, LacksChannels


def read_recording(source: str | Path | pd.DataFrame, labels: str | Path | None = None, **options: Any) -> Recording:
    """Read one recording at a steady rate, with named channels in g, rad/s and dB.

    Parameters
    ----------
    source : path or DataFrame
        A file, a folder with a file for each sensor, or a table.
    labels : path, optional
        A label file. One inside a recording's folder is found by itself.
    **options
        The reading options of the commands, with `_` for `-`. `rate` resamples to that many Hz, and `phase=True` adds
        the cleaned phases of a WiFi capture.

    Returns
    -------
    Recording
        It has the `signal`, of shape (samples, channels), with its `channels`, `units`, `rate_hz` and `zone`. Its
        `labels` are places among its `classes`, or -1. `stretches` has the first row and the time of each stretch
        without a gap. The `reports` say what was inferred, and what became of every row.

    Examples
    --------
    >>> recording = harda.read_recording("recordings/ben/monday", rate=50)
    >>> print(recording.channels, recording.signal.shape, recording.reports[0].notes)
    """
    settings = check(ReadOptions, options, "read_recording")
    entry = one_recording(source, settings)
    entry.label_file = Path(labels) if labels else entry.label_file
    return read_entry(entry, settings)


def one_recording(source: str | Path | pd.DataFrame, options: ReadOptions) -> Entry:
    if isinstance(source, pd.DataFrame):
        return Entry(Path("DataFrame"), [SensorFile(frame_table(source), options)])
    file, skipped = File(Path(source)), list[str]()
    entries = find_recordings(file, options, skipped) if file.is_folder else entries_of_file(file, options)
    if len(entries) != 1:
        why = f" Skipped {some(skipped, 3)}." if skipped and not entries else ""
        raise HardaError(
            f"{file} holds {len(entries)} recordings. Pass one: a file, or a folder with a file a sensor.{why}"
        )
    entries[0].notes += [f"skipped {each}" for each in skipped]
    return entries[0]


def read_entry(entry: Entry, options: ReadOptions) -> Recording:
    """`rate_hz` is None only for a capture whose packets span no time, and only if no rate was asked for."""
    groups = read_streams(entry, options)
    if len(groups) > 1:
        what = next(what for what, value in groups[0][0].keys.items() if value != groups[1][0].keys.get(what))
        claims = next(file.claims for file in entry.tables if what in file.claims.keys)
        column, values = claims.keys[what], list(dict.fromkeys(streams[0].keys.get(what, "") for streams in groups))
        raise HardaError(
            f"{entry.path} holds several recordings: {claims.table.title(column)} tells apart {some(values, 5)}. "
            f"Choose one with --where '{claims.table.names[column] or column + 1}={values[0]}'."
        )
    return _joined(entry, str(entry.path), groups[0], options)


def read_every(entry: Entry, options: ReadOptions) -> Iterator[tuple[dict[str, str], np.ndarray, Recording]]:
    """A recording for each person in an entry's tables, after its `domain` and `person` there, and its `hashes`."""
    groups = read_streams(entry, options)
    several = len(groups) > 1
    whole = entry.places[0] if entry.name and len(entry.files) == 1 else entry.path  # a workbook may hold several
    while groups:  # each is let go once it is read
        keys = groups[0][0].keys
        name = f"{whole} ({', '.join(dict.fromkeys(keys.values()))})" if several else str(whole)
        yield keys, groups[0][0].hashes(), _joined(entry, name, groups.pop(0), options)


def read_streams(entry: Entry, options: ReadOptions, only_head: bool = False) -> list[list[Stream]]:
    """For each recording in an entry, its streams in order of time. With `only_head`, enough to know their rates."""
    tables = entry.tables
    have = [name for file in tables for name in file.channels]
    wanted = [part for name in options.channels or () for part in _parts(name, have)]
    if not set(wanted) <= set(have) and not any("device" in file.claims.keys for file in tables):
        wanted = []  # all are read, so that the refusal can list them
    has_main = any(has_main_sensor(file.claims.channels) for file in tables)
    streams, notes = [], []
    try:
        for file in entry.files:
            if isinstance(file, Path):
                streams.append(read_capture(file, options))
                if np.ptp(streams[-1].times):
                    put_in_order(streams[-1])
                continue
            try:
                streams += file.read(options, wanted, only_head)
            except HardaError as error:
                if options.channels or not has_main or has_main_sensor(file.claims.channels):
                    raise
                notes.append(f"skipped {str(error).partition('. ')[0]}")
    except MemoryError:
        raise HardaError(f"{entry.path} does not fit into memory. Split it, or keep fewer --channels.") from None
    if not streams:
        raise HardaError(f"{entry.path} lacks the channels {some(wanted)}. It has {some(offered_channels(have))}.")
    streams[0].notes += notes
    return [group for own in _by_person(streams) for group in _by_device(own, only_head, options)]


def _by_person(streams: list[Stream]) -> list[list[Stream]]:
    people = defaultdict(list)
    for stream in streams:
        people[stream.keys.get("domain"), stream.keys.get("person")].append(stream)
    return list(people.values()) if len(people.keys() - {(None, None)}) > 1 else [streams]


def _by_device(streams: list[Stream], only_head: bool, options: ReadOptions) -> list[list[Stream]]:
    """Devices that ran at the same time are one recording, and name its channels. Others are a recording each."""
    devices = defaultdict(list)
    for stream in streams:
        devices[stream.keys.get("device")].append(stream)
    names = [name for stream in streams for name in stream.values]
    if len(devices) > 1 and len(names) > len(set(names)) and None not in devices:
        if max(stream.times[0] for stream in streams) >= min(stream.times[-1] for stream in streams):
            return list(devices.values())
        for stream in streams:
            device = "_".join(words(stream.keys.pop("device")))
            prefix = device if device[:1].isalpha() and len(device) > 1 else f"device{device}"
            # In a table of time, name and value, the name is the channel's.
            full = {name: prefix if name in ("value", "reading") else f"{prefix}_{name}" for name in stream.values}
            stream.values = {full[name]: values for name, values in stream.values.items()}
            stream.units = {full[name]: unit for name, unit in stream.units.items()}
    return [streams if only_head or options.channels else _without_brief(streams)]


def _without_brief(streams: list[Stream]) -> list[Stream]:
    """Sensors are merged over the time that all cover, so a side sensor that soon stopped would cost the rest."""

    def is_main(stream: Stream) -> bool:
        return any(sensor and sensor.kind in MAIN_KINDS for sensor, _ in map(split_channel, stream.values))

    if not (main := list(filter(is_main, streams))):
        return streams
    begins, ends = max(stream.times[0] for stream in main), min(stream.times[-1] for stream in main)
    kept = []
    for stream in streams:
        if is_main(stream) or min(stream.times[-1], ends) - max(stream.times[0], begins) >= 0.5 * (ends - begins):
            kept.append(stream)
        else:
            main[0].notes.append(f"skipped {stream.name}, which covers under half of the time")
    return kept


def _joined(entry: Entry, name: str, streams: list[Stream], options: ReadOptions) -> Recording:
    have = [channel for stream in streams for channel in stream.values]
    channels = options.channels or offered_channels(have)
    if missing := sorted(set(channels) - set(offered_channels(have)), key=channels.index):
        raise LacksChannels(
            f"{name} lacks the channels {some(missing)}. It has {some(offered_channels(have))}.", missing
        )
    if options.phase:
        channels = with_their_phases(name, channels, have)
    needed = list(dict.fromkeys(part for channel in channels for part in _parts(channel, have)))
    if twins := [channel for channel, count in Counter(have).items() if count > 1 and channel in needed]:
        raise HardaError(f"Two files of {name} have {twins[0]}. Give each recording its own folder.")
    streams = [stream for stream in streams if stream.values.keys() & set(needed)]
    clipping = [stream.clipping() for stream in streams]
    if streams[0].rate_hz is None:
        if options.rate:
            raise HardaError(f"The packets of {name} span no time, so it has no rate. Pass --input-rate.")
        signal = np.stack([streams[0].values[channel] for channel in needed], axis=1)
        recording = Recording(name, signal, tuple(needed), tuple(map(streams[0].units.__getitem__, needed)))
    else:
        rate_hz = options.rate or max(stream.rate_hz or 0 for stream in streams)
        recording = merge(name, streams, needed, rate_hz, options.max_gap)
    if needed != list(channels):
        recording = _summed(recording, channels, needed)
    if entry.label and len(recording.classes) < 2 and Classes().code(entry.label, name) != UNLABELLED:
        recording = replace(recording, labels=np.zeros(len(recording.signal), np.int8), classes=(entry.label,))
    if entry.label_file:
        if not recording.rate_hz:
            raise HardaError(f"The packets of {name} span no time, so intervals cannot label it. Pass --input-rate.")
        person = streams[0].keys.get("person") or streams[0].keys.get("domain", "")
        intervals = own_intervals(read_intervals(entry.label_file, options), entry.path, person)
        recording, note = apply_intervals(recording, intervals, streams[0], options)
        streams[0].notes.append(note)
    if options.rename:
        recording = renamed(recording, options.rename)
    streams[0].notes += entry.notes
    return replace(
        recording, reports=tuple(map(Stream.report, streams, clipping)), zone=streams[0].zone or options.zone
    )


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
    if any(len({recording.units[column] for column in columns}) > 1 for columns in parts):
        raise HardaError(f"{recording.name} states the unit of only one of linear_acc and gravity. Pass --units.")
    signal = np.stack([recording.signal[:, columns].sum(axis=1) for columns in parts], axis=1)
    return replace(
        recording, signal=signal, channels=tuple(channels), units=tuple(recording.units[c[0]] for c in parts)
    )
