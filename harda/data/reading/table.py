"""A text table as people save it: its separator, decimal mark and header, and then its rows, a block at a time."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from harda.data.reading.options import MOST_BYTES, ReadOptions
from harda.errors import HardaError

_HEAD_CHARACTERS, _BLOCK_CHARACTERS = 2**18, 2**23
_HEAD_LINES = 400
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_DATE = r"\d{1,4}([-/.]\w{1,9}[-/.]| [A-Za-z]{3,9} )\d{1,4}[ T]?"
_MOMENT = re.compile(rf"({_DATE})?(\d+:\d\d(:\d\d)?([.,:]\d+)?[\w :+-]*)?")
_UNIT = re.compile(r"[(\[]?(-|m?s|sec|g|m/.*|(deg|rad|°)/s.*|dps)[)\]]?", re.IGNORECASE)

Block = tuple[pd.DataFrame, Counter[str]]  # rows, with columns numbered from 0; and the rows left out, by reason


class NoTable(HardaError):
    """The file has no rows of numbers."""


@dataclass(frozen=True)
class Table:
    origin: Path | pd.DataFrame
    names: list[str]  # "" where there is no header
    units: list[str]  # from a row of their own; "" where there is none
    head: pd.DataFrame  # the first rows
    top: str = ""  # the lines down to the header
    first_line: int = 0  # of the rows, from 0
    delimiter: str = ","
    decimal: str = "."

    def __str__(self) -> str:
        return str(self.origin) if isinstance(self.origin, Path) else "the DataFrame"

    def describe(self) -> str:
        header = f"rows from line {self.first_line + 1}" if any(self.names) else "no header"
        separator = _DELIMITERS.get(self.delimiter, repr(self.delimiter))
        return f"{separator} between cells{', decimal commas' * (self.decimal == ',')}, {header}"

    def numbers(self, column: pd.Series) -> np.ndarray:
        """As float64, with NaN for what is no number."""
        if not pd.api.types.is_numeric_dtype(column):
            text = column.astype(str).str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-").str.strip()
            column = pd.to_numeric(text.str.replace(self.decimal, "."), errors="coerce")
        return column.to_numpy(np.float64, na_value=np.nan)

    def blocks(self, text_columns: Sequence[int] = ()) -> Iterator[Block]:
        if isinstance(self.origin, pd.DataFrame):
            yield self.origin, Counter()
            return
        with text_file(self.origin) as file:
            for _ in range(self.first_line):
                file.readline()
            while text := file.read(_BLOCK_CHARACTERS) + file.readline():
                yield self._parse(text, text_columns)

    def _parse(self, text: str, text_columns: Sequence[int]) -> Block:
        width, lines = len(self.names), text.count("\n") + (not text.endswith("\n"))
        try:
            # One spare column takes a trailing separator. A first row of that width makes pandas skip longer ones.
            frame = pd.read_csv(
                io.StringIO(self.delimiter.join("0" * (width + 1)) + "\n" + text),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                decimal=self.decimal,
                header=None,
                dtype=dict.fromkeys(text_columns, str),
                keep_default_na=False,  # "Null" and "None" are labels
                na_values=[""],
                skipinitialspace=self.delimiter != "\t",
                skip_blank_lines=False,
                on_bad_lines="skip",
                low_memory=False,
            ).iloc[1:]
        except pd.errors.ParserError as error:
            raise HardaError(f"{self} has a quotation mark that is never closed. Remove it.") from error
        empty = frame.isna()
        blank, too_long = empty.all(axis=1), ~empty[width]
        left_out = Counter({"blank": int(blank.sum()), "too many cells": int(too_long.sum()) + lines - len(frame)})
        return frame.loc[~(blank | too_long), : width - 1], +left_out


@contextmanager
def text_file(path: Path) -> Iterator[TextIO]:
    if path.stat().st_size > MOST_BYTES:
        raise HardaError(f"{path} is over the limit of {MOST_BYTES >> 30} GiB a file. Split it into several.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise HardaError(f"{path} is not text in UTF-8. Save it as CSV in UTF-8.") from error


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_value(cell: str) -> bool:
    """A number, a date or a time."""
    return bool(cell) and (is_number(cell) or bool(_MOMENT.fullmatch(cell)))


def split_cells(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    """Each line's cells, trimmed, without the empty ones at its end."""
    rows = []
    for line in lines:
        cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True), [])
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        rows.append(cells)
    return rows


