"""Which recordings a folder holds, and whose each is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harda.data.archive import File
from harda.data.reading import ReadOptions
from harda.data.reading.layout import Entry, entries_of_file, find_recordings
from harda.errors import HardaError


@dataclass(frozen=True)
class _Showing(File):
    """A folder in which only some of the files and folders are seen."""

    shows: Callable[[Path], bool] = bool

    def children(self) -> list[File]:
        shown = (child for child in super().children() if self.shows(child.path))
        return [
            _Showing(each.path, each.archive, each.member, self.shows) if each.is_folder else each for each in shown
        ]


@dataclass(frozen=True)
class Source:
    """One recording, by its paths, so that another process can find it again."""

    person: str
    name: str  # its path, from the folder above `top`
    top: Path  # what the user named
    places: tuple[Path, ...]  # of its files

    def entry(self, options: ReadOptions) -> Entry:
        wanted = {path for place in self.places for path in (place, *place.parents)}
        found = _entries(self.top, options, wanted.__contains__, skipped=[], faults=[])
        if not (entry := next((each for each in found if tuple(each.places) == self.places), None)):
            raise HardaError(f"{self.name} has changed, or is not there on the machine that was to read it.")
        entry.label_file = None
        return entry

    @property
    def version(self) -> list[tuple[str, int, int]]:
        """What changes when one of its files does: each one's path, and the size and time of the file on disk."""
        on_disk = [next(path for path in (place, *place.parents) if path.exists()).stat() for place in self.places]
        return [(str(place), own.st_size, own.st_mtime_ns) for place, own in zip(self.places, on_disk, strict=True)]


def find_sources(
    top: Path, options: ReadOptions, outputs: set[Path], skipped: list[str], faults: list[str]
) -> list[Source]:
    """Each subfolder of `top` is a person, and so is each recording that lies in `top` itself.

    What is no recording is named in `skipped`, and what cannot be read in `faults`. The `outputs` are passed over.
    """
    entries = _entries(top, options, lambda path: path.resolve() not in outputs, skipped, faults)
    paths = [entry.path.relative_to(top).parts for entry in entries]
    if top.is_file() and len({parts[:1] for parts in paths}) == 1 and all(len(parts) > 1 for parts in paths):
        paths = [parts[1:] for parts in paths]  # a zip of the cohort's folder, and not of what it holds
    return [
        Source(
            entry.told("domain", options) or _person(top, parts),
            (entry.places[0] if len(entry.places) == 1 else entry.path).relative_to(top.parent).as_posix(),
            top,
            tuple(entry.places),
        )
        for entry, parts in zip(entries, paths, strict=True)
    ]


def _person(top: Path, parts: tuple[str, ...]) -> str:
    path = top.joinpath(*parts[:1])
    return path.name if path.is_dir() or (len(parts) > 1 and not path.is_file()) else File(path).stem


def _entries(
    top: Path, options: ReadOptions, shows: Callable[[Path], bool], skipped: list[str], faults: list[str]
) -> list[Entry]:
    if not File(top).is_folder:
        return entries_of_file(File(top), options)
    folder = _Showing(top, shows=shows)
    return find_recordings(folder, options, skipped, needs_labels=False, ask=lambda error, _: faults.append(str(error)))
