"""WiFi captures: a module a card, each from a file's bytes to `Packets`.

A capture becomes amplitudes in dB, with a channel for each receiving antenna and subcarrier. It may have 1 GiB.

- Only the first transmit stream is read. Of several senders or widths, only the commonest is read.
- An antenna is kept if most packets have it, and a packet that lacks such an antenna is left out.
- A last packet that is cut off is left out. Damage that would cost the rest of the file is refused, with its place.
- A reading of zero is too small for the card's integers. It counts as half of its packet's weakest other reading.
- A capture whose packets span no time needs `--input-rate`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from harda.configs import check
from harda.data import phase
from harda.data.reading.captures import atheros, esp32, intel, nexmon, picoscenes
from harda.data.reading.captures.packets import Packets
from harda.data.reading.options import ReadOptions
from harda.data.reading.stream import Stream
from harda.data.reading.tables import File, kind_of
from harda.errors import HardaError

__all__ = ["Packets", "is_capture", "read_capture", "read_packets", "with_their_phases"]

MOST_BYTES = 2**30
_HEAD_BYTES = 2**15  # a chip prints some pages before its first packet
_PCAP_SUFFIXES = (".pcap", ".pcapng")
_PACKETS_A_BLOCK = 2**14


def is_capture(path: Path) -> bool:
    """The logs of Intel's and Atheros' tools have no mark, so they are any .dat or .csi of no other known kind."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    suffix = path.suffix.lower()
    if nexmon.begins(head) or picoscenes.begins(head) or suffix in _PCAP_SUFFIXES:
        return True
    has_zeros = b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))  # as UTF-16 text begins
    return ((suffix in (".dat", ".csi") and has_zeros) or _is_serial_log(head)) and not kind_of(File(path))


def _is_serial_log(head: bytes) -> bool:
    return b"csi_data" in _as_ascii(head).lower()


def _as_ascii(content: bytes) -> bytes:
    """A serial log's rows are ASCII, between whatever noise the chip printed as it started. UTF-16 only adds zeros."""
    return content.replace(b"\0", b"")


def read_packets(path: str | Path, chip: str | None = None) -> Packets:
    """Read a WiFi capture's packets as they came.

    Parameters
    ----------
    path : path
    chip : {"4339", "43455c0", "4358", "4366c0"}, optional
        The chip that wrote a Nexmon capture.

    Returns
    -------
    Packets
        It has their uneven `times` in seconds, the complex `csi` of shape (packets, channels), and the `channels`.

    Examples
    --------
    >>> packets = harda.read_packets("rooms/lab/monday.dat")
    """
    return _decode(Path(path), check(ReadOptions, {"chip": chip}, "read_packets"))


def _decode(path: Path, options: ReadOptions) -> Packets:
    if path.stat().st_size > MOST_BYTES:
        raise HardaError(f"{path} is over the limit of {MOST_BYTES >> 30} GiB a capture. Split it into several.")
    name, content = str(path), path.read_bytes()
    if picoscenes.begins(content):
        return picoscenes.decode(name, content, sorts_antennas=options.as_in == "latest")
    if nexmon.begins(content) or path.suffix.lower() in _PCAP_SUFFIXES:
        return nexmon.decode(name, content, options.chip, finds_width=options.as_in == "latest")
    if _is_serial_log(content[:_HEAD_BYTES]):
        return esp32.decode(name, (line.decode("ascii", "ignore") for line in _as_ascii(content).splitlines()))
    return atheros.decode(name, content) if atheros.begins(content) else intel.decode(name, content)


def with_their_phases(name: str, channels: Sequence[str], have: Sequence[str]) -> tuple[str, ...]:
    """The amplitudes among `channels`, and then the phase of each, from the channels that a recording has."""
    amplitudes = tuple(channel for channel in channels if not phase.is_phase(channel))
    for cleaning in get_args(phase.Cleaning):
        if set(names := phase.phase_names(amplitudes, cleaning)) <= set(have):
            return amplitudes + names
    raise HardaError(f"{name} has no phase. Only a WiFi capture has one.")


def read_capture(path: Path, options: ReadOptions) -> Stream:
    """Where the packets span no time, `rate_hz` stays None, and their times are only their order."""
    packets = _decode(path, options)
    units = dict.fromkeys(packets.channels, "dB")
    if options.phase:
        units |= dict.fromkeys(phase.phase_names(packets.channels, packets.cleaning), "rad")
    times, values = packets.times, np.empty((len(units), len(packets.times)), np.float32)
    for first in range(0, len(times), _PACKETS_A_BLOCK):
        rows = slice(first, first + _PACKETS_A_BLOCK)
        values[: len(packets.channels), rows] = phase.decibels(packets.csi[rows]).T
        if options.phase:
            values[len(packets.channels) :, rows] = phase.cleaned_phases(
                packets.csi[rows], packets.channels, packets.cleaning
            ).T
    read = len(times) + packets.dropped.total()
    stream = Stream(str(path), times, dict(zip(units, values, strict=True)), units, read, packets.dropped)
    stream.notes.append(packets.card)
    if options.input_rate and (options.time_column == "none" or not np.ptp(times)):
        stream.times, stream.rate_hz = np.arange(len(times)) / options.input_rate, options.input_rate
    return stream
