"""A table, whatever file it came from: its header, and its rows a block at a time."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Self

import numpy as np
import pandas as pd

from harda.data.archive import File
from harda.data.reading.options import MOST_COLUMNS
from harda.errors import HardaError

_DIGITS = r"(?:(?:\d+|\d{1,3}(?:[ '\xa0\u202f]\d{3})+)(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_NUMBER = re.compile(rf"[-+\N{{MINUS SIGN}}]?{_DIGITS}|\({_DIGITS}\)|{_DIGITS}-", re.IGNORECASE)
_DATE = r"(\d{1,4}([-/.]\w{1,9}[-/.]|\.? [A-Za-z]{3,9}\.? )\d{1,4}|([A-Za-z]{3,9},? ){1,2}\d\d?,? \d{4}),?[ T_]*"
_TIME = r"\d+:\d\d?(:\d\d?)?([.,:]\d+)?(\s?[AP]M)? ?[A-Z]{0,4} ?([+-]\d\d?:?\d*( ?\[[\w/+-]+\])?)?"
_MOMENT = re.compile(rf"({_DATE})?({_TIME})?", re.IGNORECASE)


class NoTable(HardaError):
    """The file has no rows of numbers."""


@dataclass(frozen=True)
class Block:
    rows: pd.DataFrame  # with columns numbered from 0; of a text file, indexed by line from 1
    left_out: Counter[str] = field(default_factory=Counter)  # lines that are no rows, by reason
    after_blank: np.ndarray | None = None  # (rows,): which follow a blank line or a repeated header


@dataclass(frozen=True, eq=False)
class Table:
    file: File | None  # None for a DataFrame
    names: list[str]  # "" where there is no header
    blocks: Callable[[Sequence[int]], Iterator[Block]]  # given the columns to keep as text. The first block is small
    units: list[str] = field(default_factory=list)  # from a row of their own
    top: str = ""  # the lines above the rows, and the first two rows
    decimal: str | None = "."  # None where the first rows have only whole numbers
    description: str = ""
    sheet: str = ""  # where a workbook has several
    zone: str | None = None  # that a binary file states. Its times are then Unix time

    def __post_init__(self) -> None:
        refuse_wide(self, len(self.names))

    def __str__(self) -> str:
        return f"{self.file} (sheet {self.sheet})" if self.sheet else str(self.file or "the DataFrame")

    @property
    def stem(self) -> str:
        """The name that its maker gave it."""
        return f"{self.file.stem} {self.sheet}".strip() if self.file else ""

    @property
    def place(self) -> Path:
        """Its file's path, with its sheet after that."""
        return (self.file.path if self.file else Path("DataFrame")) / self.sheet

    def head(self) -> pd.DataFrame:
        return next(self.blocks(())).rows

    def title(self, column: int) -> str:
        return repr(self.names[column]) if self.names[column] else f"column {column + 1}"

    def numbers(self, cells: pd.Series) -> np.ndarray:
        """As float64, with NaN for what is no number."""
        if cells.dtype.kind in "mM":
            return np.full(len(cells), np.nan)
        if not pd.api.types.is_numeric_dtype(cells):
            text = cells.astype(str).str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-").str.strip()
            if text.str.contains(r"\d[-)]$|^\d{1,3}[ ']\d\d\d").any():  # as in (0.1), 0.1- and 1 500
                text = text.str.replace(r"^\((.*)\)$", r"-\1", regex=True).str.replace(r"^(.*)-$", r"-\1", regex=True)
                text = text.str.replace("[ ']", "", regex=True)
            cells = pd.to_numeric(text.str.replace(self.decimal or ",", "."), errors="coerce")
        return cells.to_numpy(np.float64, na_value=np.nan)

    def without_first(self, count: int) -> Self:
        """For a table whose first rows look like samples, but are its header."""

        def blocks(text_columns: Sequence[int]) -> Iterator[Block]:
            whole = self.blocks(text_columns)
            first = next(whole)
            yield Block(first.rows.iloc[count:], first.left_out)
            yield from whole

        return replace(self, blocks=blocks)


def refuse_wide(table: object, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise HardaError(
            f"{table} has {columns:,} columns, over the limit of {MOST_COLUMNS:,}. A row must be a sample."
        )


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_value(cell: str) -> bool:
    """A number, a date or a time."""
    return bool(cell) and (is_number(cell) or bool(_MOMENT.fullmatch(cell)))


def library(module: str, extra: str, file: File) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise HardaError(f"{file} needs {module}. Install it in harda's folder: pip install '.[{extra}]'") from error
