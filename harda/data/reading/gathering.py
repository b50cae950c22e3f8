"""A table's rows, gathered block by block for each signal of each person and device."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from harda.data.reading.claims.channels import sensor_named
from harda.data.reading.claims.clock import Hints, choose_clock
from harda.data.reading.claims.column import column_of
from harda.data.reading.claims.moments import Clock
from harda.data.reading.claims.signals import Claims, Signal
from harda.data.reading.classes import Classes
from harda.data.reading.options import MOST_STREAMS, ReadOptions
from harda.data.reading.tables.table import Block
from harda.data.recording import plain_name
from harda.errors import HardaError

UNREADABLE = "a cell is empty or no number"
BLANK_LINE = "a blank line"
_ROWS_FOR_A_CLOCK = 2000
_HEAD_ROWS = 4096


class Gathered:
    """One stream's rows so far. A bytearray grows in place, where joining blocks would need the memory twice."""

    def __init__(self, claims: Claims, signal: Signal, keys: dict[str, str]) -> None:
        self.claims, self.signal, self.keys = claims, signal, keys
        self.clock: tuple[int, Clock] | None = None  # and its column
        self.times = bytearray()  # float64: the clock's seconds, or else the counter, or else the row's number
        self.values = {channel.name: bytearray() for channel in signal.channels}  # float32
        self.labels, self.classes = bytearray(), Classes()  # int16
        self.marks: dict[int | None, list[np.ndarray]] = defaultdict(
            list
        )  # rows that differ in a column, or follow a blank
        self.dropped = Counter[str]()
        self.example = ""  # of an unreadable cell
        self.rows_seen = self.rows_kept = 0
        self._last: dict[int, object] = {}

    def add(self, rows: pd.DataFrame, after_blank: np.ndarray | None) -> None:
        claims, table = self.claims, self.claims.table
        if self.clock:
            times = self.clock[1].seconds(rows[self.clock[0]])
        elif claims.counter is not None:
            times = table.numbers(rows[claims.counter])
        else:
            times = self.rows_seen + np.arange(len(rows), dtype=float)
        with np.errstate(over="ignore"):
            cells = [table.numbers(rows[channel.column]).astype(np.float32) for channel in self.signal.channels]
        whole = np.logical_and.reduce([np.isfinite(each) for each in (times, *cells)])
        kept = slice(None) if whole.all() else whole  # a slice makes no copy
        if not whole.all():
            self._count_unreadable(rows, cells, whole)

        self.times += times[kept].tobytes()
        for buffer, each in zip(self.values.values(), cells, strict=True):
            buffer += each[kept].tobytes()
        if claims.label is not None:
            self.labels += self.classes.encode(rows[claims.label], table)[kept].tobytes()
        self._mark(rows, after_blank, whole)
        self.rows_seen += len(rows)
        self.rows_kept += int(whole.sum())

    def _count_unreadable(self, rows: pd.DataFrame, cells: list[np.ndarray], whole: np.ndarray) -> None:
        unreadable = ~whole
        if self.signal.is_sparse:
            unreadable &= np.logical_or.reduce([np.isfinite(each) for each in cells])
        self.dropped += Counter({UNREADABLE: int(unreadable.sum())})
        faults = [int((np.isnan(each) & unreadable).sum()) for each in cells]
        if max(faults) and not self.example:
            worst = int(np.argmax(faults))
            column = self.signal.channels[worst].column
            cell = rows[column][np.isnan(cells[worst]) & unreadable].iloc[0]
            self.example = f", such as {'' if pd.isna(cell) else str(cell)!r} in {self.claims.table.title(column)}"

    def _mark(self, rows: pd.DataFrame, after_blank: np.ndarray | None, whole: np.ndarray) -> None:
        claims = self.claims
        signs: dict[int | None, np.ndarray | None] = {None: after_blank}
        for column in [*claims.takes, *claims.states[:8], *([] if claims.label is None else [claims.label])]:
            codes, last = pd.factorize(rows[column])[0], self._last.get(column)
            signs[column] = np.r_[last is not None and plain_name(rows[column].iloc[0]) != last, np.diff(codes) != 0]
            self._last[column] = plain_name(rows[column].iloc[-1])
        for sign, marked in signs.items():
            if marked is not None and 0 < marked.sum() <= max(len(marked) // 10, 1):  # more are how it is written
                self.marks[sign].append(self.rows_kept + (np.cumsum(whole) - whole)[marked])


def gather(claims: Claims, hints: Hints, options: ReadOptions, only_head: bool) -> list[Gathered]:
    """Rows that belong to no stream are counted with the first."""
    table, left_out = claims.table, Counter[str]()
    streams: dict[tuple[tuple[str, ...], int], Gathered] = {}
    texts = [*claims.keys.values(), *claims.wanted_rows, *([] if claims.label is None else [claims.label])]
    for block in table.blocks(texts):
        if only_head:
            after_blank = None if block.after_blank is None else block.after_blank[:_HEAD_ROWS]
            block = Block(block.rows.iloc[:_HEAD_ROWS], after_blank=after_blank)
        left_out += block.left_out
        for keys, rows, after_blank in _by_keys(claims, block, left_out):
            for place, signal in enumerate(claims.signals):
                if (whose := (tuple(keys.values()), place)) not in streams:
                    if len(streams) == MOST_STREAMS:
                        raise _too_many(claims)
                    streams[whose] = _begin(claims, signal, keys, rows, block.rows, hints, options)
                streams[whose].add(rows, after_blank)
        if only_head:
            break
    if not streams:
        wanted = " and ".join(f"{value!r} in {table.title(column)}" for column, value in claims.wanted_rows.items())
        raise HardaError(f"{table} has no row with {wanted or 'a reading'}.")
    next(iter(streams.values())).dropped += left_out
    return list(streams.values())


def _too_many(claims: Claims) -> HardaError:
    titles = ", ".join(map(claims.table.title, claims.keys.values())) or "its columns"
    return HardaError(
        f"{claims.table} has over the limit of {MOST_STREAMS:,} people, devices and sensors in {titles}. "
        "Split it, or rename a column that holds something else (--columns)."
    )


def _by_keys(
    claims: Claims, block: Block, left_out: Counter[str]
) -> Iterator[tuple[dict[str, str], pd.DataFrame, np.ndarray | None]]:
    """The block's rows for each domain, person, device and sensor."""
    columns = [*claims.keys.values(), *claims.wanted_rows]
    if not columns:
        yield from [({}, block.rows, block.after_blank)] if len(block.rows) else []
        return
    names = pd.DataFrame({place: _names(block.rows[column], claims) for place, column in enumerate(columns)})
    for found, places in sorted(names.groupby(list(names), sort=False).indices.items(), key=lambda item: item[1][0]):
        cells = found if isinstance(found, tuple) else (found,)
        keys = dict(zip(claims.keys, cells, strict=False))
        wanted = zip(cells[len(keys) :], claims.wanted_rows.values(), strict=True)
        sensor = "sensor" in keys and sensor_named(keys["sensor"], in_a_cell=True)
        if any(cell.casefold() != plain_name(value).casefold() for cell, value in wanted):
            left_out["not chosen by --where"] += len(places)
        elif sensor is None:
            left_out["no motion sensor"] += len(places)
        elif keys.get("domain") == "":
            left_out["no domain"] += len(places)
        else:
            keys |= {"sensor": str(sensor)} if sensor else {}
            yield keys, block.rows.iloc[places], None if block.after_blank is None else block.after_blank[places]


def _names(cells: pd.Series, claims: Claims) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    if len(distinct) > MOST_STREAMS:
        raise _too_many(claims)
    return np.array([*map(plain_name, distinct), ""], object)[codes]


def _begin(
    claims: Claims,
    signal: Signal,
    keys: dict[str, str],
    own_rows: pd.DataFrame,
    all_rows: pd.DataFrame,
    hints: Hints,
    options: ReadOptions,
) -> Gathered:
    """The clock is chosen for each stream by its own first rows, since devices' clocks have different zeros."""
    if "sensor" in keys:
        sensor = sensor_named(keys["sensor"])
        signal = replace(signal, channels=[replace(channel, sensor=sensor) for channel in signal.channels])
    gathered = Gathered(claims, signal, keys)
    if signal.clocks:
        rows = (own_rows if len(own_rows) > 50 else all_rows).head(_ROWS_FOR_A_CLOCK)
        columns = [column_of(claims.table, rows, number, claims.profile) for number in signal.clocks]
        if not (filled := [column for column in columns if len(column.filled)]):
            raise HardaError(
                f"{claims.table}: the time column {columns[0].title} is empty. Choose another --time-column."
            )
        column, clock = choose_clock(claims.table, filled, hints, options)
        gathered.clock = column.number, clock
    return gathered
