"""The tables of bare numbers that published data sets come as."""

import re
from contextlib import suppress

import numpy as np

from harda.data.archive import Member
from harda.data.numbers import only_numbers
from harda.errors import HardaError


def read_numbers(member: Member, content: bytes, columns: int, delimiter: str | None = None) -> np.ndarray:
    """A table of numbers with no header, (rows, columns) in float64. A fault names its line."""
    clean = only_numbers(content, columns, delimiter or " ", as_floats=True)
    if clean and not any(np.isinf(each).any() for each in clean):
        return np.array(clean, float).T
    text = content.decode("utf-8-sig", errors="replace")
    if delimiter and (other := re.search(r"\d\"?([;\t])", text[:4096])):  # as a spreadsheet saves it again
        text = text.replace(",", ".").replace(other[1], delimiter)
    trimmed = (line.rstrip(" ,\t") for line in text.replace('"', "").splitlines())
    lines = {number: line for number, line in enumerate(trimmed, 1) if line}
    if not lines:
        raise HardaError(f"{member} is empty. Restore it from the original data set.")
    with suppress(ValueError):
        table = np.loadtxt(lines.values(), delimiter=delimiter, ndmin=2, comments=None)
        if table.shape[1] == columns and not np.isinf(table).any():
            return table
    faults = (f"line {n}: {fault}" for n, line in lines.items() if (fault := _fault(line, columns, delimiter)))
    raise HardaError(f"{member}, {next(faults, 'a value is no number')}. Restore the file from the original data set.")


def _fault(line: str, columns: int, delimiter: str | None) -> str | None:
    if (found := len(line.split(delimiter))) != columns:
        return f"{found} columns where {columns} are expected"
    try:
        infinite = np.isinf(np.loadtxt([line], delimiter=delimiter, comments=None)).any()
    except ValueError as error:
        return str(error).replace("row 0, ", "").rstrip(".")
    return "a value is infinite" if infinite else None
