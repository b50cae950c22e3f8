"""A table of sensor readings to a stream."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from harda.data.reading.clock import TICKS_A_SECOND, Clock, infer_unit, stated_unit, text_clock, unwrap
from harda.data.reading.columns import find_columns, name_and_unit
from harda.data.reading.devices import Device, find_device
from harda.data.reading.labels import Classes
from harda.data.reading.options import HIGHEST_RATE_HZ, ReadOptions
from harda.data.reading.stream import Stream
from harda.data.reading.table import Table
from harda.errors import HardaError

_MOST_UNREADABLE = 0.2  # of the rows; more is no accident


class SensorFile:
    """What the top of a table tells, before its rows are read."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options, self.device = table, options, find_device(table.top)
        if self.device.refusal:
            raise HardaError(f"{table} cannot be used: {self.device.refusal}.")
        self.columns = find_columns(table, self.device, options)
        self.channels = [channel.name for channel in self.columns.channels]

    def read(self, only_head: bool = False) -> Stream:
        table, columns = self.table, self.columns
        if not columns.channels:
            raise HardaError(
                f"{table} has no channels among {', '.join(table.names)}. Name its columns with --columns."
            )
        clock = None if columns.time is None else _clock(table, columns.time, self.device, self.options)
        rate_hz, start = (0.0, 0.0) if clock else _stated_clock(table, self.device, self.options)
        classes, dropped, rows_read = Classes(), Counter[str](), 0
        # A bytearray grows in place, where joining blocks at the end would need the memory twice.
        times, labels, values = bytearray(), bytearray(), {channel.name: bytearray() for channel in columns.channels}
        blocks = (
            [(table.head, Counter[str]())]
            if only_head
            else table.blocks([] if columns.label is None else [columns.label])
        )
        for frame, left_out in blocks:
            done = rows_read - dropped["blank"]
            rows_read, dropped = rows_read + len(frame) + left_out.total(), dropped + left_out
            seconds = clock.seconds(frame[columns.time]) if clock else start + (done + np.arange(len(frame))) / rate_hz
            with np.errstate(over="ignore"):
                cells = [(table.numbers(frame[c.column]) * c.factor).astype(np.float32) for c in columns.channels]
            whole = np.logical_and.reduce([np.isfinite(each) for each in (seconds, *cells)])
            dropped += Counter({"a cell is empty or no number": int((~whole).sum())})
            times += seconds[whole].tobytes()
            for buffer, each in zip(values.values(), cells, strict=True):
                buffer += each[whole].tobytes()
            if columns.label is not None:
                labels += classes.encode(frame[columns.label], table)[whole].tobytes()
        if not only_head:
            self._refuse_unreadable(rows_read, dropped)

        stream = Stream(
            str(table),
            np.frombuffer(times),
            {name: np.frombuffer(buffer, np.float32) for name, buffer in values.items()},
            {channel.name: channel.unit for channel in columns.channels},
            rows_read,
            dropped,
            self._notes(clock, rate_hz),
            np.frombuffer(labels, np.int16) if classes.names else None,
            classes.names,
            rate_hz or None,
        )
        if clock and clock.wraps_at:
            unwrap(stream.times, clock.wraps_at)
        return stream

    def _notes(self, clock: Clock | None, rate_hz: float) -> list[str]:
        table, columns = self.table, self.columns
        notes = [table.describe()] if isinstance(table.origin, Path) else []
        notes.append(
            f"time from {_title(table, columns.time)} in {clock.description}" if clock else f"a stated {rate_hz:g} Hz"
        )
        return (
            notes + columns.notes + ([] if columns.label is None else [f"labels from {_title(table, columns.label)}"])
        )

    def _refuse_unreadable(self, rows_read: int, dropped: Counter[str]) -> None:
        rows, bad = rows_read - dropped["blank"], dropped.total() - dropped["blank"]
        if bad > max(_MOST_UNREADABLE * rows, 3) or bad == rows:
            reason = max(dropped.keys() - {"blank"}, key=dropped.__getitem__)
            head = self.table.head
            worst = max(self.columns.channels, key=lambda each: np.isnan(self.table.numbers(head[each.column])).sum())
            cells = head[worst.column][np.isnan(self.table.numbers(head[worst.column]))].fillna("")
            example = f", such as {cells.iloc[0]!r} in {_title(self.table, worst.column)}" if len(cells) else ""
            raise HardaError(
                f"{self.table}: {bad} of {rows} rows cannot be read ({reason}{example}). "
                "Give each sensor its own file, or choose the channels with --channels."
            )

    def narrow(self, wanted: tuple[str, ...]) -> None:
        """Read only these channels, so that holes in the others cost no rows."""
        self.columns.channels = [channel for channel in self.columns.channels if channel.name in wanted]
        self.channels = [channel.name for channel in self.columns.channels]


def _title(table: Table, column: int | None) -> str:
    assert column is not None
    return repr(table.names[column]) if table.names[column] else f"column {column + 1}"


def _clock(table: Table, column: int, device: Device, options: ReadOptions) -> Clock:
    head, where = table.head[column], f"{table}: the time column {_title(table, column)}"
    if head.dtype.kind in "mM" or np.isnan(values := table.numbers(head)).mean() > 0.5:
        stated = re.search(r"date format ([dm])", table.top, re.IGNORECASE)
        return text_clock(head, where, options, stated and stated[1].lower() == "d")
    stated_by_name = stated_unit(" ".join(name_and_unit(table, column, device)))
    unit = options.time_unit or infer_unit(values, stated_by_name or device.time_unit, where)
    ticks = TICKS_A_SECOND[unit]
    return Clock(lambda cells: table.numbers(cells) / ticks, unit, device.clock_bits and 2**device.clock_bits / ticks)


def _stated_clock(table: Table, device: Device, options: ReadOptions) -> tuple[float, float]:
    """The rate and the start of a table with no time column."""
    stated = re.search(r"(\d+(?:[.,]\d+)?) ?Hz", table.top, re.IGNORECASE)
    rate_hz = options.input_rate or (float(stated[1].replace(",", ".")) if stated else 0)
    if not 0 < rate_hz <= HIGHEST_RATE_HZ:
        raise HardaError(f"{table} has no time column and states no rate. Pass --input-rate, or --time-column.")
    if not (start := device.start and re.search(device.start, table.top, re.IGNORECASE)):
        return rate_hz, 0.0
    moment = pd.Series([f"{start['date']} {start['time']}"])
    clock = text_clock(moment, f"{table}: the start", options, start["order"].lower() == "d")
    return rate_hz, clock.seconds(moment)[0]
