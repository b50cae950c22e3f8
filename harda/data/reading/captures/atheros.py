"""Logs of the Atheros CSI Tool (Xie et al. 2015), in either byte order: routers write big-endian ones.

The channels are `antenna1_subcarrier-28` to `antenna3_subcarrier+28`, or to ±58 at 40 MHz. Only 20 MHz was tried on a
real capture. Values are read in the order of the tool's own C code. csiread 1.4.1 swaps antennas and streams, so with
several streams its antennas 2 and 3 are not harda's.
"""

import itertools
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from harda.data.reading.captures.packets import (
    Packets,
    carrying,
    commonest,
    gathered,
    refuse_lost_rest,
    seconds_of,
    signed_bits,
    signed_names,
    stacked,
)

Order = Literal["little", "big"]
# The record's length, microseconds, bytes of values, error, subcarriers, receivers, senders, bytes of payload.
_HEADERS: dict[Order, struct.Struct] = {
    "little": struct.Struct("<HQH2xB3xBBB4xH"),
    "big": struct.Struct(">HQH2xB3xBBB4xH"),
}
_HEADER_BYTES = 27
SUBCARRIERS = {56: carrying(1, 28), 114: carrying(2, 58)}
_SENDER = slice(10, 16)  # in the payload, which is the 802.11 frame


@dataclass(frozen=True)
class _Record:
    offset: int
    microseconds: int
    kind: tuple[int, bytes] | None  # its subcarriers and its sender; None where it has no sound channel state
    antennas: tuple[int, int] = (0, 0)  # receiving and sending
    values: bytes | None = None  # None where the file breaks off


def begins(content: bytes) -> bool:
    """These logs have the suffix of Intel's, so it goes by whether the first records' sizes add up."""
    return _start(content) is not None


def _start(content: bytes) -> tuple[Order, int] | None:
    """Some versions of the tool put a byte that names the order before the first record."""
    for order, offset in itertools.product(_HEADERS, (0, 1)):
        if any(record.kind for record in itertools.islice(_records(content, order, offset), 1000)):
            return order, offset
    return None


def _records(content: bytes, order: Order, offset: int) -> Iterator[_Record]:
    while offset + _HEADER_BYTES <= len(content):
        length, stamp, size, error, tones, receivers, senders, payload = _HEADERS[order].unpack_from(content, offset)
        if length != _HEADER_BYTES - 2 + size + payload or offset + 2 + length > len(content):
            break
        values_end = offset + _HEADER_BYTES + size
        sound = not error and tones in SUBCARRIERS and 0 < receivers <= 3 and 0 < senders <= 3
        sound = sound and 8 * size >= 20 * tones * receivers * senders
        kind = (tones, content[values_end : values_end + min(payload, _SENDER.stop)][_SENDER]) if sound else None
        yield _Record(offset, stamp, kind, (receivers, senders), content[offset + _HEADER_BYTES : values_end])
        offset += 2 + length
    if offset < len(content):
        yield _Record(offset, 0, None)


def unpack(blocks: Sequence[bytes], antennas: Sequence[tuple[int, int]], tones: int) -> np.ndarray:
    """The first stream of each packet, (packets, 3, subcarriers), with zeros for the antennas that it lacks.

    Each subcarrier has each stream in turn, and each stream each receiving antenna: ten bits imaginary, then ten real.
    That is the order of the tool's own C code and of PicoScenes. csiread's Atheros decoder has the two swapped.
    """
    csi = np.zeros((len(blocks), 3, tones), np.complex64)
    for receivers, senders in set(antennas):
        rows = [row for row, own in enumerate(antennas) if own == (receivers, senders)]
        packed = stacked([blocks[row] for row in rows], 20 * tones * receivers * senders // 8)
        firsts = 20 * (np.arange(receivers)[:, None] + np.arange(tones) * receivers * senders)
        csi.imag[rows, :receivers] = signed_bits(packed, firsts, 10)
        csi.real[rows, :receivers] = signed_bits(packed, firsts + 10, 10)
    return csi


def decode(name: str, content: bytes) -> Packets:
    start = _start(content)
    assert start
    records = list(_records(content, *start))
    if records[-1].values is None:
        refuse_lost_rest(name, content, records[-1].offset)
    kind = commonest(name, [record.kind for record in records])
    chosen, tones = [record for record in records if record.kind == kind], kind[0]
    csi = unpack([record.values or b"" for record in chosen], [record.antennas for record in chosen], tones)
    dropped = Counter(
        "another sender or width" if record.kind else "cut off" if record.values is None else "no channel state"
        for record in records
        if record.kind != kind
    )
    times = seconds_of([record.microseconds for record in chosen])
    return gathered(name, "an Atheros log", times, csi, signed_names(SUBCARRIERS[tones]), dropped, shares_phase=True)