def find_delimiter(lines: Sequence[str]) -> str:
    """The separator that makes the most of the text into numbers and times, and of equals, the fewest cells."""

    def merit(delimiter: str) -> tuple[float, int]:
        rows = [row for row in split_cells(lines[-50:], delimiter) if len(row) > 1]
        cells = [cell for row in rows for cell in row if cell]
        return sum(map(is_value, cells)) / max(len(cells), 1), -len(cells)

    return max(_DELIMITERS, key=merit)


def head_lines(path: Path) -> list[str]:
    with text_file(path) as file:
        text = file.read(_HEAD_CHARACTERS)
    lines = text.replace("\0", "").split("\n")
    whole = lines[:-1] if len(text) == _HEAD_CHARACTERS else lines
    return [line[: csv.field_size_limit()] for line in whole[:_HEAD_LINES]]


def open_table(origin: Path | pd.DataFrame, options: ReadOptions) -> Table:
    table = _from_frame(origin) if isinstance(origin, pd.DataFrame) else _from_file(origin, options)
    if options.columns:
        if len(options.columns) != len(table.names):
            raise HardaError(f"{table} has {len(table.names)} columns, but --columns names {len(options.columns)}.")
        table.names[:] = options.columns
    return table


def _from_frame(frame: pd.DataFrame) -> Table:
    if frame.empty:
        raise HardaError("The DataFrame is empty.")
    if frame.index.name is not None or isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        frame = frame.reset_index(names=frame.index.name or "time", allow_duplicates=True)
    names = [name if isinstance(name, str) else "" for name in frame.columns]
    frame = frame.set_axis(range(len(names)), axis=1)
    return Table(frame, names, [""] * len(names), frame.head(_HEAD_LINES), ",".join(names))


def _from_file(path: Path, options: ReadOptions) -> Table:
    lines = head_lines(path)
    delimiter = options.delimiter or find_delimiter(lines)
    rows = split_cells(lines, delimiter)
    counts = [sum(map(is_value, row)) for row in rows]
    if not any(count > max(1, sum(map(bool, row)) / 4) for row, count in zip(rows, counts, strict=True)):
        raise NoTable(f"{path} has no rows of numbers. It must be a table with a time and at least one channel a row.")
    usual = Counter(count for count in counts if count > 1).most_common(1)[0][0]
    first = next(line for line, count in enumerate(counts) if count > max(usual / 2, 1))
    body = [row for row, count in zip(rows[first:], counts[first:], strict=True) if count > 1]
    width = Counter(map(len, body)).most_common(1)[0][0]

    above = [(line, row) for line, row in enumerate(rows[:first]) if sum(map(bool, row)) > max(width / 2, 1)]
    units: list[str] = []
    if len(above) > 1 and np.mean([bool(_UNIT.fullmatch(cell)) for cell in above[-1][1] if cell]) >= 0.5:
        units = above.pop()[1]
    names = above[-1][1] if above else []
    titled = [row for row in rows[:first] if len(row) > 1][-1:]
    if (names and len(names) < width) or (not names and titled and delimiter == "," and len(titled[0]) * 2 >= width):
        raise HardaError(
            f"{path}, line {first + 1}: {width} cells under a header of {len(names or titled[0])}. If commas are both "
            "the separator and the decimal mark, save it again with semicolons or with decimal points."
        )
    width = max(width, len(names))
    names, units = frame_of([names, units], width).to_numpy().tolist()
    head = frame_of([row for row in body if len(row) <= width], width).replace("", None)
    decimal = options.decimal or find_decimal(path, body)
    return Table(path, names, units, head, "\n".join(lines[:first]), first, delimiter, decimal)


def frame_of(rows: Iterable[list[str]], width: int) -> pd.DataFrame:
    return pd.DataFrame([(row + [""] * width)[:width] for row in rows], columns=range(width), dtype=object)


def find_decimal(path: Path, rows: list[list[str]]) -> str:
    cells = [cell for row in rows for cell in row]
    if grouped := next((cell for cell in cells if re.fullmatch(r"-?\d{1,3}([., '\xa0]\d{3})+[.,]\d+", cell)), None):
        raise HardaError(f"{path} has {grouped!r}, with a mark between thousands. Save it without those marks.")
    comma, point = (next((cell for cell in cells if mark in cell and is_number(cell)), None) for mark in ",.")
    if comma and point:
        raise HardaError(f"{path} has both {comma!r} and {point!r}. Say which is the decimal mark with --decimal.")
    return "," if comma else "."
