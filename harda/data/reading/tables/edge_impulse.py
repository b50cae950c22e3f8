"""Edge Impulse's data acquisition format in JSON: named sensors, a step in ms, and a row of values for each step."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import BaseModel, PositiveFloat, ValidationError

from harda.data.archive import File
from harda.data.reading.options import ReadOptions
from harda.data.reading.tables.frames import frame_table
from harda.data.reading.tables.table import NoTable, Table
from harda.errors import HardaError

_MOST_BYTES = 2**26


class _Sensor(BaseModel):
    name: str
    units: str = ""

    def __str__(self) -> str:
        return self.name if self.units.upper() in ("", "N/A") else f"{self.name} ({self.units})"


class _Payload(BaseModel):
    interval_ms: PositiveFloat
    sensors: list[_Sensor]
    values: list[list[float | None]] | list[float]  # with one sensor, they need no rows


class _Document(BaseModel):
    payload: _Payload


def edge_impulse_table(file: File, options: ReadOptions) -> Table:
    """Time counts from 0: the one date in the file says when it was signed, and not when it began."""
    content = file.read(_MOST_BYTES, "Edge Impulse's JSON").removeprefix(b"\xef\xbb\xbf")
    try:
        payload = _Document.model_validate_json(content).payload
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"][:2])) or "its text"
        raise HardaError(f"{file} is damaged, or not Edge Impulse's JSON ({where}: {fault['msg']}).") from error
    if not payload.values:
        raise NoTable(f"{file} holds no samples.")
    frame = pd.DataFrame(payload.values, dtype=float)
    if frame.shape[1] != len(payload.sensors):
        raise HardaError(f"{file} names {len(payload.sensors)} sensors, but has {frame.shape[1]} values a row.")
    frame.columns = list(map(str, payload.sensors))
    frame.insert(0, "time (ms)", payload.interval_ms * np.arange(len(frame)), allow_duplicates=True)
    return replace(frame_table(frame), file=file, description="Edge Impulse's JSON")
