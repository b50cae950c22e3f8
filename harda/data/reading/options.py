"""What a user can say about their files, as options or in a study file; and the reader's limits."""

import io
import os
from collections.abc import Container, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveFloat, field_validator, model_validator

from harda.configs import check, read_toml
from harda.configs.schema import Names, Pairs, Seconds, Strict, unknown_key
from harda.data.sensors import UNITS, unit_factor
from harda.data.zones import zone_name
from harda.errors import HardaError

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 1, 5000
MOST_COLUMNS = 2000
MOST_CLASSES = 1000
MOST_STREAMS = 1000  # people times devices times sensors, in one table
MOST_VALUES = 2**30  # samples times channels of one recording, after resampling
_MOST_STUDY_BYTES = 2**25

Rate = Annotated[float, Field(ge=LOWEST_RATE_HZ, le=HIGHEST_RATE_HZ)]


class TableOptions(Strict):
    """How one table is read. Each overrides one thing that is inferred."""

    model_config = ConfigDict(coerce_numbers_to_str=True)  # a column's number, or a value for `where`

    input_rate: Rate | None = None  # of files with no time column; with time_column "none", of all files
    time_column: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    zone: str | None = None  # where it was recorded, such as Europe/Berlin or +02:00
    columns: Names | None = None  # a name for every column, in place of the header
    units: Pairs = {}  # noqa: RUF012 (by "sensor" or "domain:sensor")
    where: Pairs = {}  # noqa: RUF012 (only the rows in which these columns have these values)
    label_column: str | None = None
    first_row: Annotated[int, Field(ge=1, le=300)] | None = None  # the line of the first sample
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None

    @field_validator("delimiter", mode="before")
    @classmethod
    def _tab_by_name(cls, delimiter: object) -> object:
        return "\t" if delimiter in ("tab", r"\t") else delimiter

    @field_validator("units")
    @classmethod
    def _known_units(cls, units: dict[str, str]) -> dict[str, str]:
        for key, unit in units.items():
            kind = key.rpartition(":")[2]
            if kind not in UNITS:
                raise ValueError(f"the sensors are {', '.join(UNITS)}")
            if unit and unit_factor(kind, unit) is None:
                raise ValueError(f"the units of {kind} are {', '.join(UNITS[kind])}, or a fraction such as g/256")
        return units

    @field_validator("zone")
    @classmethod
    def _known_zone(cls, zone: str | None) -> str | None:
        if zone is not None and not zone_name(zone):
            raise ValueError("name one such as Europe/Berlin, America/New_York, UTC or +02:00")
        return zone and zone_name(zone)

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
        except LookupError:
            raise ValueError("name one such as utf-8, cp1252 or shift-jis") from None
        return encoding


class Layout(TableOptions):
    """In a study file: how the tables of one shape are read."""

    header: tuple[str, ...] = ()  # that they have
    roles: dict[str, str] = {}  # noqa: RUF012 (by column: a channel's name, or one of claims.roles.ROLES)


