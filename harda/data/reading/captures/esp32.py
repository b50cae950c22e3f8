"""Serial logs of Espressif's esp-csi and of ESP32-CSI-Tool: a row a packet, ending in [imaginary, real, ...].

The orders of subcarriers are those of ESP-IDF's guide, "Wi-Fi Channel State Information", and of esp-csi's own table.

The channels are `subcarrier-26` to `subcarrier+26`. The ESP32, S2, S3 and C3 lack `subcarrier+1`, and the C5 and C6
reach ±58 at 40 MHz and ±122 for 802.11ax. harda tells the order by where the silent subcarriers lie, and otherwise by
the column `secondary_channel`. A C5 or C6 log that fits no known order is refused, as are the C5's 12-bit values. If
the header line was missed, the tools' usual columns are assumed. Only an ESP32 with no secondary channel was tried on a
real capture.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from harda.data.reading.captures.packets import (
    Packets,
    carrying,
    commonest,
    gathered,
    nothing_in,
    seconds_of,
    signed_names,
)
from harda.errors import HardaError

_RADIO = "mac rssi rate sig_mode mcs bandwidth smoothing not_sounding aggregation stbc fec_coding sgi noise_floor "
_RADIO += "ampdu_cnt channel secondary_channel local_timestamp ant sig_len rx_state"
_NEWER_RADIO = "mac rssi rate noise_floor fft_gain agc_gain channel local_timestamp sig_len rx_state"
_NEWER_HEADER = f"type seq {_NEWER_RADIO} len first_word".split()
# A chip prints its header once, often before anyone listens. These are the tools' own, by their number of cells.
_OLDER_HEADERS = f"type role {_RADIO} real_time_set real_timestamp len", f"type id {_RADIO} len first_word"
_HEADERS = {len(names): names for names in (*map(str.split, _OLDER_HEADERS), _NEWER_HEADER)}
_VALUES, _COLOUR = re.compile(r"\[([-\d ,]*)\]"), re.compile("\x1b\\[[\\d;]*m")
_LEGACY_VALUES = 128  # the first training field, which every packet of an older chip has
_WHOLE_BUFFERS = (256, 376, 380, 384, 612)  # ESP32-CSI-Tool states these lengths, and prints only that field
_NO_SIGNAL_PAIRS = 2  # at the start of a buffer
_ROWS_TO_SETTLE = 32
_SILENT = 0.15  # of a carrying subcarrier's amplitude


@dataclass(frozen=True)
class _Layout:
    """A buffer's first field. Its subcarriers are in order of frequency, or from the centre up and then round."""

    size: int
    centred: bool
    near: int  # the subcarriers that carry signal, by their distance from the centre
    far: int
    silent_beyond: int

    @property
    def carriers(self) -> np.ndarray:
        """At 20 MHz, +1 can lie in the pairs that hold no signal. It is always left out, so that all chips agree."""
        carriers = carrying(self.near, self.far)
        return carriers[carriers != 1]

    def places(self, carriers: np.ndarray) -> np.ndarray:
        return (carriers + self.centred * (self.size // 2)) % self.size

    def fits(self, amplitudes: np.ndarray) -> np.ndarray:
        """For each row, whether it is silent exactly where this layout has no subcarrier."""
        sounding = self.places(carrying(self.near, self.silent_beyond))
        silent = np.setdiff1d(np.arange(_NO_SIGNAL_PAIRS if self.size % 2 == 0 else 0, self.size), sounding)
        return amplitudes[:, silent].max(axis=1) < _SILENT * np.median(
            amplitudes[:, self.places(self.carriers)], axis=1
        )


_ROUND, _CENTRED = _Layout(64, False, 1, 26, 28), _Layout(64, True, 1, 26, 28)
_C6_40MHZ, _C6_HE = _Layout(128, True, 2, 58, 58), _Layout(256, True, 2, 122, 122)


def _trimmed(near: int, far: int, kept: int) -> tuple[_Layout, ...]:
    """The C5 leaves out the silent subcarriers at the edges."""
    return tuple(_Layout(2 * far + 1, centred, near, kept, far) for centred in (True, False))


_NEWER = {  # of the C5 and C6, by the number of values: the layouts that it can be, in order of trial
    128: (_CENTRED, _ROUND),
    256: (_CENTRED, _C6_40MHZ),
    512: (_C6_40MHZ, _C6_HE),
    106: _trimmed(1, 26, 26),
    490: _trimmed(2, 122, 122),
    **dict.fromkeys((114, 228), _trimmed(1, 28, 26)),
    **dict.fromkeys((234, 468), _trimmed(2, 58, 58)),
}


@dataclass(frozen=True)
class _Row:
    microseconds: int
    sender: str
    is_newer: bool  # from a C5 or C6, whose header has no secondary channel
    has_secondary: bool
    values: np.ndarray

    @property
    def kind(self) -> tuple[str, int]:
        """An older chip's packets all begin with the same field, and a newer one's differ with their length."""
        return self.sender, len(self.values) if self.is_newer else 0


def decode(name: str, lines: Iterable[str]) -> Packets:
    parser = _Parser()
    rows, dropped = list(parser.rows(lines)), parser.dropped
    parser.refuse_none(name, rows)
    kind = commonest(name, [row.kind for row in rows])
    chosen = [row for row in rows if row.kind == kind]
    dropped["another sender" + (" or format" if kind[1] else "")] = len(rows) - len(chosen)
    layout, times = _layout_of(name, chosen), seconds_of([row.microseconds for row in chosen])
    card = "an ESP32-C5 or C6 log" if kind[1] else "an ESP32 log"
    return gathered(name, card, times, _csi(chosen, layout), signed_names(layout.carriers), dropped)


class LiveLog:
    """A log that is still being printed. Its first rows settle the sender and the layout, as all of a file's do."""

    def __init__(self, name: str) -> None:
        self._name, self._parser = name, _Parser()
        self._waiting: list[_Row] = []
        self._format: tuple[tuple[str, int], _Layout] | None = None
        self._last_stamp, self._wrapped_seconds = 0, 0.0

    def read(self, lines: Iterable[str], ended: bool = False) -> Packets | None:
        """The packets that these lines add, if any."""
        rows, self._waiting = [*self._waiting, *self._parser.rows(lines)], []
        if not self._format:
            if ended or self._parser.dropped.total() > _ROWS_TO_SETTLE:
                self._parser.refuse_none(self._name, rows)
            if len(rows) < _ROWS_TO_SETTLE and not ended:
                self._waiting = rows
                return None
            kind = commonest(self._name, [row.kind for row in rows[:_ROWS_TO_SETTLE]])
            self._format = kind, _layout_of(self._name, [row for row in rows[:_ROWS_TO_SETTLE] if row.kind == kind])
        kind, layout = self._format
        if not (rows := [row for row in rows if row.kind == kind]) or not (csi := _csi(rows, layout)).any():
            return None
        times = self._wrapped_seconds + seconds_of([self._last_stamp, *(row.microseconds for row in rows)])[1:]
        self._last_stamp = rows[-1].microseconds
        self._wrapped_seconds = round(times[-1] - self._last_stamp / 1e6, 6)
        return gathered(self._name, "an ESP32 log", times, csi, signed_names(layout.carriers), Counter())


def _pairs(rows: list[_Row]) -> np.ndarray:
    values = np.array([row.values[: row.kind[1] or _LEGACY_VALUES] for row in rows], np.float32)
    return values[:, 1::2] + 1j * values[:, ::2]


def _layout_of(name: str, rows: list[_Row]) -> _Layout:
    """For rows of one kind."""
    if not (length := rows[0].kind[1]):
        return _CENTRED
    usual = np.median(np.abs(_pairs(rows)), axis=0, keepdims=True)
    if not (layout := next((each for each in _NEWER[length] if each.fits(usual)[0]), None)):
        raise HardaError(
            f"{name} is from an ESP32-C5 or C6, but its {length} values a row are in no layout of subcarriers "
            "that harda knows. Capture HT20 or HT40 packets with 8-bit values."
        )
    return layout


def _csi(rows: list[_Row], layout: _Layout) -> np.ndarray:
    """Complex, (rows, subcarriers), in order of frequency."""
    pairs, carriers = _pairs(rows), layout.carriers
    if rows[0].is_newer:
        return pairs[:, layout.places(carriers)]
    # With a secondary channel the field is centred. Where the silent subcarriers show the order, they decide.
    amplitudes, stated = np.abs(pairs), np.array([row.has_secondary for row in rows])
    is_centred = _CENTRED.fits(amplitudes) | (stated & ~_ROUND.fits(amplitudes))
    return np.where(is_centred[:, None], pairs[:, _CENTRED.places(carriers)], pairs[:, _ROUND.places(carriers)])


class _Parser:
    """Lines to rows, under the last header that was printed."""

    def __init__(self) -> None:
        self._header: list[str] | None = None
        self._delimiter = ","
        self.dropped: Counter[str] = Counter()

    def rows(self, lines: Iterable[str]) -> Iterator[_Row]:
        for line in lines:
            line = _COLOUR.sub("", line.lower())
            if "local_timestamp" in line:
                self._delimiter = max(",;\t", key=line.count)
                self._header = _cells(line, self._delimiter)
            elif (found := _VALUES.search(line)) or "csi_data" in line:
                cells = _cells(_VALUES.sub("", line), self._delimiter)
                names = self._header or _HEADERS.get(len(cells) - 1)
                if len(cells) - 1 == len(_NEWER_HEADER) and self._header and len(self._header) - 1 in _HEADERS:
                    names = _NEWER_HEADER  # esp-csi's script heads every file with the older chips' names
                if row := found and _row(dict(zip(names or (), cells, strict=False)), found[1]):
                    yield row
                else:
                    self.dropped["wrong number of values" if names else "no header"] += 1

    def refuse_none(self, name: str, rows: list[_Row]) -> None:
        if not rows and self.dropped["no header"]:
            raise HardaError(
                f"{name} looks like an ESP32 capture but has no header with local_timestamp. Add its header."
            )
        if not rows:
            raise nothing_in(name, "No row has a time and a whole [list] of values in a layout that harda knows.")


def _cells(line: str, delimiter: str) -> list[str]:
    line = line[: csv.field_size_limit()]
    return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]


def _row(cells: dict[str, str], text: str) -> _Row | None:
    try:
        values = np.array(text.replace(",", " ").split(), np.int16)
        stamp, stated = int(float(cells["local_timestamp"])), int(float(cells.get("len", len(values))))
    except (KeyError, ValueError, OverflowError):
        return None
    is_newer = "noise_floor" in cells and "secondary_channel" not in cells
    if is_newer:
        whole = stated == len(values) and stated in _NEWER
    else:
        whole = stated == len(values) or (len(values) == _LEGACY_VALUES and stated in _WHOLE_BUFFERS)
        whole = whole and len(values) >= _LEGACY_VALUES and len(values) % 2 == 0
    has_secondary = cells.get("secondary_channel") in ("1", "2")
    # esp-csi prints the unsigned counter as a signed one.
    return _Row(stamp % 2**32, cells.get("mac", ""), is_newer, has_secondary, values) if whole else None
