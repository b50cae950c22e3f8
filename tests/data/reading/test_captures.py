import struct
from pathlib import Path

import numpy as np
import pytest

from harda import HardaError, read_packets, read_recording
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


def intel_of(number, receivers=3, senders=1, order=0b100100):
    """Chain r has the value 10 (r + 1) in its first stream, and 7 in the others. The signal is weak."""
    per_group = 3 + 16 * receivers * senders
    bits = sum(
        (7 if sender else 10 * (chain + 1)) << (group * per_group + 3 + 16 * (chain * senders + sender))
        for group, chain, sender in np.ndindex(30, receivers, senders)
    )
    size = 60 * receivers * senders + 12
    head = struct.pack("<I4xBB3BbBBHH", 10_000 * number, receivers, senders, 20, 0, 0, -127, 60, order, size, 0)
    return struct.pack(">HB", 21 + size, 0xBB) + head + bits.to_bytes(size, "little")


def test_an_intel_packet_owes_nothing_to_the_one_before():
    kinds = [{}, {"senders": 3}, {}, {"receivers": 2}, {}, {"order": 0b000110}, {"order": 0b111111}]
    Path("log.dat").write_bytes(b"".join(intel_of(number, **kind) for number, kind in enumerate(kinds)))
    packets = read_packets("log.dat")
    assert packets.dropped == {"an antenna is missing": 1}
    scale = 10 ** ((20 - 44 - 60) / 10) / 1400  # by get_scaled_csi.m, where 1400 is 10² + 20² + 30²
    expected = np.array([10, 20, 30]) * np.sqrt(scale / (10**-9.2 + 3 * scale))
    wanted = [expected, expected, expected, expected[::-1], expected]
    np.testing.assert_allclose(packets.csi[[0, 2, 3, 4, 5], ::30], wanted, rtol=1e-5)


def ten_bits(values):
    """Complex (subcarriers, streams, antennas), as a QCA9300 packs them."""
    numbers = np.column_stack([values.imag.ravel(), values.real.ravel()]).astype(int).ravel().tolist()
    return sum(number % 1024 << 10 * place for place, number in enumerate(numbers)).to_bytes(
        values.size * 5 // 2, "little"
    )


def channel(tones=56, streams=2, antennas=3):
    parts = np.random.default_rng(0).integers(-512, 512, (2, tones, streams, antennas))
    return parts[0] + 1j * parts[1]


def atheros(number, values, order="<", error=0):
    (tones, streams, antennas), packed, payload = values.shape, ten_bits(values), bytes(30)
    facts = 2**32 - 10_000 + 10_000 * number, len(packed), error, tones, antennas, streams, len(payload)
    return struct.pack(f"{order}HQH2xB3xBBB4xH", 25 + len(packed) + len(payload), *facts) + packed + payload


@pytest.mark.parametrize(("order", "mark", "tones", "first"), [("<", b"", 56, "-28"), (">", b"\xff", 114, "-58")])
def test_an_atheros_log_gives_each_antennas_first_stream(order, mark, tones, first):
    values = channel(tones)
    records = [atheros(0, values, order), atheros(1, values, order, error=1), atheros(2, values[:, :1], order)]
    Path("log.dat").write_bytes(mark + b"".join(records) + records[0][:40])
    packets = read_packets("log.dat")
    np.testing.assert_array_equal(packets.csi, [values[:, 0].T.ravel()] * 2)
    assert (packets.channels[0], packets.cleaning) == (f"antenna1_subcarrier{first}", "ratio")
    assert (np.diff(packets.times), packets.dropped) == (pytest.approx([0.02]), {"no channel state": 1, "cut off": 1})


def picoscenes(number, packed, device=0x9300, tones=56, version=2, order=0b100100):
    def segment(name, version, body):
        rest = bytes([len(name) + 1]) + name + b"\0" + struct.pack("<H", version) + body
        return struct.pack("<I", len(rest)) + rest

    head = struct.pack("<HbH20xHBBxB2xI", device, 1, 20, tones, 2, 3, order, len(packed))
    basic = segment(b"RxSBasic", 1, struct.pack("<HQ", device, 10_000 * number) + bytes(20))
    rest = struct.pack("<IHB", 0x20150315, 1, 2) + basic + segment(b"CSI", version, head + packed) + bytes(40)
    return struct.pack("<I", len(rest)) + rest


