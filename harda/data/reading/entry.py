"""One recording's files, and what a study file says of them."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from harda.data.reading.options import ReadOptions, some
from harda.data.reading.sensor_file import SensorFile
from harda.data.reading.tables import File, Table
from harda.errors import HardaError

Part = SensorFile | Path  # a path is a WiFi capture


def tables_among(parts: list[Part]) -> list[SensorFile]:
    return [part for part in parts if isinstance(part, SensorFile)]


@dataclass
class Entry:
    """One recording's files."""

    path: Path
    files: list[Part]
    label_file: Path | File | Table | None = None
    name: str = ""  # without the sensor's, where that differs from the path's
    notes: list[str] = field(default_factory=list)
    label: str | None = None  # of all of it, from its name or the study, unless its own labels tell its samples apart

    @property
    def tables(self) -> list[SensorFile]:
        return tables_among(self.files)

    @property
    def places(self) -> list[Path]:
        """Of its files, as a study lists them."""
        return [file.table.place if isinstance(file, SensorFile) else file for file in self.files]

    def told(self, key: str, options: ReadOptions) -> str | None:
        """Its domain, label or label file, where the study gives one on the line of any of its files."""
        values = {getattr(options.line_of(place), key) for place in self.places} - {None}
        if len(values) > 1:
            raise HardaError(f"The study gives the files of {self.path} more than one {key}: {some(sorted(values))}.")
        return values.pop() if values else None


def label_path(label_file: Path | File | Table) -> Path:
    file = label_file.file if isinstance(label_file, Table) else label_file
    assert file
    return file.path if isinstance(file, File) else file


def as_in_study(entries: list[Entry], options: ReadOptions) -> list[Entry]:
    """With the files that the study puts together as one recording, and with the labels that it gives."""
    if not options.study:
        return entries
    groups: dict[object, list[tuple[Entry, Part]]] = defaultdict(list)
    for entry in entries:
        for part, place in zip(entry.files, entry.places, strict=True):
            groups[options.line_of(place).recording or id(entry)].append((entry, part))
    settled = []
    for name, members in groups.items():
        entry, parts = members[0][0], [part for _, part in members]
        if parts != entry.files:
            path = _folder_in_study(entry, options) / name if isinstance(name, str) else entry.path
            entry = Entry(path, parts, entry.label_file)
        entry.label = entry.told("label", options)
        if (label_file := entry.told("label_file", options)) is not None:
            entry.label_file = _folder_in_study(entry, options) / label_file if label_file else None
        settled.append(entry)
    return settled


def _folder_in_study(entry: Entry, options: ReadOptions) -> Path:
    """The one from which the study's paths count."""
    assert options.study
    place, name = next((place, name) for place in entry.places if (name := options.study.name_of(place)))
    depth = len(Path(name).parts)
    return (place if depth <= len(place.parents) else place.absolute()).parents[depth - 1]
