"""Plain JSON messages: a list for each channel, and optionally `time` in seconds."""

from collections.abc import Hashable, Mapping
from typing import Any, Protocol

import numpy as np

from harda.data.reading.options import MOST_COLUMNS, some
from harda.errors import HardaError
from harda.inference.live_input import Columns
from harda.inference.live_windows import InputRate
from harda.model.info import ModelInfo
from harda.serve.limits import LONGEST_NAME, refuse_long
from harda.serve.ordering import InOrder, Samples


class Source(Protocol):
    """The messages of one recording, as samples in order, with the model's channels in the model's units."""

    recording: Hashable  # which recording its messages are of
    input_rate: InputRate
    columns: Columns
    notice: str | None  # what the wearer should be told, although their samples are taken

    @property
    def due(self) -> float:
        """As `InOrder.due`."""

    def take(self, message: dict[str, Any]) -> list[Samples]: ...

    def release(self) -> list[Samples]: ...


class Plain:
    """Samples with no `time` are counted from the first, at `input_rate` or else at the model's."""

    recording: Hashable = "plain"
    notice: str | None = None

    def __init__(self, info: ModelInfo, units: Mapping[str, str], input_rate: float | None) -> None:
        self.input_rate: InputRate = input_rate or "auto"
        self.columns = Columns(info, units)
        self._rate_hz = input_rate or info.spec.rate_hz or 1.0
        self._order, self._counted = InOrder(), 0

    @property
    def due(self) -> float:
        return self._order.due

    def take(self, message: dict[str, Any]) -> list[Samples]:
        if len(message) > MOST_COLUMNS or any(len(name) > LONGEST_NAME for name in message):
            raise HardaError(f"A message may have {MOST_COLUMNS:,} channels, with names of {LONGEST_NAME} characters.")
        table = {name: values for name, values in message.items() if name not in ("time", "last")}
        if not table and message.get("last") is True:
            return []
        if not table:
            raise HardaError(f"The message needs a list for each channel: {some(self.columns.headings)}.")
        values, times = self.columns.read(table, message.get("time"))
        if times is None:
            refuse_long(times := (self._counted + np.arange(len(values))) / self._rate_hz)
            self._counted += len(values)
            return [Samples(times, values)]
        if times.shape != (len(values),):
            raise HardaError(f"The message has {len(values)} samples but {times.size} times. Give one for each.")
        has_time = np.abs(times) < 1e19  # which even nanoseconds stay under, and NaN does not
        refuse_long(times[has_time])
        return self._order.add(Samples(times[has_time], values[has_time]))

    def release(self) -> list[Samples]:
        return self._order.release()
