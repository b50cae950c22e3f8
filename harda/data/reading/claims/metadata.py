"""What is written about a table outside its rows: in its name, above its header, and in a metadata file beside it."""

import re
from contextlib import suppress

import numpy as np

from harda.data.reading.options import ReadOptions
from harda.data.reading.tables import File, Table, open_tables
from harda.data.reading.tables.header import split_cells
from harda.data.zones import zone_name
from harda.errors import HardaError

_METADATA_FILES = [
    f"{stem}.{suffix}" for stem in ("Metadata", "metadata", "meta", "info") for suffix in ("csv", "txt", "json", "yaml")
]
_MOST_CHARACTERS = 2**16
_NUMBER = r"(\d+(?:[.,]\d+)?)"
_RATE = (
    r"(?:\b(?:sampl\w*?|update|output|data|measurement)[ _-]?(?:rate|freq\w*?)|"
    r"\b(?:sampled at|odr|fs)|^\W*(?:rate|frequency))"
)
_NAMED_RATE = re.compile(
    rf"{_RATE}(?:[ _(\[]*hz)?[\W_]{{0,8}}{_NUMBER}(?![\d.]| ?(?:ms|khz))", re.IGNORECASE | re.MULTILINE
)
_ANY_RATE = re.compile(rf"(?<![\d.]){_NUMBER} ?hz", re.IGNORECASE)


def facts_of(table: Table) -> str:
    """As lines of text, in the form that profiles.toml describes."""
    beside = (table.file.beside(name) for name in _METADATA_FILES) if table.file else ()
    metadata = next(filter(None, beside), None)
    return "\n".join([f"file={table.stem}", *(_metadata_lines(metadata) if metadata else []), table.top])


def _metadata_lines(file: File) -> list[str]:
    try:
        with file.text() as text:
            lines = [line for line in text.read(_MOST_CHARACTERS).lstrip("\ufeff").splitlines() if line.strip(" ,;\t")]
    except HardaError:
        return []
    if len(lines) == 2:  # a header, and one row
        keys, values = split_cells(lines, max(",;\t", key=lines[0].count))
        if len(keys) > 2:
            return [f"{key}={value}" for key, value in zip(keys, values, strict=False)]
    return lines


def stated_rates(table: Table, facts: str) -> list[float]:
    """The rates in Hz that may be the table's. One that is called the sampling rate goes before a filter's `20 Hz`."""
    top = "\n".join(line for line in table.top.splitlines() if not re.match(r"\W*\w*[ _-]?(filter|cut)", line, re.I))
    for pattern, text in ((_NAMED_RATE, table.top), (_ANY_RATE, top), (_ANY_RATE, table.stem), (_NAMED_RATE, facts)):
        if rates := {float(rate.replace(",", ".")) for rate in pattern.findall(text)} - {0}:
            return sorted(rates)
    return []


def stated_scales(table: Table) -> list[float]:
    """The numbers above the header, if it speaks of a scale there."""
    above = "\n".join(table.top.splitlines()[:-3])
    speaks = re.search(r"\b(counts|lsb|sens(itivity)?|scale)\b", above, re.IGNORECASE)
    return [float(number) for number in re.findall(r"[1-9]\d*(?:\.\d+)?", above)] if speaks else []


def stated_zone(facts: str) -> str | None:
    """From a line such as `Time Zone,GMT +01` or `recording timezone=Europe/Oslo`."""
    stated = re.search(r'^\W*(?:recording )?time[ _]?zone[=:,;\t "]+([\w/:+ -]+)', facts, re.IGNORECASE | re.MULTILINE)
    return zone_name(stated[1]) if stated else None


def pauses(table: Table) -> np.ndarray:
    """The times at which a recording went on after a pause that its clock does not show, as phyphox lists them."""
    with suppress(HardaError):
        if table.file and (file := table.file.beside("meta/time.csv")):
            events = open_tables(file, ReadOptions())[0]
            if events.names[:2] == ["event", "experiment time"]:
                rows = events.head()
                return events.numbers(rows[1])[rows[0] == "START"][1:]
    return np.empty(0)
