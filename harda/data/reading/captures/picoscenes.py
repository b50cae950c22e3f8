"""PicoScenes' .csi files (Jiang et al. 2021) of the QCA9300 and the Intel 5300: frames of named segments.

The channels are those of the card's own tool, but Intel's are not scaled. Captures of an AX200, an AX210 or a software
radio are refused, as are frames newer than version 4 of the CSI segment.
"""

import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from harda.data.reading.captures import atheros, intel
from harda.data.reading.captures.packets import (
    Packets,
    commonest,
    gathered,
    nothing_in,
    refuse_lost_rest,
    seconds_of,
    signed_names,
)

_MAGIC = 0x20150315
_FRAME = struct.Struct("<IIHB")  # the length of the rest, the magic number, the version, the number of segments
_SEGMENT = struct.Struct("<IB")  # the length of the rest, and of the name. Then come the name, a version and the body
# The head of the CSI segment, by its version: device, width, subcarriers, receive chains, their order, bytes of values.
_CSI = {
    1: struct.Struct("<HxH20xHxBxBI"),
    2: struct.Struct("<HxH20xHxBxB2xI"),
    3: struct.Struct("<HxH20xHxB3xB2xI"),
    4: struct.Struct("<H2xH20xHxB3xB2xI"),
}
_QCA9300, _IWL5300 = 0x9300, 0x5300
_CARDS = {_QCA9300: "a QCA9300", _IWL5300: "an Intel 5300"}
_SENDER = slice(10, 16)  # in the 802.11 frame after the segments
_DAMAGED = "damaged, or without channel state"


@dataclass(frozen=True)
class _Frame:
    microseconds: int
    kind: tuple[int, int, int, bytes]  # device, subcarriers, width and sender
    antennas: tuple[int, int]  # receiving, and streams
    order: int  # of an Intel 5300's antennas
    values: bytes


def begins(content: bytes) -> bool:
    return content[4:8] == _MAGIC.to_bytes(4, "little")


def decode(name: str, content: bytes, sorts_antennas: bool) -> Packets:
    dropped: Counter[str] = Counter()
    frames = list(_frames(name, content, dropped))
    if not frames:
        raise nothing_in(name, f"Its frames are {dropped.most_common(1)[0][0]}.")
    kind = commonest(name, [frame.kind for frame in frames])
    chosen, (device, tones, *_) = [frame for frame in frames if frame.kind == kind], kind
    dropped["another sender or width"] = len(frames) - len(chosen)
    blocks, antennas = [frame.values for frame in chosen], [frame.antennas for frame in chosen]
    times, card = seconds_of([frame.microseconds for frame in chosen]), f"a PicoScenes capture of {_CARDS[device]}"
    if device == _IWL5300:
        orders = [frame.order if sorts_antennas else intel.IN_ORDER for frame in chosen]
        return gathered(name, card, times, intel.unpack(blocks, antennas, orders), intel.SUBCARRIERS, dropped)
    csi, names = atheros.unpack(blocks, antennas, tones), signed_names(atheros.SUBCARRIERS[tones])
    return gathered(name, card, times, csi, names, dropped, shares_phase=True)


def _frames(name: str, content: bytes, dropped: Counter[str]) -> Iterator[_Frame]:
    offset = 0
    while offset < len(content):
        length, magic, version, count = _FRAME.unpack(content[offset : offset + _FRAME.size].ljust(_FRAME.size))
        if magic != _MAGIC or offset + 4 + length > len(content):
            refuse_lost_rest(name, content, offset)
            dropped["cut off"] += 1
            return
        body, offset = content[offset + _FRAME.size : offset + 4 + length], offset + 4 + length
        try:
            found = _frame(body, count) if version == 1 else f"of version {version}, which harda does not read"
        except (struct.error, KeyError):
            found = _DAMAGED
        if isinstance(found, _Frame):
            yield found
        else:
            dropped[found] += 1


def _frame(body: bytes, count: int) -> _Frame | str:
    """The frame, or why it cannot be read."""
    segments, offset = {}, 0
    for _ in range(count):
        length, letters = _SEGMENT.unpack_from(body, offset)
        rest, offset = body[offset + _SEGMENT.size : offset + 4 + length], offset + 4 + length
        segments[rest[:letters].rstrip(b"\0")] = (
            int.from_bytes(rest[letters : letters + 2], "little"),
            rest[letters + 2 :],
        )
    (microseconds,) = struct.unpack_from("<2xQ", segments[b"RxSBasic"][1])
    version, segment = segments[b"CSI"]
    if version not in _CSI:
        return f"of CSI version {version}, which harda does not read"
    device, width, tones, receivers, order, size = _CSI[version].unpack_from(segment)
    if device not in _CARDS:
        return f"of the device {device:#x}, where harda reads {' and '.join(_CARDS.values())}"
    values = segment[_CSI[version].size :][:size]
    if not 0 < receivers <= 3 or tones not in (atheros.SUBCARRIERS if device == _QCA9300 else (30,)):
        return _DAMAGED
    # The values may hold more streams than the header counts: those that are sent only to sound the channel.
    streams = 8 * size // (20 * tones * receivers) if device == _QCA9300 else (size - 12) // (60 * receivers)
    if len(values) < size or not 0 < streams <= 3:
        return _DAMAGED
    return _Frame(microseconds, (device, tones, width, body[offset:][_SENDER]), (receivers, streams), order, values)
