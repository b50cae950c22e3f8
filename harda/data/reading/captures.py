"""WiFi captures to amplitudes in dB: a channel for each receiving antenna and subcarrier, of the first stream."""

import struct
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harda.data.reading.clock import unwrap
from harda.data.reading.options import MOST_BYTES, ReadOptions
from harda.data.reading.stream import Stream
from harda.data.reading.table import head_lines, text_file
from harda.errors import HardaError

# For each size of transform, the subcarriers that carry signal: from this distance to the centre, to this one.
_CARRYING = {64: (1, 26), 128: (2, 58), 256: (2, 122)}
_NEXMON_HEADER_BYTES = 60
_WRAP_SECONDS = 2**32 / 1e6


def is_capture(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(4096)
    suffix = path.suffix.lower()
    return suffix == ".pcap" or (suffix == ".dat" and b"\0" in head) or b"csi_data" in head.lower()


def read_capture(path: Path, options: ReadOptions) -> Stream:
    """Where the packets span no time, `rate_hz` stays None, and their times are only their order."""
    if path.stat().st_size > MOST_BYTES // 16:
        raise HardaError(f"{path} is over the limit of {MOST_BYTES >> 34} GiB a capture. Split it into several.")
    decode = {".dat": _intel, ".pcap": _nexmon}.get(path.suffix.lower(), _esp32)
    amplitudes, names, times, dropped = decode(path, options)
    if not (amplitudes > 0).any():
        raise HardaError(f"{path} holds no channel state that can be read. It may be cut off, or another kind of file.")
    # A zero is a reading too small for the card's integers, and has no logarithm.
    decibels = 20 * np.log10(np.maximum(amplitudes, amplitudes[amplitudes > 0].min() / 2))
    values = dict(zip(names, np.ascontiguousarray(decibels.T, np.float32), strict=True))
    stream = Stream(str(path), times, values, dict.fromkeys(names, "dB"), len(times) + dropped.total(), +dropped)
    if options.input_rate and (options.time_column == "none" or not np.ptp(times)):
        stream.times, stream.rate_hz = np.arange(len(times)) / options.input_rate, options.input_rate
    return stream


Decoded = tuple[np.ndarray, list[str], np.ndarray, Counter[str]]  # (packets, channels), names, seconds, rows left out


def _csiread() -> Any:
    try:
        import csiread
    except ImportError as error:
        raise HardaError("WiFi captures need csiread. Install it in harda's folder: pip install '.[csi]'") from error
    return csiread


def _intel(path: Path, options: ReadOptions) -> Decoded:
    # csiread trusts the lengths in the file, so its records are walked and counted first.
    content, offset, packets = path.read_bytes(), 0, []
    while offset + 3 <= len(content):
        (length,) = struct.unpack_from(">H", content, offset)
        record = content[offset + 2 : offset + 2 + length]
        if len(record) == length > 21 and record[0] == 0xBB:
            receivers, senders = record[9], record[10]
            if 0 < receivers <= 3 and 0 < senders <= 3 and length >= 21 + 60 * receivers * senders + 12:
                packets.append(record)
        offset += 2 + length
    decoder = _csiread().Intel(None, nrxnum=3, ntxnum=3, if_report=False)
    amplitudes, times = np.empty((len(packets), 3, 30)), np.empty(len(packets))
    for row, record in enumerate(packets):
        try:
            decoder.pmsg(record)
        except (ValueError, IndexError) as error:
            raise HardaError(f"{path} is damaged at packet {row + 1}, or is no Intel 5300 log.") from error
        amplitudes[row], times[row] = np.abs(decoder.get_scaled_csi()[0, :, :, 0]).T, decoder.timestamp_low[0] / 1e6
    unwrap(times, _WRAP_SECONDS)
    heard = amplitudes.sum(axis=2) > 0  # the decoder pads the antennas that a packet lacks
    antennas = np.flatnonzero(heard.sum(axis=0) > len(heard) / 2)
    whole = heard[:, antennas].all(axis=1)
    names = [f"antenna{antenna + 1}_subcarrier{carrier}" for antenna in antennas for carrier in range(1, 31)]
    dropped = Counter({"an antenna is missing": int((~whole).sum()), "cut off": int(offset != len(content))})
    return amplitudes[whole][:, antennas].reshape(whole.sum(), len(names)), names, times[whole], dropped


def _subcarriers(size: int) -> tuple[list[int], list[str]]:
    """In order of frequency. A negative one counts from the end of the transform, as an index does."""
    near, far = _CARRYING[size]
    carriers = [*range(-far, 1 - near), *range(near, far + 1)]
    return carriers, [f"subcarrier{carrier:+}" for carrier in carriers]


def _nexmon(path: Path, options: ReadOptions) -> Decoded:
    if not options.chip:
        raise HardaError(
            f"{path} is a Nexmon capture, which a wrong chip decodes to nonsense. "
            "Pass --chip: 4339, 43455c0, 4358 or 4366c0."
        )
    content = path.read_bytes()
    if content[:4] != b"\xd4\xc3\xb2\xa1":
        raise HardaError(f"{path} is no little-endian pcap file. Convert it with: editcap -F pcap")
    offset, packets = 24, []
    while offset + 16 <= len(content):
        seconds, micros, length, _ = struct.unpack_from("<4I", content, offset)
        packets.append((seconds + micros / 1e6, content[offset + 16 : offset + 16 + length]))
        offset += 16 + length
    # One frame arrives as a packet for each core and stream, and a capture may hear several senders.
    sizes = {_NEXMON_HEADER_BYTES + 4 * size: size for size in _CARRYING}
    keys = [
        (len(data), data[46:52], data[54:56]) if len(data) in sizes and data[42:44] == b"\x11\x11" else None
        for _, data in packets
    ]
    if not (commonest := Counter(filter(None, keys)).most_common(1)):
        return np.empty((0, 0)), [], np.empty(0), Counter()
    chosen = [packet for packet, key in zip(packets, keys, strict=True) if key == commonest[0][0]]
    size = sizes[len(chosen[0][1])]
    decoder = _csiread().Nexmon(None, options.chip, size * 20 // 64, if_report=False)
    carriers, names = _subcarriers(size)
    amplitudes = np.empty((len(chosen), len(carriers)))
    for row, (_, data) in enumerate(chosen):
        decoder.pmsg(b"\x11" * 4 + data[46:])  # newer firmware puts other facts in the second half of the magic number
        amplitudes[row] = np.abs(decoder.csi[0, carriers])
    dropped = Counter({"another sender, core or stream, or cut off": len(packets) - len(chosen)})
    return amplitudes, names, np.array([seconds for seconds, _ in chosen]), dropped


def _esp32(path: Path, options: ReadOptions) -> Decoded:
    lines = [line.lower() for line in head_lines(path)]
    first = next((line for line, text in enumerate(lines) if "local_timestamp" in text), None)
    if first is None:
        raise HardaError(f"{path} looks like an ESP32 capture but has no header with local_timestamp. Add its header.")
    delimiter = max(",;\t", key=lines[first].count)
    names = [name.strip(' "') for name in lines[first].split(delimiter)]
    with text_file(path) as file:
        rows = pd.Series(file.read().split("\n")[first + 1 :], dtype=str)
    rows = rows[rows.str.strip(' ,;\t"') != ""]
    cells = rows.str.split(delimiter)
    times = pd.to_numeric(cells.str[names.index("local_timestamp")].str.strip(' "'), errors="coerce")
    values = rows.str.extract(r"\[([-\d ,]*)\]")[0].fillna("").str.findall(r"-?\d+")
    lengths = values.str.len()
    whole = times.notna() & (lengths >= 128) & (lengths % 2 == 0)
    if "len" in names:
        whole &= lengths == pd.to_numeric(cells.str[names.index("len")].str.strip(' "'), errors="coerce")
    senders = cells.str[names.index("mac") if "mac" in names else 0]
    ours = whole & senders.isin(senders[whole].mode()[:1])
    # The first 64 pairs are the training field that every packet has. Its first two pairs are no signal.
    pairs = np.array([row[:128] for row in values[ours]], float).reshape(-1, 64, 2)
    carriers, titles = _subcarriers(64)
    kept = [place for place, carrier in enumerate(carriers) if carrier != 1]
    seconds = times[ours].to_numpy(float) / 1e6
    unwrap(seconds, _WRAP_SECONDS)
    dropped = Counter({"wrong number of values": int((~whole).sum()), "another sender": int((whole & ~ours).sum())})
    return np.linalg.norm(pairs, axis=2)[:, carriers][:, kept], [titles[place] for place in kept], seconds, dropped
