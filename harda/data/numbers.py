"""Text that holds nothing but numbers, parsed by Arrow, which is several times as fast as a forgiving parser."""

import numpy as np
import pyarrow as pa
from pyarrow import csv


def only_numbers(
    content: bytes, columns: int, delimiter: str, decimal: str = ".", as_floats: bool = False
) -> list[np.ndarray] | None:
    """The columns as int64 or float64, if each line has a number or NaN in each of them; otherwise None.

    `as_floats` saves the time of finding each column's type, but rounds whole numbers of over 15 digits.
    """
    names = list(map(str, range(columns)))
    types = dict.fromkeys(names if as_floats else (), pa.float64())
    if len(delimiter.encode()) > 1 or b"x" in content or b"X" in content:  # Arrow would take 0x10 for 16
        return None
    try:
        table = csv.read_csv(
            pa.BufferReader(content),
            csv.ReadOptions(column_names=names, use_threads=False),
            csv.ParseOptions(delimiter=delimiter, quote_char=False, ignore_empty_lines=False),
            csv.ConvertOptions(column_types=types, null_values=[], decimal_point=decimal),
            pa.system_memory_pool(),  # Arrow's own pool would keep the memory for itself
        )
    except pa.ArrowInvalid:
        return None
    is_numbers = set(table.schema.types) <= {pa.int64(), pa.float64()}
    return [column.to_numpy() for column in table.columns] if is_numbers else None
