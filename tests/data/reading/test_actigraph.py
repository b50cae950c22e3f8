import struct
import zipfile
from functools import reduce
from operator import xor

import numpy as np
import pytest

from harda import HardaError, read_recording
from harda.data.archive import File
from harda.data.reading import ReadOptions
from harda.data.reading.tables import actigraph, open_tables

NOON = 1_718_452_800  # 2024-06-15 12:00, on the device's clock
COUNTS = np.random.default_rng(0).integers(-20, 20, (20, 30, 3)) + np.array([150, -60, 200])


def record(kind, second, payload):
    content = struct.pack("<BBIH", 0x1E, kind, NOON + second, len(payload)) + payload
    return content + bytes([reduce(xor, content, 0xFF)])


def seconds_of_a_link():
    return [record(26, second, each.astype("<i2").tobytes()) for second, each in enumerate(COUNTS)]


def gt3x(tmp_path, records, **facts):
    info = {"Serial Number": "TAS1", "Sample Rate": 30, "TimeZone": "-05:00:00", "Acceleration Scale": "256,0"} | facts
    with zipfile.ZipFile(path := tmp_path / "a.gt3x", "w") as archive:
        archive.writestr("info.txt", "".join(f"{key}: {value}\r\n" for key, value in info.items()))
        archive.writestr("log.bin", b"".join(records))
    return path


@pytest.mark.parametrize(
    ("facts", "as_in", "expected"),
    [
        ({"Serial Number": "NEO1"}, "latest", np.array([[8, 6, -323], [9, 7, -321], [8, 7, -321]]) / 341),
        ({"Serial Number": "MOS2", "Firmware": "1.6.0"}, "latest", np.array([[6, -8, -323]]) / 256),
        ({"Serial Number": "MOS2", "Firmware": "1.6.0"}, "0.2", np.array([[8, 6, -323]]) / 256),
    ],
)
def test_twelve_bits_give_the_values_of_the_makers_example(tmp_path, facts, as_in, expected):
    payload = bytes.fromhex("00 60 08 EB D0 07 00 9E BF 00 70 08 EB F0")  # LogRecords/Activity.md
    path = gt3x(tmp_path, [record(0, 0, payload)], **facts, **{"Acceleration Scale": ""})
    rows = open_tables(File(path), ReadOptions(as_in=as_in))[0].head().to_numpy()
    assert len(rows) == 3
    np.testing.assert_allclose(rows[: len(expected), 1:], expected, rtol=1e-6)


def test_zeros_and_other_records_between_the_seconds_cost_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(actigraph, "_PIECE", 100)
    monkeypatch.setattr(actigraph, "_LONGEST_RECORD", 200)
    records = seconds_of_a_link()
    records[7:7] = [bytes(1000), record(26, 7, b"\x5a"), record(2, 7, b"\x1e\x1e")]
    recording = read_recording(gt3x(tmp_path, records))
    np.testing.assert_allclose(recording.signal, COUNTS.reshape(-1, 3) / 256, atol=1e-4)
    assert recording.reports[0].dropped == {}


@pytest.mark.parametrize("place", [0, 7, 50])  # the separator, the size, a sample
def test_a_damaged_record_costs_only_its_own_second(tmp_path, place):
    records = list(map(bytearray, seconds_of_a_link()))
    records[7][place] ^= 1
    recording = read_recording(gt3x(tmp_path, records))
    assert (len(recording.signal), list(recording.stretches)) == (19 * 30, [0, 7 * 30])
    assert recording.reports[0].dropped == {"a damaged page of samples": 1}


def test_a_wrong_checksum_of_the_zip_is_damage(tmp_path):
    path = gt3x(tmp_path, seconds_of_a_link())
    path.write_bytes(path.read_bytes().replace(seconds_of_a_link()[9][:20], bytes(20)))
    with pytest.raises(HardaError, match="damaged"):
        read_recording(path)


def test_the_scale_among_the_parameters_goes_first(tmp_path):
    parameters = record(21, 0, bytes.fromhex("0000 3700 00004009"))  # a half, times 2 to the 9
    recording = read_recording(gt3x(tmp_path, [parameters, *seconds_of_a_link()], **{"Acceleration Scale": 341}))
    np.testing.assert_allclose(recording.signal[0], COUNTS[0, 0] / 256, atol=1e-4)


@pytest.mark.parametrize(
    ("metadata", "told", "zone", "hours"),
    [
        (b"{}", None, "-05:00", 5),
        (b"{}", "America/Chicago", "America/Chicago", 5),
        (b'{"UsedUtc":true}{"UtcOffset":"-06:00:00"}', None, "-06:00", 0),
    ],
)
def test_its_clock_is_local_unless_it_says_otherwise(tmp_path, metadata, told, zone, hours):
    recording = read_recording(gt3x(tmp_path, [record(6, 0, metadata), *seconds_of_a_link()]), zone=told)
    assert (recording.zone, recording.stretches) == (zone, {0: NOON + 3600 * hours})
