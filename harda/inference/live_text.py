"""Lines of text that are still arriving, as a stream's samples: a table, JSON lines or an ESP32's log."""

import codecs
import io
import itertools
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harda.data import phase
from harda.data.reading.captures.esp32 import LiveLog
from harda.data.reading.claims.clock import TICKS_A_SECOND, epoch_unit, stated_unit, unit_by_rate
from harda.data.reading.claims.moments import text_clock
from harda.data.reading.options import ReadOptions, some
from harda.data.reading.tables.header import split_cells
from harda.data.reading.tables.table import is_number, is_value
from harda.data.reading.tables.text import LONGEST_LINE
from harda.data.sensors import words
from harda.data.windows import WindowSpec
from harda.errors import HardaError, Message, warn

_NAME = "Standard input"
_ROWS_TO_SETTLE, _MOST_LINES_ABOVE = 8, 400
_DELIMITERS = "\t;|, "
_CLOCK_WORDS = {"time", "timestamp", "t", "seconds", "millis", "micros", "epoch", "datetime"}

Samples = tuple[Any, np.ndarray | None]  # the arguments of `Stream.push`
Row = Sequence[Any] | None  # a cell for each column, or None for a line that is no sample


def arriving_lines(source: io.BufferedIOBase, encoding: str | None = None) -> Iterator[list[str]]:
    """The whole lines that have come, without waiting for more."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding or "utf-8")("replace"), True)
    rest, block = "", b"?"
    while block:
        block = source.read1(2**16)
        *lines, rest = (rest + decoder.decode(block, not block).replace("\ufeff", "").replace("\0", "")).split("\n")
        if max(map(len, [rest, *lines])) > LONGEST_LINE:
            raise HardaError(f"{_NAME} has a line of over {LONGEST_LINE:,} characters. Send a line for each sample.")
        yield [line for line in (lines if block else [*lines, rest]) if line.strip()]


def read_lines(chunks: Iterable[list[str]], spec: WindowSpec, options: ReadOptions) -> Iterator[Samples]:
    """The samples in each chunk of lines. The first few rows settle what the lines are, and wait until they have."""
    chunks, head = iter(chunks), list[str]()
    for lines in chunks:
        head += lines
        if len(head) > _MOST_LINES_ABOVE or sum(map(_has_samples, head)) >= _ROWS_TO_SETTLE:
            break
    rows = [line for line in head[: 2 * _MOST_LINES_ABOVE] if _has_samples(line)][:_ROWS_TO_SETTLE]
    if not rows:
        raise HardaError(f"{_NAME} has no rows of numbers. Send CSV, JSON lines or an ESP32's log, a line a sample.")
    chunks = itertools.chain([head], chunks)
    if any("csi_data" in line.lower() for line in rows):
        return _packets(chunks, spec)
    if _json(rows[-1]) is not None:
        return _table(chunks, *_json_layout(rows[-1]), spec, options)
    return _table(chunks, *_text_layout(head, rows, options), spec, options)


def _has_samples(line: str) -> bool:
    cells = re.findall(r"[^\s,;|\"]+", line)
    is_packet = "csi_data" in line.lower() and "[" in line
    return is_packet or _json(line) is not None or 2 * sum(map(is_value, cells)) >= len(cells) > 0


def _json(line: str) -> dict[str, Any] | list[Any] | None:
    try:
        return json.loads(line) if line.lstrip().startswith(("{", "[")) else None
    except (ValueError, RecursionError):
        return None


def _json_layout(example: str) -> tuple[list[str], Callable[[str], list[Row]]]:
    """A line is a list in the model's order, or an object with a number or a list of them for each channel."""
    first = _json(example)
    names = list(first) if isinstance(first, dict) else [""] * len(first or ())

    def rows_of(line: str) -> list[Row]:
        found = _json(line)
        if not isinstance(found, dict):
            return [found if found and len(found) == len(names) else None]
        cells = [found.get(name) for name in names]
        if len(lengths := {len(cell) for cell in cells if isinstance(cell, list)}) != 1:
            return [None if lengths else cells]
        count = lengths.pop()
        return list(zip(*(cell if isinstance(cell, list) else [cell] * count for cell in cells), strict=True))

    return names, rows_of