def test_picoscenes_gives_what_each_cards_own_tool_gives():
    Path("a.csi").write_bytes(b"".join(picoscenes(number, ten_bits(channel())) for number in range(3)))
    packets = read_packets("a.csi")
    np.testing.assert_array_equal(packets.csi[2], channel()[:, 0].T.ravel())
    assert packets.times.tolist() == [0, 0.01, 0.02]
    Path("b.csi").write_bytes(picoscenes(0, intel_of(0, senders=2)[23:], 0x5300, 30))
    np.testing.assert_array_equal(read_packets("b.csi").csi, [np.repeat([10, 20, 30], 30)])


@pytest.mark.parametrize(("kind", "message"), [({"device": 0x2000}, "device 0x2000"), ({"version": 9}, "version 9")])
def test_a_picoscenes_format_that_is_not_read_is_named(kind, message):
    Path("a.csi").write_bytes(picoscenes(0, ten_bits(channel()), **kind))
    with pytest.raises(HardaError, match=message):
        read_packets("a.csi")


@pytest.mark.parametrize("record", [atheros(0, channel()), picoscenes(0, ten_bits(channel())), intel_of(0)], ids=len)
def test_damage_in_the_middle_does_not_lose_the_rest_in_silence(record):
    Path("log.dat").write_bytes(record * 2 + bytes(8) + record * 100)
    with pytest.raises(HardaError, match=f"damaged at byte {2 * len(record):,}"):
        read_packets("log.dat")


def field(first, last, near, far):
    """Subcarrier k has the value 100 + k, and those that carry nothing have 0."""
    return [100 + k if near <= abs(k) <= far else 0 for k in range(first, last + 1)]


OLDER = "type,mac,secondary_channel,local_timestamp,noise_floor,len,data\n", "CSI_DATA,02,{second},{us},-90,{stated}"
NEWER = "type,mac,noise_floor,local_timestamp,len,data\n", "CSI_DATA,02,-90,{us},{stated}"
BARE = "", "CSI_DATA,1,02" + ",0" * 14 + ",{second},{us},0,0,0,{stated},0"


@pytest.mark.parametrize(
    ("form", "second", "stated", "values", "far"),
    [
        (OLDER, 0, 128, field(0, 31, 1, 26) + field(-32, -1, 1, 26), 26),
        (OLDER, 2, 384, field(-32, 31, 1, 26) + [9] * 128, 26),
        (OLDER, 1, 384, field(-32, 31, 1, 26), 26),
        (OLDER, 0, 128, field(-32, 31, 1, 26), 26),  # the silent subcarriers prove the column wrong
        (BARE, 2, 128, field(-32, 31, 1, 26), 26),
        (NEWER, 0, 128, field(-32, 31, 1, 28), 26),
        (NEWER, 0, 256, field(-32, 31, 1, 28) * 2, 26),
        (NEWER, 0, 256, field(-64, 63, 2, 58), 58),
        (NEWER, 0, 234, field(-58, 58, 2, 58), 58),
        (NEWER, 0, 114, field(0, 28, 1, 28) + field(-28, -1, 1, 28), 26),
    ],
)
def test_each_esp32_channel_holds_the_subcarrier_that_it_is_named_for(form, second, stated, values, far):
    data = ",".join(f"{value},0" for value in values)
    rows = [f'{form[1].format(second=second, us=us, stated=stated)},"[{data}]"\n' for us in (2**31 - 5, 5 - 2**31)]
    Path("log.csv").write_text("I (300) wifi: started\n" + form[0] + "".join(rows))
    packets = read_packets("log.csv")
    carriers = np.array([int(name.removeprefix("subcarrier")) for name in packets.channels])
    np.testing.assert_array_equal(packets.csi, [1j * (100 + carriers)] * 2)
    assert (carriers[0], carriers[-1], np.diff(packets.times)) == (-far, far, pytest.approx([1e-5]))


def test_a_newer_esp32_in_an_unknown_layout_is_refused():
    Path("log.csv").write_text(NEWER[0] + NEWER[1].format(us=0, stated=106) + f",{[5] * 106}")
    with pytest.raises(HardaError, match="no layout of subcarriers"):
        read_packets("log.csv")


