"""The files that research wearables write: Axivity's .cwa and GENEActiv's .bin, through actfast."""

import re
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

import actfast
import numpy as np
import pandas as pd

from harda.data.archive import File
from harda.data.reading.options import ReadOptions
from harda.data.reading.tables.table import Block, NoTable, Table
from harda.data.zones import local_offset, zone_name
from harda.errors import HardaError

_SENSORS = {"acceleration": "acc_{} (g)", "gyroscope": "gyro_{} (deg/s)"}
_FIRST_PIECE, _PIECE = 2**16, 2**22  # in bytes, and multiples of a .cwa's sector
_CWA_HEADER_BYTES = 1024
_PAGE = b"Recorded Data"  # begins each page of a .bin
_ROWS_A_BLOCK = 2**20
_LONGEST_PAGE = 500  # in samples


Pieces = Callable[[IO[bytes]], Iterator[bytes]]  # each is a whole file of its kind: the header, and some of the pages


def axivity_table(file: File, options: ReadOptions) -> Table:
    return _table(file, options, ".cwa", _sectors, zone=None)


def geneactiv_table(file: File, options: ReadOptions) -> Table:
    stated = re.search(rb"^Time Zone:([ -~]*)", file.head(_FIRST_PIECE), re.MULTILINE)
    return _table(file, options, ".bin", _pages, zone_name(stated[1].decode()) if stated else None)


def _table(file: File, options: ReadOptions, suffix: str, pieces: Pieces, zone: str | None) -> Table:
    first = next(_decoded(file, pieces, Counter()), None)
    if first is None:
        raise NoTable(f"{file} holds no samples.")
    sensors = [sensor for sensor in _SENSORS if sensor in first]
    names = ["time (s)", *(_SENSORS[sensor].format(axis) for sensor in sensors for axis in "xyz")]
    # The clock was set to local time once, and does not change with the zone's.
    offset = local_offset(zone or options.zone, first["datetime"][0] / 1e9)

    def blocks(_: Sequence[int]) -> Iterator[Block]:
        damage = Counter[str]()
        held = np.empty(0, np.int64), np.empty((0, len(names) - 1), np.float32)
        for piece in _decoded(file, pieces, damage):
            stamps = np.concatenate([held[0], piece["datetime"]])
            values = np.vstack([held[1], np.hstack([piece[sensor] for sensor in sensors])])
            seconds, settled = _evened(stamps)
            yield _block(seconds[:settled] - offset, values[:settled], Counter())
            held = stamps[settled:], values[settled:]
        yield _block(held[0] / 1e9 - offset, held[1], damage)

    return Table(file, names, blocks, description=f"a {suffix} file, with no recalibration", zone=zone)


def _block(seconds: np.ndarray, values: np.ndarray, left_out: Counter[str]) -> Block:
    return Block(pd.DataFrame(dict(enumerate([seconds, *values.T]))), left_out)


def _evened(stamps: np.ndarray) -> tuple[np.ndarray, int]:
    """From ns to s, with each page's samples spread evenly up to the next page; and the first row of the last page.

    A device stamps only its pages. actfast counts on from there at the rate that was set, but devices run 1% or 2% off
    it, which would leave a jump or an overlap at every page.
    """
    if len(stamps) < 3:
        return stamps / 1e9, len(stamps)
    steps = np.diff(stamps)
    usual = np.median(steps)
    pages = np.flatnonzero(np.abs(steps - usual) > 1000) + 1
    gaps = pages[np.abs(steps[pages - 1] - usual) > max(1e8, 5 * usual)]
    known = np.unique(np.r_[0, pages, gaps - 1, len(stamps) - 1])
    seconds = stamps[0] / 1e9 + np.interp(np.arange(len(stamps)), known, (stamps[known] - stamps[0]) / 1e9)
    is_open = len(pages) and len(stamps) - pages[-1] < _LONGEST_PAGE
    return seconds, pages[-1] if is_open else len(stamps)


def _decoded(file: File, pieces: Pieces, damage: Counter[str]) -> Iterator[dict[str, np.ndarray]]:
    """actfast holds all that it reads twice, so it is given a long file piece by piece."""
    with file.open() as content, tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder, "piece")
        for piece in pieces(content):
            scratch.write_bytes(piece)
            try:
                result = actfast.read(scratch, lenient=True)
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # a panic in Rust is no Exception
                cause = str(error).replace(str(scratch), file.path.name).splitlines()[0]
                raise HardaError(f"{file} is damaged, or from no device that harda knows ({cause}).") from error
            damage["a damaged page of samples"] += len(result["warnings"])
            for series in result["timeseries"].values():
                if "acceleration" in series:
                    arrays = {name: np.asarray(array) for name, array in series.items()}
                    for first in range(0, len(series["datetime"]), _ROWS_A_BLOCK):
                        yield {name: array[first : first + _ROWS_A_BLOCK] for name, array in arrays.items()}


def _sectors(content: IO[bytes]) -> Iterator[bytes]:
    header, size = content.read(_CWA_HEADER_BYTES), _FIRST_PIECE
    while sectors := content.read(size):
        yield header + sectors
        size = _PIECE


def _pages(content: IO[bytes]) -> Iterator[bytes]:
    header, page, rest = content.read(_FIRST_PIECE).partition(_PAGE)
    pages = page + rest
    while more := content.read(_PIECE):
        whole, page, rest = pages.rpartition(_PAGE)
        yield header + whole
        pages = page + rest + more
    yield header + pages
