"""Which files make a recording: one file, or a folder with a file a sensor; and which label file goes with it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harda.data.reading.captures import is_capture
from harda.data.reading.labels import is_label_file
from harda.data.reading.options import ReadOptions
from harda.data.reading.sensor_file import SensorFile
from harda.data.reading.table import NoTable, open_table
from harda.data.recording import natural_order
from harda.data.sensors import find_sensor, split_channel, words
from harda.errors import HardaError

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".pcap", ".eaf")
_NO_SENSORS = {"meta", "metadata", "readme", "license", "notes", "location", "gps", "battery", "__macosx"}
_LABEL_WORDS = {"label", "labels", "annotation", "annotations", "intervals", "elan"}


@dataclass
class Entry:
    """One recording's files."""

    path: Path
    files: list[SensorFile | Path]  # a path is a WiFi capture
    label_file: Path | None = None
    name: str = ""  # without the sensor's, where that differs from the path's
    notes: list[str] = field(default_factory=list)


def visible(folder: Path) -> list[Path]:
    paths = (path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    return sorted((path for path in paths if path.name != "__MACOSX"), key=lambda path: natural_order(path.name))


def open_file(path: Path, options: ReadOptions) -> SensorFile | Path:
    return path if is_capture(path) else SensorFile(open_table(path, options), options)


def find_recordings(folder: Path, options: ReadOptions, skipped: list[str]) -> list[Entry]:
    """Every recording in and under a folder. What is none is named in `skipped`."""
    files: dict[Path, SensorFile | Path] = {}
    label_files, entries = [], []
    for path in visible(folder):
        if path.stem.lower() in _NO_SENSORS or (path.is_file() and path.suffix.lower() not in SUFFIXES):
            skipped.append(f"{path} (no sensor file)")
        elif path.is_dir():
            entries += find_recordings(path, options, skipped)
        elif not path.stat().st_size:
            skipped.append(f"{path} (empty)")
        elif not is_capture(path) and is_label_file(path):
            label_files.append(path)
        elif set(words(path.stem)) <= _LABEL_WORDS:
            raise HardaError(f"{path} is named as a label file, but lacks the columns start, end and label. Add them.")
        else:
            try:
                files[path] = open_file(path, options)
            except NoTable:
                skipped.append(f"{path} (no rows of numbers)")
    entries += _grouped(folder, files, skipped)
    for label_file in label_files:
        _attach(label_file, entries, folder)
    return sorted(entries, key=lambda entry: natural_order(str(entry.path)))


def _has_motion(file: SensorFile | Path) -> bool:
    return isinstance(file, SensorFile) and any(split_channel(channel)[0] for channel in file.channels)


def _grouped(folder: Path, files: dict[Path, SensorFile | Path], skipped: list[str]) -> Iterator[Entry]:
    """Files whose names differ only by a sensor's, such as walk_acc and walk_gyro, are one recording."""
    groups: dict[str, dict[Path, SensorFile | Path]] = {}
    for path, file in files.items():
        name = " ".join(words(re.sub(r"uncalibrated|[\d.]+ ?hz", "", path.stem, flags=re.IGNORECASE)))
        sensor = find_sensor(name) if _has_motion(file) and len(name) > 1 else None
        rest = "_".join(filter(None, (sensor.place, sensor.model))) if sensor else path.name
        groups.setdefault(rest, {})[path] = file
    channels = [name for file in files.values() if isinstance(file, SensorFile) for name in file.channels]
    all_tables = all(isinstance(file, SensorFile) for file in files.values())
    if "" in groups or (len(files) > 1 and all_tables and len(channels) == len(set(channels))):
        own = {path: file for path, file in files.items() if _has_motion(file)} or files
        if "" in groups and len(groups) > 1:  # an app's export, whose other files are its slow sensors
            own = groups[""]
        skipped += [f"{path} (no motion sensor of {folder.name})" for path in files if path not in own]
        yield Entry(folder, list(own.values()))
        return
    for rest, group in groups.items():
        yield Entry(next(iter(group)) if len(group) == 1 else folder / rest, list(group.values()), name=rest)


def label_stem(path: Path) -> list[str]:
    return [word for word in words(path.stem if path.is_file() else path.name) if word not in _LABEL_WORDS]


def _attach(label_file: Path, entries: list[Entry], folder: Path) -> None:
    named = [
        entry for entry in entries if entry.path.parent == folder and label_stem(entry.path) == label_stem(label_file)
    ]
    owners = named or entries
    if len(owners) != 1:
        raise HardaError(f"{label_file} fits none of the recordings beside it. For NAME.csv, call it NAME.labels.csv.")
    if other := owners[0].label_file:
        raise HardaError(f"{owners[0].path} has two label files, {other.name} and {label_file.name}. Keep one.")
    owners[0].label_file = label_file
