import struct
from pathlib import Path

import numpy as np
import pytest

from harda import HardaError, read_recording
from harda.data_prep import prepare


def esp32(packets=200):
    """Subcarrier k has the amplitude 5 k, with k counted as the transform does; the clock wraps on the way."""
    values = " ".join(f"{3 * k} {-4 * k}" for k in range(64))
    rows = [f"CSI_DATA,02:00,{(2**32 + 20_000 * (row - 50)) % 2**32},128,[{values} ]" for row in range(packets)]
    return "\n".join(["type,mac,local_timestamp,len,CSI_DATA", *rows, rows[-1].replace("3 -4 ", "3 ")])


def test_esp32_captures_become_a_wifi_data_set():
    for name in ("hall/walk.csv", "hall/sit.csv", "lab/monday.csv"):
        Path("rooms", name).parent.mkdir(parents=True, exist_ok=True)
        Path("rooms", name).write_text(esp32())
    recording = read_recording("rooms/lab/monday.csv")
    assert (recording.rate_hz, len(recording.signal)) == (50, 200)
    assert 10 ** (recording.signal[0] / 20) == pytest.approx(5 * np.r_[38:64, 2:27], rel=1e-5)
    assert recording.reports[0].dropped == {"wrong number of values": 1}
    assert prepare("recordings", "rooms").info.spec.modality == "csi"


def test_a_nexmon_capture_keeps_one_sender():
    records = b""
    for row in range(30):
        header = bytes(42) + b"\x11\x11\0\0" + bytes([row % 3 == 2]) * 6 + bytes(8)
        packet = header + np.array([[3 * k, 4 * k] for k in range(64)], "<i2").tobytes()
        records += struct.pack("<4I", 100, 10_000 * row, len(packet), len(packet)) + packet
    Path("room.pcap").write_bytes(b"\xd4\xc3\xb2\xa1" + bytes(20) + records[:-9])
    recording = read_recording("room.pcap", chip="43455c0")
    assert 10 ** (recording.signal[0] / 20) == pytest.approx(5 * np.r_[38:64, 1:27], rel=1e-5)
    assert (recording.reports[0].rows_read, recording.reports[0].rows_used) == (30, 20)


def intel(microseconds):
    """Three antennas and one stream, where every value is 3 + 4i."""
    bits = sum(0x0403 << (carrier * 51 + 3 + 16 * antenna) for carrier in range(30) for antenna in range(3))
    head = struct.pack("<IHHBB3BbBBHH", microseconds, 0, 0, 3, 1, 30, 30, 30, -90, 20, 0b100100, 192, 0)
    return struct.pack(">HB", 213, 0xBB) + head + bits.to_bytes(192, "little")


def test_an_intel_log_with_no_rate_decodes_but_needs_one_to_be_resampled():
    Path("log.dat").write_bytes(intel(5) * 20 + intel(5)[:50])
    recording = read_recording("log.dat")
    assert (recording.signal.shape, recording.rate_hz, recording.reports[0].dropped) == ((20, 90), None, {"cut off": 1})
    assert np.ptp(recording.signal) < 1e-4
    with pytest.raises(HardaError, match="--input-rate"):
        read_recording("log.dat", rate=10)
    assert len(read_recording("log.dat", rate=10, input_rate=20).signal) == 10


@pytest.mark.parametrize("name", ["noise.dat", "noise.pcap"])
def test_noise_is_refused(name):
    Path(name).write_bytes(b"\xd4\xc3\xb2\xa1" + np.random.default_rng(0).bytes(50_000))
    with pytest.raises(HardaError, match="no channel state"):
        read_recording(name, chip="4358")
