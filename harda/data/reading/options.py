"""What a user can say about their files. Each option overrides one thing that the reader would infer."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, field_validator

from harda.configs.schema import Names, Strict
from harda.data.sensors import UNITS, plain_unit

LOWEST_RATE_HZ, HIGHEST_RATE_HZ = 1, 5000
MOST_BYTES = 16 * 2**30  # of one file
MOST_VALUES = 2**30  # samples times channels of one recording, after resampling

Rate = Annotated[float, Field(ge=LOWEST_RATE_HZ, le=HIGHEST_RATE_HZ)]


class ReadOptions(Strict):
    rate: Rate | None = None  # to resample to, in Hz; by default the fastest sensor's own
    channels: Names | None = None  # to keep, in this order
    input_rate: Rate | None = None  # of files with no time column; with time_column "none", of all files
    time_column: str | None = None
    time_unit: Literal["s", "ms", "us", "ns"] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    max_gap: PositiveFloat | None = None  # in seconds: a longer one is cut at, and a shorter one bridged
    columns: Names | None = None  # a name for every column, in place of the header
    units: dict[str, str] = {}  # noqa: RUF012 (by kind of sensor, for columns that state none)
    delimiter: Annotated[str, Field(min_length=1, max_length=1)] | None = None
    decimal: Literal[".", ","] | None = None
    label_column: str | None = None
    label_clock: Literal["file", "start"] | None = None  # intervals are on the file's clock, or count from its start
    label_offset: float = 0.0  # seconds added to the intervals' times
    chip: Literal["4339", "43455c0", "4358", "4366c0"] | None = None  # of a Nexmon capture
    phase: bool = False  # of a WiFi capture: also give each subcarrier's cleaned phase

    @field_validator("units")
    @classmethod
    def _known_units(cls, units: dict[str, str]) -> dict[str, str]:
        for kind, unit in units.items():
            if kind not in UNITS:
                raise ValueError(f"the sensors are {', '.join(UNITS)}")
            if plain_unit(unit) not in UNITS[kind]:
                raise ValueError(f"the units of {kind} are {', '.join(UNITS[kind])}")
        return units