def test_the_real_atheros_antennas_are_in_the_order_of_its_signal_strengths(real_data):
    packets = read_packets(real_data / "csi-captures/csiread_atheros.dat")
    power = np.square(np.abs(packets.csi)).reshape(401, 3, 56).mean(axis=2)
    assert power.mean(axis=0).argmax() == 1  # the log's headers give 38, 52 and 35 dB


def test_the_real_picoscenes_capture_equals_csireads_decoding(real_data):
    path = real_data / "csi-captures/csiread_picoscenes_qca9300.csi"
    (theirs := pytest.importorskip("csiread").Picoscenes(str(path), {"CSI": (56, 3, 1)}, if_report=False)).read()
    expected = theirs.raw["CSI"]["CSI"][..., 0].swapaxes(1, 2).reshape(1000, 168)
    np.testing.assert_array_equal(read_packets(path).csi, expected)


def test_intel_packets_of_the_rarer_width_are_left_out():
    wide = bytearray(intel_of(1))
    wide[22] = 0x08  # the high byte of its rate
    Path("log.dat").write_bytes(intel_of(0) + wide + intel_of(2))
    packets = read_packets("log.dat")
    assert (packets.times.tolist(), packets.dropped) == ([0, 0.02], {"another width": 1})


@pytest.mark.parametrize(("as_in", "levels"), [("latest", [20, 30, 10]), ("0.2", [10, 20, 30])])
def test_picoscenes_gives_each_chain_to_its_antenna(as_in, levels):
    frames = (picoscenes(number, intel_of(0, senders=2)[23:], 0x5300, 30, order=0b010010) for number in range(9))
    Path("a.csi").write_bytes(b"".join(frames))
    assert 10 ** (read_recording("a.csi", as_in=as_in).signal[0, ::30] / 20) == pytest.approx(levels, rel=1e-4)


def nexmon_at_80_mhz(*bands):
    """Each frame has the amplitude 1,000 + k at the subcarriers k of its band, and noise elsewhere."""
    carriers, records = np.fft.fftfreq(256, 1 / 256), b""
    for row, (low, high) in enumerate(bands):
        levels = np.where((low <= carriers) & (carriers < high), 1000 + carriers, 20)
        packet = bytes(42) + b"\x11\x11" + bytes(16) + np.c_[levels, 0 * levels].astype("<i2").tobytes()
        records += struct.pack("<4I", 100, 10_000 * row, len(packet), len(packet)) + packet
    Path("room.pcap").write_bytes(b"\xd4\xc3\xb2\xa1" + bytes(20) + records)
    return "room.pcap"


@pytest.mark.parametrize(
    ("usual", "rare", "carriers"),
    [
        ((-128, 128), (-64, 0), np.r_[-122:-1, 2:123]),
        ((0, 128), (64, 128), 64 + np.r_[-58:-1, 2:59]),
        ((-64, 0), (-128, 128), -32 + np.r_[-26:0, 1:27]),
    ],
)
def test_nexmon_gives_only_the_band_that_most_frames_fill(usual, rare, carriers):
    packets = read_packets(nexmon_at_80_mhz(usual, rare, usual), "43455c0")
    np.testing.assert_array_equal(packets.csi, [1000 + carriers] * 2)
    assert packets.dropped == {"another width": 1}
    assert len(read_recording("room.pcap", chip="43455c0", as_in="0.2").channels) == 242


def test_a_c6s_rows_are_read_under_the_older_chips_header():
    radio = "sig_mode mcs bandwidth smoothing not_sounding aggregation stbc fec_coding sgi noise_floor ampdu_cnt"
    header = f"type id mac rssi rate {radio} channel secondary_channel local_timestamp ant sig_len rx_state len"
    data = ",".join(f"0,{99 + carrier if 1 <= abs(carrier) <= 26 else 0}" for carrier in range(-32, 32))
    rows = [f'CSI_DATA,{n},02:00,-40,11,-96,32,4,11,{10_000 * n},47,0,128,0,"[{data}]"' for n in range(3)]
    Path("a.csv").write_text("\n".join([",".join([*header.split(), "first_word", "data"]), *rows]))
    packets = read_packets("a.csv")
    assert (packets.times.tolist(), abs(packets.csi[0, 0])) == ([0, 0.01, 0.02], 99 - 26)
