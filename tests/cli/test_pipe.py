import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import Adapter, read_packets
from harda.data.phase import phase_names
from harda.data.reading.captures.esp32 import LiveLog
from harda.inference.live_text import arriving_lines

EXAMPLES = Path(__file__).parents[2] / "examples" / "live"


class Trickle(io.BytesIO):
    """A pipe that gives a few bytes at a time."""

    def read1(self, size=-1):
        return super().read1(1500)


@pytest.fixture
def pipe(harda, monkeypatch):
    def run(text, *options, **more):
        content = text if isinstance(text, bytes) else text.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(Trickle(content)))
        return harda("predict run -", *options, **more)

    return run


@pytest.fixture
def table(worn, day):
    worn.save_model(Path("run"))
    return day()[1300:1700].round(4).reset_index(drop=True).assign(time=np.arange(400) / 50)


def assert_same(result, wanted, zero=0):
    got = pd.read_csv(io.StringIO(result.out))
    assert list(got) == ["start", "end", "label", "confidence", "novelty"]
    assert got["label"].tolist() == wanted["label"].tolist()
    np.testing.assert_allclose(got["start"] - zero, wanted["start"], atol=1e-3)
    np.testing.assert_allclose(got["confidence"], wanted["confidence"], atol=2e-4)


def bare(table, **options):
    return table.drop(columns="time").to_csv(index=False, header=False, **options)


LAYOUTS = {
    "csv": lambda table: table.to_csv(),
    "a title, semicolons and decimal commas": lambda table: (
        "\ufeffMy walk\r\n\r\n"
        + table.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    ),
    "tabs and no header": lambda table: bare(table, sep="\t"),
    "a board's messages": lambda table: "boot 0x13 ok\n" + bare(table[:99]) + "battery low\n" + bare(table[99:]),
    "milliseconds": lambda table: table.assign(time=20 * table.index).to_csv(index=False),
    "dates": lambda table: table.assign(time=pd.to_datetime(20 * table.index, unit="ms")).to_csv(index=False),
    "a column that is often empty": lambda table: table.assign(note=["", "a"] * 200).to_csv(index=False),
    "json objects": lambda table: table.to_json(orient="records", lines=True),
    "json lists": lambda table: "\n".join(map(json.dumps, table.to_numpy()[:, :6].tolist())),
    "json chunks": lambda table: "\n".join(
        json.dumps(table[row : row + 25].to_dict("list")) for row in range(0, 400, 25)
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_pipe_gives_the_rows_of_predict(pipe, worn, table, layout):
    assert_same(pipe(LAYOUTS[layout](table)), worn.timeline(table).windows)


def test_a_faster_device_with_a_gap_gives_the_rows_of_predict(pipe, worn, table, day):
    fast = day(rate_hz=200)[5000:7000].drop(range(5900, 6100))
    assert_same(pipe(fast.to_csv(index=False)), worn.timeline(fast).windows)
    result = pipe(bare(fast[:800]), "--input-rate", 200)
    assert_same(result, worn.timeline(fast[:800]).windows, zero=-25)


def test_json_rows_are_those_of_a_file(pipe, harda, table):
    table.to_csv("walk.csv", index=False)
    ours, theirs = (
        [json.loads(line) for line in result.out.splitlines()]
        for result in (pipe(table.to_csv(index=False), "--json"), harda("predict run walk.csv --json"))
    )
    assert len(ours) == 7
    assert ours == [pytest.approx(row, abs=2e-4) for row in theirs]


def test_a_row_is_written_as_its_window_completes(pipe, table, monkeypatch):
    read = []
    monkeypatch.setattr("harda.cli.pipe.write_table", lambda *_, **__: read.append(sys.stdin.buffer.tell()))
    pipe(text := bare(table))
    assert len(read) == 7
    assert read[0] < len(bare(table[:100])) + 1500 < len(text) / 2


def test_a_broken_line_is_a_lost_sample(pipe, worn, table):
    result = pipe(bare(table[:120]) + "0.1,0.2\n" + bare(table[121:]))
    assert_same(result, worn.timeline(table.drop(120)).windows)
    assert "count as lost" in result.err


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "", "no rows of numbers"),
        ("1,2,3\n" * 200, "", "has 3 values a row, and the model takes 6"),
        ("ax,ay,az\n" + "1,2,3\n" * 200, "", "gyro_x"),
        ("1,2,3,4,5,6\n" * 20, "", "as long as a window"),
        ("1,2,3,4,5,6\n" * 20, "--columns a,b", "has 2 names"),
        ("1" * 200_000, "", "line of over"),
        ("", "--segments", "for files"),
        ("", "--chip 4339", "--chip is for files"),
    ],
    ids=range(8),
)
def test_a_mistake_is_named(pipe, table, text, options, message):
    assert message in pipe(text, *options.split(), fails=True).err


def test_a_letter_or_a_line_end_may_be_cut_between_two_reads():
    text = "a" * 1499 + "²\n" + "b" * 1497 + "\r\nc"
    assert [line for lines in arriving_lines(Trickle(text.encode())) for line in lines] == text.split()


