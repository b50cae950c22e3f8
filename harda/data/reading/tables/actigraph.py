"""ActiGraph's .gt3x, a zip of info.txt and a log of records, as github.com/actigraph/GT3X-File-Format describes it."""

import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import numpy as np
import pandas as pd

from harda.data.archive import File
from harda.data.reading.options import HIGHEST_RATE_HZ, ReadOptions
from harda.data.reading.tables.table import Block, NoTable, Table
from harda.data.zones import local_offset, zone_name
from harda.errors import HardaError

_HEADER = struct.Struct("<BBIH")  # the separator, the type, the second and the size of the payload
_SEPARATOR = 0x1E
_ACTIVITY, _METADATA, _PARAMETERS, _ACTIVITY2 = 0, 6, 21, 26
_BITS_A_SAMPLE = {_ACTIVITY: 36, _ACTIVITY2: 48}
_SCALE_KEY = (0, 55)  # among the parameters: its address space and its identifier
_COUNTS_A_G = {"NEO": 341.0, "CLE": 341.0, "MOS": 256.0}  # by serial number, where a file states none
_TURNED_FIRMWARE = ("MOS", "1.6.0")  # it turned the axes by 90 degrees about z
_PIECE, _LONGEST_RECORD = 2**20, _HEADER.size + 2**16 + 1
_FIRST_RECORDS, _RECORDS_A_BLOCK = 2**7, 2**12
_DAMAGED = "a damaged page of samples"

Record = tuple[int, int, bytes]  # its type, its second and its payload


@dataclass(frozen=True)
class _Device:
    rate_hz: int
    counts_a_g: float
    zone: str | None
    keeps_utc: bool  # otherwise its clock was set to local time once
    is_turned: bool


def gt3x_table(file: File, options: ReadOptions) -> Table:
    """Idle sleep, in which the device stores nothing, is a gap."""
    device = _device(file)
    if not (first := next(filter(_has_samples, _records(file, Counter())), None)):
        raise NoTable(f"{file} holds no raw acceleration.")
    offset = 0.0 if device.keeps_utc else local_offset(device.zone or options.zone, first[1])

    def blocks(_: Sequence[int]) -> Iterator[Block]:
        damage, count = Counter[str](), _FIRST_RECORDS
        records = filter(_has_samples, _records(file, damage))
        while some := list(islice(records, count)):
            seconds, counts = _samples(some, device.rate_hz)
            x, y, z = counts.T / np.float32(device.counts_a_g)
            if device.is_turned and options.as_in == "latest":
                x, y = y, -x
            yield Block(pd.DataFrame(dict(enumerate([seconds - offset, x, y, z]))), +damage)
            damage.clear()
            count = _RECORDS_A_BLOCK

    names = ["time (s)", *(f"acc_{axis} (g)" for axis in "xyz")]
    return Table(file, names, blocks, description="a .gt3x file, with no recalibration", zone=device.zone)


def _device(file: File) -> _Device:
    """From info.txt, and from the records before the first samples."""
    if "info.txt" not in file.zip().namelist():
        raise HardaError(f"{file} is damaged: it has no info.txt. Download it from the device again.")
    with file.inside("info.txt").text("latin-1") as text:
        info = dict(re.findall(r"(\w[\w ]*): *(.*?) *$", text.read(2**16), re.MULTILINE))
    model = info.get("Serial Number", "")[:3]
    scale = _number(info.get("Acceleration Scale", "")) or _COUNTS_A_G.get(model, 0.0)
    metadata = b""
    for record in _records(file, Counter()):
        if _has_samples(record):
            break
        kind, _, payload = record
        if kind == _PARAMETERS:
            scale = _stated_scale(payload) or scale
        elif kind == _METADATA:
            metadata += payload
    rate_hz = round(_number(info.get("Sample Rate", "")))
    if not 0 < rate_hz <= HIGHEST_RATE_HZ or scale <= 0:
        raise HardaError(f"{file} does not state its rate and scale. Export its raw CSV from ActiLife.")
    keeps_utc = bool(re.search(rb'"UsedUtc": ?true', metadata))
    subjects = re.search(rb'"UtcOffset": ?"([-+\d:]+)"', metadata) if keeps_utc else None
    offset = re.match(r"([-+]?)(\d\d:\d\d)", subjects[1].decode() if subjects else info.get("TimeZone", ""))
    zone = zone_name((offset[1] or "+") + offset[2]) if offset else None
    return _Device(rate_hz, scale, zone, keeps_utc, (model, info.get("Firmware")) == _TURNED_FIRMWARE)


