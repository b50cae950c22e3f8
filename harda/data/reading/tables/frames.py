"""Tables whose cells have types: a DataFrame, a Parquet file and an Excel workbook."""

import csv
import datetime
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TextIO

import pandas as pd
import python_calamine

from harda.data.archive import MOST_BYTES, File
from harda.data.reading.options import ReadOptions
from harda.data.reading.tables.table import Block, NoTable, Table, library, refuse_wide
from harda.data.reading.tables.text import text_table
from harda.errors import HardaError

_CELLS_A_BLOCK = 2**18
_MOST_WORKBOOK_BYTES = 2**28  # unpacked; it is held in memory


def frame_table(frame: pd.DataFrame) -> Table:
    if frame.empty:
        raise HardaError("The DataFrame is empty.")
    frame = _with_index(frame)
    names, rows = _names(frame), frame.set_axis(range(frame.shape[1]), axis=1)

    def blocks(_: Sequence[int]) -> Iterator[Block]:
        first = max(_CELLS_A_BLOCK // len(names), 400)
        yield Block(rows.iloc[:first])
        if len(rows) > first:
            yield Block(rows.iloc[first:])

    return Table(None, names, blocks, top=",".join(names))


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index that has a name or holds times is a column like the others."""
    if any(name is not None for name in frame.index.names):
        return frame.reset_index(allow_duplicates=True)
    if isinstance(frame.index, pd.DatetimeIndex | pd.TimedeltaIndex):
        return frame.reset_index(names="time", allow_duplicates=True)
    return frame


def _names(frame: pd.DataFrame) -> list[str]:
    levels = (name if isinstance(name, tuple) else (name,) for name in frame.columns)
    return [" ".join(part for part in parts if isinstance(part, str)).strip() for parts in levels]


def parquet_table(file: File, options: ReadOptions) -> Table:
    arrow, parquet = library("pyarrow", "parquet", file), library("pyarrow.parquet", "parquet", file)

    def frames(cells: int) -> Iterator[pd.DataFrame]:
        try:
            with file.open() as content, parquet.ParquetFile(content) as stored:
                facts = stored.metadata
                refuse_wide(file, facts.num_columns)
                if 4 * facts.num_rows * facts.num_columns > MOST_BYTES:
                    raise HardaError(f"{file} unpacks to over the limit of {MOST_BYTES >> 30} GiB a file. Split it.")
                for batch in stored.iter_batches(max(cells // max(facts.num_columns, 1), 400), use_threads=False):
                    yield _with_index(batch.to_pandas())
        except (arrow.ArrowException, OSError) as error:
            raise HardaError(f"{file} is damaged, or no Parquet file ({str(error).splitlines()[0]}).") from error

    def blocks(_: Sequence[int]) -> Iterator[Block]:
        return (Block(frame.set_axis(range(frame.shape[1]), axis=1)) for frame in frames(_CELLS_A_BLOCK))

    if (head := next(frames(0), None)) is None:
        raise NoTable(f"{file} has no rows of numbers.")
    return Table(file, _names(head), blocks, top=",".join(_names(head)), description="Parquet")


def workbook_tables(file: File, options: ReadOptions) -> list[Table]:
    """A table for each sheet that has one. A sheet goes through text, as it may have titles like any CSV file."""
    tables, as_text = [], options.model_copy(update={"delimiter": "\t"})
    for name, packed in _sheets(file).items():
        with suppress(NoTable):
            table = text_table(file, as_text, partial(_unpacked, packed))
            tables.append(replace(table, sheet=name, description=f"the sheet {name!r}"))
    if not tables:
        raise NoTable(f"{file} has no rows of numbers on any sheet.")
    return tables if len(tables) > 1 else [replace(tables[0], sheet="")]


def _sheets(file: File) -> dict[str, bytes]:
    """Each sheet as lines with tabs between their cells; compressed, since a folder may hold many workbooks."""
    content, sheets = file.read(_MOST_WORKBOOK_BYTES, "a workbook"), {}
    try:
        members = zipfile.ZipFile(io.BytesIO(content)).infolist() if content.startswith(b"PK") else []
        if sum(member.file_size for member in members) > _MOST_WORKBOOK_BYTES:
            raise HardaError(f"{file} unpacks to over the limit of {_MOST_WORKBOOK_BYTES >> 20} MiB. Save it as CSV.")
        workbook = python_calamine.load_workbook(io.BytesIO(content))
        for name in workbook.sheet_names:
            sheet, text = workbook.get_sheet_by_name(name, load_merged_cells=False), io.StringIO()
            refuse_wide(file, sheet.width)
            if sheet.height:
                csv.writer(text, delimiter="\t", lineterminator="\n").writerows(map(_cells, sheet.iter_rows()))
            sheets[name] = zlib.compress(text.getvalue().encode(), 1)
    except (python_calamine.CalamineError, zipfile.BadZipFile) as error:
        raise HardaError(f"{file} is damaged, or no workbook ({error}).") from error
    return sheets


def _unpacked(packed: bytes) -> TextIO:
    return io.TextIOWrapper(io.BytesIO(zlib.decompress(packed)), "utf-8")


def _cells(row: Sequence[object]) -> Iterator[object]:
    for cell in row:
        if isinstance(cell, float) and cell.is_integer():
            yield int(cell)
        else:
            yield cell.total_seconds() if isinstance(cell, datetime.timedelta) else cell
