"""pcap files of Nexmon CSI's UDP packets (Gringoli et al. 2019).

The channels are `subcarrier-26` to `subcarrier+26` at 20 MHz, to ±58 at 40 MHz and to ±122 at 80 MHz. The files do not
say reliably which chip wrote them, and a wrong chip decodes to nonsense, so `--chip` is always asked for. A narrow
frame in a wide channel comes at full size, so a part of 20 MHz counts as empty where it lies 16 dB under the strongest.
The commonest band, core and stream are read, and subcarriers are numbered from that band's centre.
"""

import struct
from collections import Counter

import numpy as np

from harda.data.reading.captures.packets import (
    Packets,
    carrying,
    commonest,
    csiread,
    gathered,
    refuse_lost_rest,
    signed_names,
)
from harda.errors import HardaError

# By a file's first bytes: its byte order, and the unit of its stamps' fractions.
_PCAP = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e-6),
    b"\xa1\xb2\xc3\xd4": (">", 1e-6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e-9),
    b"\xa1\xb2\x3c\x4d": (">", 1e-9),
}
_HEADER_BYTES = 60  # Ethernet, IP, UDP and Nexmon's own
_MAGIC, _SENDER, _CORE_AND_STREAM, _CHANNEL = slice(42, 44), slice(46, 52), slice(54, 56), slice(56, 58)
_SUBCARRIERS = {64: carrying(1, 26), 128: carrying(2, 58), 256: carrying(2, 122)}  # by the size of the transform
_NARROWEST = 64  # the size of the transform at 20 MHz
_EMPTY = 0.15  # of the amplitude in a frame's strongest 20 MHz


def begins(content: bytes) -> bool:
    return content[:4] in _PCAP


def decode(name: str, content: bytes, chip: str | None, finds_width: bool) -> Packets:
    if content[:4] not in _PCAP:
        raise HardaError(f"{name} is no pcap file. Convert a pcapng file with: editcap -F pcap")
    if not chip:
        raise HardaError(
            f"{name} is a Nexmon capture, which a wrong chip decodes to nonsense. "
            "Pass --chip: 4339, 43455c0, 4358 or 4366c0."
        )
    (order, tick), offset, packets = _PCAP[content[:4]], 24, []
    while offset + 16 <= len(content):
        seconds, fraction, length, _ = struct.unpack_from(f"{order}4I", content, offset)
        packets.append((seconds + fraction * tick, content[offset + 16 : offset + 16 + length]))
        if not 0 < length <= len(content) - offset - 16:
            if len(packets) > 1:
                refuse_lost_rest(name, content, offset)
            break
        offset += 16 + length
    # One frame arrives as a packet for each core and stream, and a capture may hear several senders.
    sizes = {_HEADER_BYTES + 4 * size: size for size in _SUBCARRIERS}
    kinds = [
        (sizes[len(data)], data[_SENDER], data[_CORE_AND_STREAM], data[_CHANNEL])
        if len(data) in sizes and data[_MAGIC] == b"\x11\x11"
        else None
        for _, data in packets
    ]
    kind = commonest(name, kinds)
    chosen, size = [packet for packet, own in zip(packets, kinds, strict=True) if own == kind], kind[0]
    decoder = csiread().Nexmon(None, chip, size * 20 // _NARROWEST, if_report=False)
    csi = np.empty((len(chosen), size), np.complex64)
    for row, (_, data) in enumerate(chosen):
        decoder.pmsg(b"\x11" * 4 + data[_SENDER.start :])  # newer firmware puts other facts in half the magic number
        csi[row] = decoder.csi[0]
    bands = [_band(frame) if finds_width else (0, size) for frame in csi]
    centre, width = band = commonest(name, bands)
    rows, carriers = np.flatnonzero([own == band for own in bands]), _SUBCARRIERS[width]
    dropped = Counter({"another sender, core or stream, or cut off": len(packets) - len(chosen)})
    dropped["another width"] = len(chosen) - len(rows)
    card = f"a Nexmon capture of a {chip}"
    if width < size:
        card += f", whose frames fill {width * 20 // _NARROWEST} MHz of {size * 20 // _NARROWEST}"
    times = np.array([seconds for seconds, _ in chosen])[rows]
    # A negative subcarrier counts from the transform's end, as an index does.
    return gathered(name, card, times, csi[np.ix_(rows, centre + carriers)], signed_names(carriers), dropped)


def _band(frame: np.ndarray) -> tuple[int, int]:
    """The centre and the size of the part of the transform that a frame fills.

    A narrow frame in a wide channel comes at full size, with only noise in the rest, and nothing else says so.
    """
    size = len(frame)
    if size == _NARROWEST:
        return 0, size
    amplitudes = np.sort(np.abs(np.roll(frame, size // 2)).reshape(-1, _NARROWEST))
    medians = amplitudes[:, _NARROWEST // 2]
    filled = np.flatnonzero(medians > _EMPTY * medians.max()).tolist()
    if filled not in ([0], [1], [2], [3], [0, 1], [2, 3]):
        return 0, size
    width = _NARROWEST * len(filled)
    return _NARROWEST * filled[0] + (width - size) // 2, width