def _text_layout(
    head: list[str], rows: list[str], options: ReadOptions
) -> tuple[list[str], Callable[[str], list[Row]]]:
    """The header is the last line of words above the rows that has a name for each cell. There may be none."""

    def merit(delimiter: str) -> tuple[float, int]:
        cells = split_cells(rows[-1:], delimiter)[0]
        values = sum(is_value(cell) and not cell.endswith(",") for cell in cells)
        return values / len(cells) if len(cells) > 1 else 0.0, -_DELIMITERS.index(delimiter)

    delimiter = options.delimiter or max(_DELIMITERS, key=merit)
    width = int(np.median([len(cells) for cells in split_cells(rows, delimiter)]))
    above = split_cells([line.lstrip("# ") for line in head[: head.index(rows[0])]], delimiter)
    names = next((cells for cells in reversed(above) if len(cells) >= width), [""] * width)

    def rows_of(line: str) -> list[Row]:
        cells = split_cells([line], delimiter)[0]
        if not cells or not (_has_samples(line) or cells[0].lower() == "nan" or is_value(cells[0])):
            return []  # a title, a header or a board's own message
        if not len(cells) <= len(names) <= line.count(delimiter) + 1:
            return [None]
        cells = [cell.replace(",", ".") if "," in cell and is_number(cell) else cell for cell in cells]
        return [cells + [""] * (len(names) - len(cells))]

    return names, rows_of


def _table(
    chunks: Iterable[list[str]],
    names: list[str],
    rows_of: Callable[[str], list[Row]],
    spec: WindowSpec,
    options: ReadOptions,
) -> Iterator[Samples]:
    if options.columns and len(options.columns) != len(names):
        raise HardaError(f"--columns has {len(options.columns)} names, but the rows have {len(names)} cells.")
    names = list(options.columns or names)
    clock, seconds, has_warned = _clock_column(names, options), None, False
    used = [place for place, name in enumerate(names) if place != clock and name != "-" and (name or not any(names))]
    if options.channels:
        used = [_place(names, channel, "--channels") for channel in options.channels]
    by_name = any(names) and not options.channels
    if not by_name and len(used) != spec.shape[0]:
        raise HardaError(
            f"{_NAME} has {len(used)} values a row, and the model takes {spec.shape[0]}: {some(spec.channels or ())}. "
            "Name every column with --columns, as in time,acc_x,acc_y,acc_z."
        )
    for lines in chunks:
        if not (rows := [row for line in lines for row in rows_of(line)]):
            continue
        columns = list(zip(*(row or [None] * len(names) for row in rows), strict=True))
        times = None
        if clock is not None:
            seconds = seconds or _clock(names[clock], columns[clock], options)
            times = seconds(columns[clock])
        values = [_numbers(columns[place]) for place in used]
        table = np.column_stack(values)
        if None in rows and not has_warned:
            warn(Message(f"{_NAME} had a line that is no whole sample. Such lines count as lost.", "left-out"))
            has_warned = True
        yield pd.DataFrame(table, columns=[names[place] for place in used]) if by_name else table, times


def _place(names: list[str], wanted: str, option: str) -> int:
    """Of a column that is given by its name, or by its number from 1."""
    folded = [name.casefold() for name in names]
    if wanted.casefold() in folded:
        return folded.index(wanted.casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    raise HardaError(f"{option} names {wanted!r}, but the columns are {some([name or '?' for name in names])}.")


def _clock_column(names: list[str], options: ReadOptions) -> int | None:
    if options.time_column:
        return None if options.time_column == "none" else _place(names, options.time_column, "--time-column")
    return next((place for place, name in enumerate(names) if _CLOCK_WORDS & set(words(name))), None)


def _clock(name: str, first: Sequence[Any], options: ReadOptions) -> Callable[[Sequence[Any]], np.ndarray]:
    """From a time column's cells to seconds, as its heading and its first cells show."""
    values = _numbers(first)
    if not len(values := values[np.isfinite(values)]):
        clock = text_clock(pd.Series(first, dtype=str), f"{_NAME}: the time column {name}", options, None)
        return lambda cells: clock.seconds(pd.Series(cells, dtype=str))
    by_rate = unit_by_rate(np.median(np.diff(values)) if len(values) > 1 else 0) or "s"
    ticks = TICKS_A_SECOND[options.time_unit or stated_unit(name) or epoch_unit(values[-1]) or by_rate]
    return lambda cells: _numbers(cells) / ticks


def _numbers(cells: Sequence[Any]) -> np.ndarray:
    """NaN for a cell that is none."""
    return np.asarray(pd.to_numeric(np.fromiter(cells, object), errors="coerce"), float)


def _packets(chunks: Iterable[list[str]], spec: WindowSpec) -> Iterator[Samples]:
    log, cleaning = LiveLog(_NAME), phase.cleaning_of(spec.channels)
    for lines in itertools.chain(chunks, [None]):
        if not (packets := log.read(lines or (), ended=lines is None)):
            continue
        names, values = packets.channels, phase.decibels(packets.csi)
        if cleaning:
            values = np.hstack([values, phase.cleaned_phases(packets.csi, names, cleaning)])
            names += phase.phase_names(names, cleaning)
        if missing := [channel for channel in spec.channels or () if channel not in names]:
            raise HardaError(f"{_NAME} is an ESP32's log, which lacks the model's channels {some(missing, 4)}.")
        yield values[:, list(map(names.index, spec.channels or names))], packets.times