def _number(text: str) -> float:
    """0 for what is none. ActiLife writes the decimal mark of its computer."""
    return float(text.replace(",", ".")) if re.fullmatch(r"\d{1,9}([.,]\d*)?", text) else 0.0


def _stated_scale(parameters: bytes) -> float | None:
    """It is stored as a signed fraction of three bytes, and a signed power of two."""
    for *key, fraction, power in struct.iter_unpack("<HH3sb", parameters[: len(parameters) // 8 * 8]):
        if tuple(key) == _SCALE_KEY:
            return int.from_bytes(fraction, "little", signed=True) * 2.0 ** (power - 23)
    return None


def _has_samples(record: Record) -> bool:
    """A payload of one byte only marks that the device was plugged in."""
    return record[0] in _BITS_A_SAMPLE and 8 * len(record[2]) >= _BITS_A_SAMPLE[record[0]]


def _records(file: File, damage: Counter[str]) -> Iterator[Record]:
    """Those whose checksum is right. After damage, reading goes on where two sound records follow each other."""
    with file.inside("log.bin").open() as log:
        content, place, is_lost, is_last = b"", 0, False, False
        while not is_last:
            more = log.read(_PIECE)
            content, place, is_last = content[place:] + more, 0, not more
            # The XOR of any run of bytes is that of two of these.
            running = b"\0" + np.bitwise_xor.accumulate(np.frombuffer(content, np.uint8)).tobytes()
            stop = len(content) if is_last else len(content) - 2 * _LONGEST_RECORD
            while place < stop:
                end = _record_end(content, running, place)
                if end and (not is_lost or end == len(content) or _record_end(content, running, end)):
                    _, kind, second, _ = _HEADER.unpack_from(content, place)
                    yield kind, second, content[place + _HEADER.size : end - 1]
                    place, is_lost = end, False
                    continue
                found = content.find(_SEPARATOR, place + 1)
                following = found if found >= 0 else len(content)
                if not is_lost and content[place:following].strip(b"\0"):  # zeros may lie between sound records
                    damage[_DAMAGED] += 1
                    is_lost = True
                place = following


def _record_end(content: bytes, running: bytes, place: int) -> int | None:
    """The place after a sound record that begins here."""
    if content[place] != _SEPARATOR:
        return None
    end = place + _HEADER.size + int.from_bytes(content[place + 6 : place + 8], "little") + 1
    return end if end <= len(content) and running[place] ^ running[end] == 0xFF else None


def _samples(records: list[Record], rate_hz: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's time in seconds, and its counts as (samples, 3) in the order x, y, z."""
    times, counts = [], []
    for (kind, size), group in groupby(records, lambda record: (record[0], len(record[2]))):
        _, seconds, payloads = zip(*group, strict=True)
        rows, samples = np.frombuffer(b"".join(payloads), np.uint8).reshape(-1, size), 8 * size // _BITS_A_SAMPLE[kind]
        if kind == _ACTIVITY2:
            counts.append(np.ascontiguousarray(rows[:, : 6 * samples]).view("<i2").reshape(-1, 3))
        else:  # y, x and z in twelve bits each, highest bit first
            byte, shift = np.divmod(12 * np.arange(3 * samples), 8)
            words = (rows[:, byte].astype(np.uint16) << 8 | rows[:, byte + 1]) << shift.astype(np.uint16)
            counts.append((words.astype(np.int16) >> 4).reshape(-1, 3)[:, [1, 0, 2]])
        times.append(np.add.outer(seconds, np.arange(samples) / rate_hz).ravel())
    return np.concatenate(times), np.concatenate(counts)