def esp32_log(times):
    """Simulated packets of an older chip, among a second sender's and the chip's own messages."""
    rng, lines = np.random.default_rng(0), ["I (312) wifi: connected"]
    for number, seconds in enumerate(times):
        values = (20 + 8 * np.sin(seconds * (1 + seconds % 4) + np.arange(128)) + rng.normal(0, 1, 128)).astype(int)
        for sender in ("02:00:00:00:00:01", "02:00:00:00:00:02")[: 1 + (number % 5 == 0)]:
            stamp = (round(1e6 * seconds) - 3_000_000) % 2**32  # which wraps
            radio = f"{sender},-40,11,1,0,0,1,1,0,0,0,0,-96,0,6,0,{stamp},0,47,0"
            lines.append(f'CSI_DATA,{number},{radio},128,0,"{values.tolist()}"'.replace(" ", ""))
    return "\n".join(lines)


def wifi_model(channels, phases):
    channels += phase_names(channels, "line") * phases
    windows = np.random.default_rng(0).normal(25, 3, (20, len(channels), 25))
    facts = {"channels": channels, "rate_hz": 25, "stride": 25, "modality": "csi"}
    model = Adapter(recipe="paper", steps=2, **facts).fit(windows, ["a", "b"] * 10)
    model.save_model(Path("run"))
    return model


@pytest.mark.parametrize("phases", [False, True])
def test_an_esp32_that_stalls_as_it_starts_gives_the_rows_of_its_capture(pipe, phases):
    times = np.r_[0.2 * np.arange(15), 2.81 + 0.001 * np.arange(150), 3 + 0.01 * np.arange(400)]
    Path("log.csv").write_text(log := esp32_log(times))
    wanted = wifi_model(read_packets("log.csv").channels, phases).timeline("log.csv").windows
    assert_same(pipe(log, "--input-rate", 100), wanted)


def test_a_real_esp32_log_gives_the_packets_of_its_file(real_data):
    path, log = real_data / "csi-captures" / "esp32_csi.csv", LiveLog("log")
    parts = [part for line in path.read_text().splitlines()[:200] if (part := log.read([line]))]
    csi, times = np.vstack([part.csi for part in parts]), np.concatenate([part.times for part in parts])
    assert len(times) > 190
    np.testing.assert_array_equal(csi, read_packets(path).csi[: len(csi)])
    np.testing.assert_allclose(times, read_packets(path).times[: len(csi)], atol=1e-6)


@pytest.fixture
def example():
    started = []

    def start(name, *arguments):
        started.append(subprocess.Popen([sys.executable, EXAMPLES / name, *arguments], stdout=subprocess.PIPE))
        return started[-1].stdout

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_the_example_for_a_serial_port(pipe, worn, table, example):
    pytest.importorskip("serial")
    select, tty = pytest.importorskip("select"), pytest.importorskip("tty")
    board, port = os.openpty()
    tty.setraw(port)
    printed = example("from_serial.py", os.ttyname(port), "115200")
    for _ in range(600):  # opening a port empties it
        os.write(board, b"ready\n")
        if select.select([printed], [], [], 0.05)[0]:
            break
    os.write(board, (bare(table) + "end\n").encode())
    assert_same(pipe(b"".join(iter(printed.readline, b"end\n"))), worn.timeline(table).windows)
    os.close(board)
    os.close(port)


def test_the_example_for_lab_streaming_layer(pipe, worn, table, example, monkeypatch):
    Path("lsl.cfg").write_text(  # which keeps it on loopback
        "[multicast]\nResolveScope = machine\nMachineAddresses = {127.0.0.1}\nListenAddress = 127.0.0.1\n"
        "[lab]\nKnownPeers = {127.0.0.1}\n[ports]\nIPv6 = disable\n"
    )
    monkeypatch.setenv("LSLAPICFG", str(Path("lsl.cfg").resolve()))
    pylsl, name = pytest.importorskip("pylsl"), f"wrist-{os.getpid()}"
    outlet = pylsl.StreamOutlet(pylsl.StreamInfo(name, "IMU", 6, 50, "double64", name))
    printed = example("from_lsl.py", name)
    assert outlet.wait_for_consumers(30)
    for *sample, seconds in table.to_numpy().tolist():
        outlet.push_sample(sample, 1000 + seconds)
    text = b"".join(printed.readline() for _ in range(400))
    result = pipe(text, "--columns", "time,acc_x,acc_y,acc_z,gyro_x,gyro_y,gyro_z")
    assert_same(result, worn.timeline(table).windows, zero=1000)


def test_the_pipe_gives_the_events_of_a_file(pipe, harda, fall_detector, stumbling):
    fall_detector.save_model(Path("run"))
    Path("walk.csv").write_text(text := stumbling(1, 52).drop(columns="label").to_csv(index=False))
    got, wanted = (
        pd.read_csv(io.StringIO(each.out)) for each in (pipe(text, "--events"), harda("predict run walk.csv --events"))
    )
    assert len(got) == 3  # the last of which is still going on at the end
    pd.testing.assert_frame_equal(got, wanted, atol=2e-4)


def test_with_adapt_the_pipe_is_an_adapting_stream(pipe, worn, table, day):
    table = day()[900:2100].round(4)
    wanted = pd.DataFrame(map(vars, worn.stream(adapt=True).push(table)))
    assert_same(pipe(table.to_csv(index=False), "--adapt"), wanted)
    assert not np.allclose(wanted["confidence"], worn.timeline(table).windows["confidence"], atol=1e-3)
