"""A text table as people save it: its separator, decimal mark and header, and then its rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import TextIO

import numpy as np
import pandas as pd

from harda.data.archive import MOST_BYTES, File
from harda.data.numbers import only_numbers
from harda.data.reading.options import MOST_COLUMNS, ReadOptions
from harda.data.reading.tables.header import find_header, split_cells
from harda.data.reading.tables.table import Block, Table, is_number, is_value, refuse_wide
from harda.data.threads import in_threads
from harda.errors import HardaError

LONGEST_LINE = 2**17 - 1  # the csv module takes no longer cell
_HEAD_LINES, _HEAD_CHARACTERS = 400, 2**19
_FIRST_BLOCK, _BLOCK = 2**20, 2**22  # in characters
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_KEY = r"\"?([A-Za-z_][\w.]*)\"? ?[:=] ?(?=[-+]?\.?\d)"
# What loggers write around their cells, and its replacement. Each is removed only where most lines have it.
_WRAPPINGS = {
    r"\x1b\[[\d;]*m": "",  # a terminal's colours
    r"[,;\t]{2,}$": "",  # a spreadsheet's empty columns
    r"[ \t]*;[ \t]*$": "",
    r"^\{|\}$|\[(?=-?\d)|(?<=\d)\]": "",  # [0.1, 0.2]
    r"\((-?[\d.]+(?:, ?-?[\d.]+){2,})\)": r"\1",  # (0.1, 0.2, 0.3), but not an accountant's (0.1)
    rf"(?<![\w:.-]){_KEY}": "",  # x=0.1, y=0.2
    r" -> ": "{delimiter}",  # after a serial monitor's time stamp
}
_COMMA_IN_PROSE = r"(?<=\d),(?= )"  # which goes too, where the user says that spaces part the cells

Opener = Callable[[], AbstractContextManager[TextIO]]


def text_table(file: File, options: ReadOptions, opener: Opener | None = None) -> Table:
    opener = opener or partial(file.text, options.encoding or file.encoding())
    written = head_lines(opener, file)
    last = [line for line in written if line.strip()][-50:]
    wrappings = [each for each in _WRAPPINGS if sum(bool(re.search(each, line)) for line in last) > len(last) / 2]
    if options.delimiter == " ":
        wrappings.append(_COMMA_IN_PROSE)
    merits = {each: _merit(_unwrapped(last, wrappings, each), each) for each in _DELIMITERS}
    if any(merits[each][0] > 0.5 and -merits[each][1] >= 4 * len(last) for each in ";\t|"):
        del merits[" "]  # a cell may hold a list of numbers
    delimiter = options.delimiter or max(merits, key=merits.__getitem__)
    lines = _unwrapped(written, wrappings, delimiter)
    rows = split_cells(lines, delimiter)
    refuse_wide(file, max(map(len, rows[-50:]), default=0))

    header = find_header(file, lines, rows, delimiter, options.first_row)
    names, first = header.names, header.first_row
    if not any(names) and len(keys := re.findall(_KEY, written[first])) >= len(names) - 1:
        names = ["time", *keys][-len(names) :]
    body = [row for row in rows[first:] if row]
    decimal = options.decimal or _find_decimal(file, body)
    top = "\n".join([*lines[:first], ",".join(names), *map(",".join, body[:2])]).strip("\n,")
    repeats = {line for line, row in zip(lines[:first], rows, strict=False) if row}
    reader = _Rows(file, opener, first, len(names), delimiter, decimal, wrappings, repeats)
    facts = [f"{_DELIMITERS.get(delimiter, repr(delimiter))} between cells"]
    if decimal == ",":
        facts.append("decimal commas")
    facts.append(f"rows from line {first + 1}" if any(names) else "no header")
    return Table(file, names, reader.blocks, header.units, top, decimal, ", ".join(facts))


def head_lines(opener: Opener, file: object) -> list[str]:
    with opener() as text:
        head = text.read(_HEAD_CHARACTERS)
    lines = _plain(head).split("\n")
    if max(map(len, lines[:_HEAD_LINES])) > LONGEST_LINE:
        raise _too_long(file)
    return (lines[:-1] if len(head) == _HEAD_CHARACTERS else lines)[:_HEAD_LINES]


def _too_long(file: object) -> HardaError:
    return HardaError(
        f"{file} has a line of over {LONGEST_LINE:,} characters. A row must be a sample, "
        f"within the limit of {MOST_COLUMNS:,} columns."
    )


def _plain(text: str) -> str:
    return text.replace("\0", "").replace("\ufeff", "")


def _unwrapped(lines: list[str], wrappings: Sequence[str], delimiter: str) -> list[str]:
    for wrapping in wrappings:
        replacement = _WRAPPINGS.get(wrapping, "").format(delimiter=delimiter)
        lines = [re.sub(wrapping, replacement, line, flags=re.MULTILINE) for line in lines]
    return lines


def _merit(lines: Sequence[str], delimiter: str) -> tuple[float, int]:
    """A separator should make the text into numbers and times, leave no other in a cell, and cut no more than that."""
    cells = [cell for row in split_cells(lines, delimiter) if len(row) > 1 for cell in row if cell]
    if not cells:
        return -1.0, 0
    values = sum(is_value(cell) and not cell.endswith(",") for cell in cells)
    uncut = sum(not is_value(cell) and bool(re.search(r"[;\t|]|\d,|,\d", cell)) for cell in cells)
    return (values - uncut / 2) / len(cells), -len(cells)


def _find_decimal(file: File, rows: list[list[str]]) -> str | None:
    cells = [cell for row in rows for cell in row]
    if grouped := next((cell for cell in cells if re.fullmatch(r"-?\d{1,3}([.,]\d{3})+[.,]\d+", cell)), None):
        raise HardaError(f"{file} has {grouped!r}, with a mark between thousands. Save it without those marks.")
    comma, point = (next((cell for cell in cells if mark in cell and is_number(cell)), None) for mark in ",.")
    if comma and point:
        raise HardaError(
            f"{file} has both {comma!r} and {point!r}. Remove any marks between thousands, "
            "or say which is the decimal mark with --decimal."
        )
    return "," if comma else "." if point else None


@dataclass(frozen=True)
class _Rows:
    file: File
    opener: Opener
    first_line: int  # from 0
    width: int
    delimiter: str
    decimal: str | None
    wrappings: Sequence[str]
    repeats: set[str]  # the lines above the rows, which come again where files were joined

    def blocks(self, text_columns: Sequence[int]) -> Iterator[Block]:
        line, was_blank = self.first_line, False
        parse = partial(self._parse, text_columns=text_columns)
        with closing(self._texts()) as texts:
            # Often only the first is wanted, so the threads begin after it.
            for frame, lines, too_long in chain(map(parse, islice(texts, 1)), in_threads(parse, texts)):
                frame.index += line
                line += lines

                blank = frame.isna().to_numpy().all(axis=1)
                spills = frame.pop(self.width).notna().to_numpy() if self.width in frame else np.zeros_like(blank)
                left_out = Counter({"blank": int(blank.sum()), "too many cells": int(spills.sum()) + too_long})
                after_blank = np.r_[was_blank, blank]
                was_blank, kept = after_blank[-1], ~(blank | spills)
                yield Block(frame if kept.all() else frame[kept], +left_out, after_blank[:-1][kept])

    def _texts(self) -> Generator[str, None, None]:
        """The rows, in blocks of whole lines."""
        with self.opener() as content:
            for _ in range(self.first_line):
                content.readline()
            characters = 0
            while text := content.read(_BLOCK if characters else _FIRST_BLOCK):
                rest = content.readline(LONGEST_LINE)
                if len(rest) == LONGEST_LINE and rest.strip("\0"):
                    raise _too_long(self.file)
                characters += len(text)
                if characters > MOST_BYTES:
                    raise HardaError(f"{self.file} unpacks to over the limit of {MOST_BYTES >> 30} GiB a file.")
                yield text + rest

    def _parse(self, text: str, text_columns: Sequence[int]) -> tuple[pd.DataFrame, int, int]:
        """The rows, indexed by line from 1; how many lines the text has; and how many had too many cells."""
        text = _unwrapped([_plain(text)], self.wrappings, self.delimiter)[0]
        is_plain = not text_columns and self.delimiter != " "
        if is_plain and (numbers := only_numbers(text.encode(), self.width, self.delimiter, self.decimal or ".")):
            frame = pd.DataFrame(dict(enumerate(numbers)), copy=False)
            frame.index += 1
            return frame, len(frame), 0
        lines = text.count("\n") + (not text.endswith("\n"))
        frame, too_long = self._parse_any(text, lines, text_columns)
        return frame, lines, too_long

    def _parse_any(self, text: str, lines: int, text_columns: Sequence[int]) -> tuple[pd.DataFrame, int]:
        """The rows, with one spare column that takes a trailing separator; and how many were longer still."""
        for repeat in self.repeats:
            if repeat in text:
                text = re.sub(rf"(?m)^{re.escape(repeat)}$", "", text)
        if "#" in text:
            text = re.sub(r"(?m)^# .*", "", text)
        try:
            # A first row of the full width makes pandas skip longer ones.
            frame = pd.read_csv(
                io.BytesIO(f"{self.delimiter.join('0' * (self.width + 1))}\n{text}".encode()),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                decimal=self.decimal or ".",
                header=None,
                dtype=dict.fromkeys(text_columns, str),
                keep_default_na=False,  # "Null" and "None" are labels
                na_values=["", "NaN", "nan"],
                skipinitialspace=self.delimiter != "\t",
                skip_blank_lines=False,
                on_bad_lines="skip",
                low_memory=False,
            ).iloc[1:]
            if len(frame) < lines and '"' in text:  # a quoted cell may hold several lines
                lines = sum(1 for _ in csv.reader(io.StringIO(text), delimiter=self.delimiter, skipinitialspace=True))
        except (pd.errors.ParserError, csv.Error) as error:
            raise HardaError(f"{self.file} has a quotation mark that is never closed. Remove it.") from error
        return frame, max(lines - len(frame), 0)