class Line(Strict):
    """In a study file: what one file is. What is None is left to harda."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    layout: str | None = None
    domain: Annotated[str, Field(pattern=r"\S")] | None = None
    label: str | None = None
    recording: str | None = None  # the files that share it are one
    label_file: str | None = None
    skip: bool = False


class StudyFile(Strict):
    """The decisions about a folder, as `study_text` writes them and a user corrects them."""

    folder: str = ""  # from the study file's own; once it is loaded, absolute, or "" if there is no such folder
    options: dict[str, Any] = {}  # noqa: RUF012
    layouts: dict[str, Layout] = {}  # noqa: RUF012
    files: dict[str, Line] = {}  # noqa: RUF012 (by path within the folder)
    path: Path

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.is_file():
            raise HardaError(f"There is no study file {path}. Write one with: harda inspect FOLDER --study {path}")
        if path.stat().st_size > _MOST_STUDY_BYTES:
            raise HardaError(f"{path} is over the limit of {_MOST_STUDY_BYTES >> 20} MiB for a study file.")
        study = check(cls, read_toml(path) | {"path": path}, path)
        for schema in (FolderOptions, ReadOptions):
            check(schema, study.options_of(schema), path, "options")
        known = [key for key in FolderOptions.model_fields | ReadOptions.model_fields if key != "study"]
        for key in study.options.keys() - known:
            raise HardaError(f"{path}: {unknown_key(f'options.{key}', known)}")
        for name, line in study.files.items():
            if line.layout is not None and line.layout not in study.layouts:
                raise HardaError(f"{path}: {name} has the layout {line.layout!r}, which is not in [layouts].")
        folder = path.parent / study.folder
        files = {PurePosixPath(name.replace("\\", "/")).as_posix(): line for name, line in study.files.items()}
        there = os.path.realpath(folder) if study.folder and os.path.exists(folder) else ""  # noqa: PTH110 (never raises)
        return study.model_copy(update={"folder": there, "files": files})

    def options_of(self, schema: type[Strict]) -> dict[str, Any]:
        return {key: value for key, value in self.options.items() if key in schema.model_fields and key != "study"}

    def name_of(self, file: Path, names: Container[str | None] | None = None) -> str | None:
        """Which of its `files`, or of these `names`, is this file. One of that name in another folder is not."""
        parts = Path(os.path.abspath(file)).parts  # noqa: PTH100 (a link within the folder keeps its place)
        for first in range(1, len(parts)):
            name = "/".join(parts[first:])
            is_listed = name in (self.files if names is None else names)
            if is_listed and self.folder in ("", os.path.realpath(Path(*parts[:first]))):
                return name
        return None


class FolderOptions(Strict):
    """How a folder of recordings becomes a data set."""

    window: Seconds = 2.0
    stride: Seconds | None = None  # half the window
    labels: Literal["auto", "column", "intervals", "folder", "file", "none"] = "auto"
    pattern: str | None = None  # such as {domain}-{label}-*, for the names of the recordings
    split: Literal["auto", "recordings", "blocks"] = "auto"
    test: str | None = None  # a pattern for the paths of the test recordings, in place of `split`


class ReadOptions(TableOptions):
    """The options of all that reads recordings. They go before a study file's, and those before its other tables."""

    study: StudyFile | None = None  # given as its path
    rate: Rate | None = None  # to resample to, in Hz; by default the fastest sensor's own
    channels: Names | None = None  # to keep, in this order
    skip: Names | None = None  # patterns for the files and folders to leave out
    max_gap: PositiveFloat | None = None  # in seconds: a longer one is cut at, and a shorter one bridged
    domain_column: str | None = None
    rename: Pairs = {}  # noqa: RUF012 (labels, and the class that each stands for; "" for none)
    label_unit: Literal["s", "ms", "us", "ns", "min", "samples"] | None = None  # of intervals given as bare numbers
    label_clock: Literal["file", "start", "day"] | None = None  # what the intervals' times count from
    label_offset: float = 0.0  # seconds added to the intervals' times
    chip: Literal["4339", "43455c0", "4358", "4366c0"] | None = None  # of a Nexmon capture
    as_in: Literal["0.2", "latest"] = "latest"  # read devices' files as that harda did, for the models that it made
    phase: bool = False  # of a WiFi capture: also give each subcarrier's cleaned phase

    @field_validator("skip")
    @classmethod
    def _no_empty_pattern(cls, skip: tuple[str, ...] | None) -> tuple[str, ...] | None:
        if not all(Path(pattern).parts for pattern in skip or ()):
            raise ValueError("name a file or a folder, such as old or *_copy.csv")
        return skip

    @model_validator(mode="before")
    @classmethod
    def _over_the_study(cls, given: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(given.get("study"), str | Path):
            return given
        study = StudyFile.load(Path(given["study"]))
        return study.options_of(cls) | {key: each for key, each in given.items() if each is not None} | {"study": study}

    def line_of(self, file: Path) -> Line:
        """What the study says of a file."""
        name = self.study.name_of(file) if self.study else None
        return self.study.files[name] if self.study and name else Line()

    def skips(self, file: Path) -> bool:
        return any(file.match(pattern) for pattern in self.skip or ())

    def layout_of(self, file: Path) -> Layout | None:
        name = self.line_of(file).layout
        return self.study.layouts[name] if self.study and name is not None else None

    def over(self, layout: Layout | None) -> Self:
        """With the layout's values for what is left open here. Its units are weighed where they are applied."""
        open_keys = [key for key in TableOptions.model_fields if key != "units" and not getattr(self, key)]
        return self.model_copy(update={key: getattr(layout, key) for key in open_keys}) if layout else self

    def for_domain(self, domain: str) -> Self:
        """With the units that were given for this domain in place of those for all."""
        prefix = f"{domain}:"
        own = {key.removeprefix(prefix): unit for key, unit in self.units.items() if key.startswith(prefix)}
        return self.model_copy(update={"units": self.units | own})

    def refuse_other_domains(self, domains: Sequence[str]) -> None:
        for key in (key for key in self.units if ":" in key and key.rpartition(":")[0] not in domains):
            raise HardaError(f"--units names {key!r}, but the data has the domains {some(domains)}.")


def some(names: Sequence[str], most: int = 12) -> str:
    """The first of many names, for a message."""
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown
