"""Step 1: bytes to a table. A file's suffix chooses the library that reads it."""

from harda.data.reading.options import ReadOptions
from harda.data.reading.tables.files import File
from harda.data.reading.tables.frames import frame_table, parquet_table, workbook_tables
from harda.data.reading.tables.table import NoTable, Table
from harda.data.reading.tables.text import text_table
from harda.data.reading.tables.wearables import wearable_table

__all__ = ["SUFFIXES", "File", "NoTable", "Table", "frame_table", "open_tables"]

_WORKBOOKS = (".xlsx", ".xls", ".ods")
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".dat", ".log"), text_table),
    **dict.fromkeys((".cwa", ".bin", ".gt3x"), wearable_table),
    ".parquet": parquet_table,
}
SUFFIXES = (*_FORMATS, *_WORKBOOKS)


def open_tables(file: File, options: ReadOptions) -> list[Table]:
    """Only a workbook may hold several. A file with an unknown suffix is taken for text."""
    if file.suffix in _WORKBOOKS:
        return workbook_tables(file, options)
    return [_FORMATS.get(file.suffix, text_table)(file, options)]
