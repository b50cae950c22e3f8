"""Step 1: bytes to a table. A file's first bytes choose the decoder that reads it."""

from harda.data.archive import File
from harda.data.reading.options import ReadOptions
from harda.data.reading.tables.actigraph import gt3x_table
from harda.data.reading.tables.edge_impulse import edge_impulse_table
from harda.data.reading.tables.frames import frame_table, parquet_table, workbook_tables
from harda.data.reading.tables.kinds import Kind, Unread, kind_of
from harda.data.reading.tables.table import NoTable, Table
from harda.data.reading.tables.text import text_table
from harda.data.reading.tables.wearables import axivity_table, geneactiv_table
from harda.errors import HardaError

__all__ = ["SUFFIXES", "File", "Kind", "NoTable", "Table", "Unread", "frame_table", "kind_of", "open_tables"]

_DECODERS = {
    Kind.AXIVITY: axivity_table,
    Kind.GENEACTIV: geneactiv_table,
    Kind.ACTIGRAPH: gt3x_table,
    Kind.EDGE_IMPULSE: edge_impulse_table,
    Kind.PARQUET: parquet_table,
}
_NEVER_TEXT = (".cwa", ".gt3x", ".parquet", ".xlsx", ".ods")
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".log", ".bin", ".xls", *_NEVER_TEXT)  # that recordings usually have


def open_tables(file: File, options: ReadOptions) -> list[Table]:
    """Only a workbook may hold several. A file of no known kind is taken for text."""
    kind = kind_of(file)
    if isinstance(kind, Unread):
        raise HardaError(f"{file} is {kind}.")
    if kind is Kind.WORKBOOK:
        return workbook_tables(file, options)
    if kind:
        return [_DECODERS[kind](file, options)]
    if file.suffix in _NEVER_TEXT:
        raise HardaError(f"{file} is damaged, or no {file.suffix} file. Copy it again, or give it its true suffix.")
    if file.suffix == ".bin":
        raise NoTable(f"{file} is no GENEActiv file, which is the one kind of .bin that harda reads.")
    return [text_table(file, options)]
