"""What a user can say about their files, and the reader's limits. Each option overrides one thing that is inferred."""

import io
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, PositiveFloat, field_validator

from harda.configs.schema import Names, Pairs, Strict
from harda.data.sensors import UNITS, unit_factor
from harda.data.zones import zone_name
from harda.errors import HardaError

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 1, 5000
MOST_COLUMNS = 2000
MOST_CLASSES = 1000
MOST_STREAMS = 1000  # people times devices times sensors, in one table
MOST_VALUES = 2**30  # samples times channels of one recording, after resampling

Rate = Annotated[float, Field(ge=LOWEST_RATE_HZ, le=HIGHEST_RATE_HZ)]


class ReadOptions(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)  # a column's number, or a value for `where`

    rate: Rate | None = None  # to resample to, in Hz; by default the fastest sensor's own
    channels: Names | None = None  # to keep, in this order
    input_rate: Rate | None = None  # of files with no time column; with time_column "none", of all files
    time_column: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    zone: str | None = None  # where it was recorded, such as Europe/Berlin or +02:00
    max_gap: PositiveFloat | None = None  # in seconds: a longer one is cut at, and a shorter one bridged
    columns: Names | None = None  # a name for every column, in place of the header
    units: Pairs = {}  # noqa: RUF012 (by "sensor" or "domain:sensor", for columns that state none)
    where: Pairs = {}  # noqa: RUF012 (only the rows in which these columns have these values)
    domain_column: str | None = None
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    label_column: str | None = None
    label_unit: Literal["s", "ms", "us", "ns", "min", "samples"] | None = None  # of intervals given as bare numbers
    label_clock: Literal["file", "start", "day"] | None = None  # what the intervals' times count from
    label_offset: float = 0.0  # seconds added to the intervals' times
    chip: Literal["4339", "43455c0", "4358", "4366c0"] | None = None  # of a Nexmon capture
    as_in: Literal["0.2", "latest"] = "latest"  # read devices' files as that harda did, for the models that it made
    phase: bool = False  # of a WiFi capture: also give each subcarrier's cleaned phase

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
            if unit_factor(kind, unit) is None:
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
