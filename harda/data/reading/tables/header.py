"""Where the rows of a text table begin, and what the lines above them call its columns."""

import csv
import operator
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd

from harda.data.reading.tables.table import NoTable, is_number, is_value
from harda.errors import HardaError

_UNIT = re.compile(
    r"[(\[]?(-|[mnuµμ]?s|sec\w*|m?g|m ?/.*|m ?s.?-?[2²]|(deg\w*|rad\w*|°)(/s.*)?|"
    r"dps|[uµμ]t|gauss|n/?a|m?v|no.?units?)[)\]]?",
    re.IGNORECASE,
)
_COMMENT = re.compile(r"^\s*(#|%|//|;)+\s*((data format|columns|fields|format|headers?)[:,]\s*)?", re.IGNORECASE)
_MOST_ROWS_ABOVE = 20  # that look like samples, among the facts above a header


@dataclass(frozen=True)
class Header:
    first_row: int  # its line, from 0
    names: list[str]  # one a column; "" where there is none
    units: list[str]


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


def find_header(file: object, lines: list[str], rows: list[list[str]], delimiter: str, first_row: int | None) -> Header:
    """`first_row` is the line of the first sample, from 1, where the user names it."""
    samples = [line for line in _sample_lines(rows) if line + 1 >= (first_row or 0)]
    if not samples:
        raise NoTable(f"{file} has no rows of numbers. It must be a table with a time and at least one channel a row.")
    width = _commonest(len(rows[line]) for line in samples[-50:])

    # Facts above the header may look like samples too. The rows begin under the first header that is wide enough.
    for previous, first in zip([-1, *samples], samples[:_MOST_ROWS_ABOVE], strict=False):
        if first - previous > 2 and _is_spoilt_row(*rows[first - 2 : first + 1]):
            first -= 1
        above = [_heading(lines[line], rows[line], delimiter, width) for line in range(previous + 1, first)]
        names, units = _names_and_units([row for row in above if row], width)
        if len(names) == width - 1 and _counts_rows([rows[line][0] for line in samples[-5:]]):
            names = ["", *names]  # R gives its row numbers no heading
        elif len(names) == width - 1 > 1 and re.match(r"[^\W\d]", rows[samples[-1]][-1]):
            names = [*names, ""]  # labels that were added later
        if len(names) >= width:
            names = _with_notes(names, rows[first:]) or names
            return Header(first, names, _padded(units, len(names)))

    first = next(line for line in samples if len(rows[line]) >= width)
    titled = next((row for row in reversed(rows[:first]) if len(row) > 1), [])
    if len(titled) > 2 and not any(map(is_value, titled)) and (names := _with_notes(titled, rows[first:])):
        return Header(rows.index(titled) + 1, names, [""] * len(names))
    if not first_row and 2 * len(titled) >= width and not any(map(is_value, titled)):
        raise HardaError(
            f"{file}, line {first + 1}: {width} cells under a header of {len(titled)}. If commas are both "
            "the separator and the decimal mark, save it again with semicolons or with decimal points. "
            f"If that line is no header, pass --first-row {first + 1}."
        )
    numbered = [cell for cell in rows[first] if cell]
    if numbered == list(map(str, range(len(numbered)))) and len(numbered) > 2 and len(samples) > 1:
        first += 1  # pandas numbers the columns that have no names
    return Header(first, [""] * width, [""] * width)


def _with_notes(names: list[str], rows: list[list[str]]) -> list[str]:
    """The names of all columns, if a spreadsheet's user has worked beside the table, past an empty column."""
    wider = [row for row in rows if len(row) > len(names)]
    return _padded(names, max(map(len, wider))) if wider and not any(row[len(names)] for row in wider) else []


def _sample_lines(rows: list[list[str]]) -> list[int]:
    """The lines that hold about as many numbers and times as the last ones do."""
    counts = [sum(map(is_value, row)) if len(row) > 1 else 0 for row in rows]
    filled = [count for count in counts if count]
    if not filled:
        return []
    usual = _commonest(filled[-50:])
    return [
        line
        for line, (row, count) in enumerate(zip(rows, counts, strict=True))
        # A row in which most sensors have no reading is a sample too.
        if count > usual / 2 or (count > 1 and count == sum(cell.lower() not in ("", "nan") for cell in row))
    ]


def _is_spoilt_row(above: list[str], row: list[str], sample: list[str]) -> bool:
    """Under `start,end,label`, the line `,4,walk` has too few numbers for a sample, and yet it is no header."""
    if not len(above) == len(row) == len(sample) > 2 or any(map(is_value, above)) or not all(above):
        return False
    has_values, wants_values = ([is_value(cell) for cell in each] for each in (row, sample))
    return any(has_values) and not all(wants_values) and sum(map(operator.ne, has_values, wants_values)) == 1


def _commonest(values: Iterable[int]) -> int:
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value))


def _heading(line: str, row: list[str], delimiter: str, width: int) -> list[str]:
    """A line's cells as names. It may be a comment, and may have another separator than the rows."""
    bare = line if line.startswith(delimiter) and delimiter != " " else _COMMENT.sub("", line)
    if len(row) < width or bare != line:
        for text in (bare, bare.strip('" ')):
            splits = (split_cells([text], each)[0] for each in (delimiter, ",", ";", "\t"))
            row = next((cells for cells in splits if len(cells) == width), row)
    if delimiter == " " and len(row) > width:  # Time (s) X (g)
        row = re.findall(r"[^\s(\[]+(?: ?[(\[].*?[)\]])?", bare)
    if row and is_value(row[0]) and not is_number(row[0]):  # a serial monitor stamps the header too
        row = ["time", *row[1:]]
    return row


def _names_and_units(above: list[list[str]], width: int) -> tuple[list[str], list[str]]:
    wide = [row for row in above if sum(map(bool, row)) > max(width / 2, 1)]
    units: list[str] = []
    if len(wide) > 1 and 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in wide[-1]) >= sum(map(bool, wide[-1])):
        units = wide.pop()
    while len(wide) > 1 and len(set(wide[-1])) <= 2 < len(wide[-1]) <= len(wide[-2]):  # CAL, CAL, RAW
        wide.pop()
    if not wide:
        return [], []
    names, place = wide[-1], above.index(wide[-1])
    named = [name for name in names if name]
    if place and len(set(named)) < len(named) and 1 < len(above[place - 1]) <= len(names):
        # Each x, y and z stands under the name of its sensor, which a spreadsheet writes only once.
        groups = pd.Series(_padded(above[place - 1], len(names))).replace("", None).ffill().fillna("")
        names = [f"{group} {name}".strip() for group, name in zip(groups, names, strict=True)]
    return names, units


def _counts_rows(cells: list[str]) -> bool:
    return len(cells) > 1 and cells[0].isdecimal() and cells == [str(int(cells[0]) + n) for n in range(len(cells))]


def _padded(cells: list[str], width: int) -> list[str]:
    return (cells + [""] * width)[:width]
