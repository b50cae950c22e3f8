"""Cutting recordings into windows and writing them as a data set, whose format `store` describes."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from harda.configs.schema import DatasetPreset
from harda.data import hdf5
from harda.data.phase import cleaning_of, without_phases, wrapped
from harda.data.recording import UNLABELLED, Part, Recording
from harda.data.store import (
    FORMAT,
    FORMAT_VERSION,
    RADIANS_A_STEP,
    VALUES_A_BLOCK,
    DatasetInfo,
    check_class_count,
    checksum_of,
    read_stretches,
)
from harda.data.windows import WindowSpec, window_labels, window_starts
from harda.errors import HardaError


@dataclass
class Prepared:
    """What a reader hands to the store. `parts` may be a generator that fills in the others as it goes."""

    preset: DatasetPreset
    parts: Iterable[Part] = ()
    notes: list[str] = field(default_factory=list)
    protocol: str | None = None  # set only when data and options are those behind a published table
    events: tuple[str, ...] = ()  # classes that the field scores as events
    ledger: dict[str, Any] | None = None  # what became of each file, in full


def write_dataset(path: Path, name: str, prepared: Prepared) -> None:
    """Window the parts and store them, with one part in memory at a time."""
    preset, spec = prepared.preset, None
    classes: dict[str, int] = {}
    stretches: list[dict[str, Any]] = []
    starts, labels = [], []
    with hdf5.writing(path) as (file, check_room):
        for part in prepared.parts:
            recording = part.recording
            spec = spec or _spec(recording, preset)
            spec = _agreed(recording, spec, preset)
            offset = _append(file, recording, check_room)
            place = {"name": _as_text(recording.name), "domain": _as_text(part.domain), "split": part.split}
            place["zone"] = recording.zone or ""
            for first, stop, seconds in recording.spans():
                stretches.append(place | {"offset": offset + first, "length": stop - first, "seconds": seconds})
            rows = window_starts(recording, spec.samples, spec.stride or spec.samples)
            own = window_labels(recording.labels, rows, spec.samples, preset.label)
            codes = np.array([*(classes.setdefault(label, len(classes)) for label in recording.classes), UNLABELLED])
            check_class_count(len(classes), f"With {recording.name}, the data set")
            kept = own != UNLABELLED if preset.drop_unlabelled else slice(None)
            starts.append(offset + rows[kept])
            labels.append(codes[own[kept]])
            del part, recording  # before the next one is read
        if spec is None or not sum(map(len, starts)):
            raise HardaError(f"No window could be cut for {path}: the recordings are too short, or have no labels.")
        file.create_dataset("windows/start", data=np.concatenate(starts), fletcher32=True)
        file.create_dataset("windows/label", data=np.concatenate(labels).astype(np.int32), fletcher32=True)
        for column in stretches[0]:
            file[f"stretches/{column}"] = [stretch[column] for stretch in stretches]
        file["stretches"].attrs["crc32"] = checksum_of(read_stretches(file))
        if prepared.ledger:
            content = np.frombuffer(json.dumps(prepared.ledger).encode(), np.uint8)
            file.create_dataset("ledger", data=content, compression="gzip", fletcher32=True)
        info = DatasetInfo(
            name=name,
            spec=without_phases(spec),
            classes=tuple(map(_as_text, classes)),
            null_class=next((name for name in classes if name.casefold() == "null"), None),
            backbone=preset.backbone,
            protocol=prepared.protocol,
            notes=tuple(map(_as_text, prepared.notes)),
            events=prepared.events,
        )
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
        # Text of a fixed length lies in the file's header, under its checksum.
        text = info.model_dump_json(exclude=set() if info.events else {"events"}).encode()
        file.attrs.create("info", text, dtype=h5py.string_dtype(length=len(text)))


def _as_text(name: str) -> str:
    """A file's name may hold bytes that are no UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def _spec(recording: Recording, preset: DatasetPreset) -> WindowSpec:
    shape, stride = recording.window_shape, None
    if shape is None:
        assert recording.rate_hz and preset.window_seconds and preset.stride_seconds
        shape = (recording.signal.shape[1], max(round(preset.window_seconds * recording.rate_hz), 1))
        stride = max(round(preset.stride_seconds * recording.rate_hz), 1)
    return WindowSpec(
        shape=shape,
        channels=recording.channels,
        units=recording.units,
        rate_hz=recording.rate_hz,
        stride=stride,
        modality=preset.modality,
    )


def _agreed(recording: Recording, spec: WindowSpec, preset: DatasetPreset) -> WindowSpec:
    """What this recording and those before it have in common. A unit that only some of them state is taken for all."""
    own = _spec(recording, preset)
    if own.units and spec.units and own.channels == spec.channels:
        ours, theirs = spec.units, own.units
        spec = spec.model_copy(update={"units": tuple(a or b for a, b in zip(ours, theirs, strict=True))})
        own = own.model_copy(update={"units": tuple(b or a for a, b in zip(ours, theirs, strict=True))})
    for key, value in own:
        if value != getattr(spec, key):
            raise HardaError(
                f"{recording.name} has {key} {value}, but the recordings before it have {getattr(spec, key)}. "
                "Prepare them as separate data sets."
            )
    return spec


def _append(file: h5py.File, recording: Recording, check_room: Callable[[], None]) -> int:
    """Phases go into an array of their own, so that whoever does not want them never reads them."""
    signal, cleaning = recording.signal, cleaning_of(recording.channels)
    width = signal.shape[1] // 2 if cleaning else signal.shape[1]
    if "signals" not in file:
        layout = {"maxshape": (None, width), "chunks": (max(2**14 // width, 1), width), "fletcher32": True}
        file.create_dataset("signals", (0, width), np.uint8 if signal.dtype == np.uint8 else np.float32, **layout)
        if cleaning:
            file.create_dataset("phases", (0, width), np.int16, **layout).attrs["cleaning"] = np.bytes_(cleaning)
    signals, phases = file["signals"], file.get("phases")
    offset, rows = len(signals), max(VALUES_A_BLOCK // signal.shape[1], 1)
    for array in (signals, phases) if cleaning else (signals,):
        array.resize(offset + len(signal), axis=0)
    for first in range(0, len(signal), rows):
        block = signal[first : first + rows]
        if not np.isfinite(block).all():
            raise HardaError(f"{recording.name} holds NaN or infinite values. Fill or remove them.")
        place = slice(offset + first, offset + first + len(block))
        signals[place] = block[:, :width]
        if cleaning:
            phases[place] = np.rint(wrapped(block[:, width:]) / np.float32(RADIANS_A_STEP)).astype(np.int16)
        check_room()
    return offset
