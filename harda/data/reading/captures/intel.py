"""Logs of the Intel 5300's CSI Tool (Halperin et al. 2011), scaled as that tool's get_scaled_csi does.

The channels are `antenna1_subcarrier1` to `antenna3_subcarrier30`. The antennas' phases jump against each other by
quarter turns, so the phase is cleaned by a line and not by their ratio.
"""

import struct
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from harda.data.reading.captures.packets import (
    Packets,
    commonest,
    csiread,
    gathered,
    refuse_lost_rest,
    seconds_of,
    signed_bits,
    stacked,
)

SUBCARRIERS = [f"subcarrier{group}" for group in range(1, 31)]  # the card reports 30 groups of them
_CSI_CODE = 0xBB
# Code, microseconds, receivers, senders, three signal strengths, noise, gain, the antennas' order, bytes of values.
_HEADER = struct.Struct("<BI4xBB3BbBBH2x")
_ORDER_BYTE, IN_ORDER = 16, 0b100100
_RATE, _40_MHZ = slice(19, 21), 0x800  # at that width, the 30 groups are other subcarriers
_NO_NOISE_GIVEN, _USUAL_NOISE_DBM = -127, -92
_POWER_SPLIT = {1: 1.0, 2: 2.0, 3: 10**0.45}  # between the senders; the card takes a third for 4.5 dB


def decode(name: str, content: bytes) -> Packets:
    dropped: Counter[str] = Counter()
    heard = list(_records(name, content, dropped))
    widths = [int.from_bytes(record[_RATE], "little") & _40_MHZ for record in heard]
    width = commonest(name, widths)
    records = [record for record, own in zip(heard, widths, strict=True) if own == width]
    dropped["another width"] = len(heard) - len(records)
    decoder = csiread().Intel(None, nrxnum=3, ntxnum=3, if_report=False)
    csi, microseconds = np.empty((len(records), 3, len(SUBCARRIERS)), np.complex64), []
    for row, record in enumerate(records):
        _, stamp, receivers, senders, *strengths, noise, gain, order, _ = _HEADER.unpack_from(record)
        if not _antennas(order, receivers):
            record = record[:_ORDER_BYTE] + bytes([IN_ORDER]) + record[_ORDER_BYTE + 1 :]
        decoder.pmsg(record)
        values = decoder.csi[0]
        csi[row] = values[:, :, 0].T * _scale(values, receivers, senders, strengths, noise, gain)
        values[:] = 0  # or the next packet would keep the antennas and streams that it lacks
        microseconds.append(stamp)
    # Its antennas' phases jump against each other by quarter turns, so their ratio is of no use.
    return gathered(name, "an Intel 5300 log", seconds_of(microseconds), csi, SUBCARRIERS, dropped)


def _antennas(order: int, receivers: int) -> list[int] | None:
    """The antenna of each receive chain. None where that is no order at all: the tool then leaves them as they are."""
    antennas = [order >> 2 * chain & 3 for chain in range(receivers)]
    return antennas if len(set(antennas) - {3}) == receivers else None


def unpack(blocks: Sequence[bytes], antennas: Sequence[tuple[int, int]], orders: Sequence[int]) -> np.ndarray:
    """The first stream of values that come without a record's header, unscaled: (packets, 3, subcarriers).

    Each subcarrier has three idle bits, and then for each receive chain each stream: a byte real, a byte imaginary.
    A packet's order has two bits for each chain, which name its antenna.
    """
    csi, groups = np.zeros((len(blocks), 3, len(SUBCARRIERS)), np.complex64), np.arange(len(SUBCARRIERS))
    kinds = list(zip(antennas, orders, strict=True))
    for (receivers, senders), order in set(kinds):
        rows = [row for row, own in enumerate(kinds) if own == ((receivers, senders), order)]
        places = np.ix_(rows, _antennas(order, receivers) or list(range(receivers)))
        packed = stacked([blocks[row] for row in rows], 60 * receivers * senders + 12)
        firsts = 3 + groups * (3 + 16 * receivers * senders) + 16 * senders * np.arange(receivers)[:, None]
        csi.real[places] = signed_bits(packed, firsts, 8)
        csi.imag[places] = signed_bits(packed, firsts + 8, 8)
    return csi


def _records(name: str, content: bytes, dropped: Counter[str]) -> Iterator[bytes]:
    """Those with channel state. csiread trusts the sizes in a record, so they are checked here."""
    offset, heard = 0, False
    while offset < len(content):
        length = int.from_bytes(content[offset : offset + 2])
        record, offset = content[offset + 2 : offset + 2 + length], offset + 2 + length
        if offset > len(content) or not length:  # zeros are what a crash leaves at a file's end
            if heard:
                refuse_lost_rest(name, content, offset - 2 - length)
            dropped["cut off"] += 1
            return
        if length > _HEADER.size and record[0] == _CSI_CODE:
            _, _, receivers, senders, *_, size = _HEADER.unpack_from(record)
            fits = size == 60 * receivers * senders + 12 <= length - _HEADER.size
            if fits and 0 < receivers <= 3 and 0 < senders <= 3:
                heard = True
                yield record
            else:
                dropped["damaged"] += 1


def _scale(values: np.ndarray, receivers: int, senders: int, strengths: list[int], noise: int, gain: int) -> float:
    """To units of the noise. csiread's own scaling adds each packet's signal strength to that of the one before."""
    power = np.vdot(values, values).real / len(SUBCARRIERS)
    if not power:
        return 0.0
    received = sum(10 ** ((strength - 44 - gain) / 10) for strength in strengths if strength) / power
    thermal = 10 ** ((_USUAL_NOISE_DBM if noise == _NO_NOISE_GIVEN else noise) / 10)
    quantisation = received * receivers * senders
    return (received / (thermal + quantisation) * _POWER_SPLIT[senders]) ** 0.5
