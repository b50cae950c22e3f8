import os
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view

from harda import Adapter, data_prep
from harda.cli import main
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS

# Tests run side by side, and results repeat bit for bit only at one thread count.
os.environ["OMP_NUM_THREADS"] = "1"
torch.set_num_threads(1)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell has its background jobs ignore Ctrl-C


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real_data():
    if not os.environ.get("HARDA_TEST_DATA"):
        pytest.skip("HARDA_TEST_DATA is not set")
    return Path(os.environ["HARDA_TEST_DATA"])


@pytest.fixture
def waves():
    """Simulated windows, (count, 3, 32), whose class is their frequency."""

    def make(count=60, seed=0, gain=1.0, offset=0.0):
        rng = np.random.default_rng(seed)
        labels = np.arange(count) % 3
        phases = rng.uniform(0, 2 * np.pi, (count, 3, 1))
        x = np.sin((0.25 + 0.6 * labels)[:, None, None] * np.arange(32) + phases) + rng.normal(0, 0.1, (count, 3, 32))
        return (gain * x + offset).astype(np.float32), np.array(["slow", "mid", "fast"])[labels]

    return make


@pytest.fixture
def arrays(waves):
    """The contents of an npz with domains a, b and c. A model of a fails on b unless it adapts."""
    parts = [waves(90, 0), waves(90, 1, gain=0.3, offset=4.0), waves(90, 2, gain=2.0)]
    return {
        "x": np.concatenate([x for x, _ in parts]),
        "y": np.concatenate([y for _, y in parts]),
        "domain": np.repeat(["a", "b", "c"], 90),
        "split": np.tile(np.repeat(["train", "test"], [60, 30]), 3),
    }


@pytest.fixture
def store():
    def make(arrays, out="data/arrays.h5"):
        np.savez("arrays.npz", **arrays)
        return data_prep.prepare("arrays", "arrays.npz", out)

    return make


@pytest.fixture
def dataset(store, arrays):
    return store(arrays)


@dataclass
class Result:
    code: int
    out: str
    err: str


@pytest.fixture
def harda(monkeypatch, capsys):
    """Run the command in this process. It must succeed, or with `fails`, end in a short message."""

    def run(line, *more, fails=False):
        monkeypatch.setattr(sys, "argv", ["harda", *line.split(), *map(str, more)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        code = stop.value.code
        if fails:
            assert isinstance(code, str), err
            assert len(code.splitlines()) <= 2
            return Result(1, out, code)
        assert not code, (code, err)
        return Result(0, out, err)

    return run


@pytest.fixture
def new_process():
    def run(*arguments):
        done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def same_weights():
    def compare(first, second):
        ours, theirs = first.model_.state_dict(), second.model_.state_dict()
        return ours.keys() == theirs.keys() and all(torch.equal(ours[name], theirs[name]) for name in ours)

    return compare


@pytest.fixture(scope="session")
def watch(tmp_path_factory):
    """Real windows and labels of one arm, from the embedded set."""
    dataset = data_prep.prepare("watch", out=tmp_path_factory.mktemp("watch") / "watch.h5", by="arm")

    def take(arm, split="train", every=4):
        return np.asarray(dataset.windows(arm, split))[::every], dataset.labels(arm, split)[::every]

    return take


@pytest.fixture(scope="session")
def day():
    """A simulated minute at 50 Hz in g and rad/s: walking upright, then sitting."""

    def make(seed=1, rate_hz=50):
        times = np.arange(60 * rate_hz) / rate_hz
        walking = (times < 30)[:, None]
        signal = np.sin(2 * np.pi * 1.8 * times[:, None] + np.arange(6)) * np.where(walking, 0.4, 0.03)
        signal[:, :3] += np.where(walking, [0.1, 1, 0.1], [0.7, 0.2, 0.7])
        signal += np.random.default_rng(seed).normal(0, 0.02, signal.shape)
        return pd.DataFrame(signal, columns=IMU_CHANNELS).assign(time=times)

    return make


@pytest.fixture(scope="session")
def worn(day):
    windows = sliding_window_view(day(0).to_numpy()[:, :6], 100, axis=0)[::50]
    facts = {"channels": IMU_CHANNELS, "units": IMU_UNITS, "rate_hz": 50, "stride": 50}
    return Adapter(recipe="paper", steps=30, **facts).fit(windows, np.where(np.arange(59) < 30, "walk", "sit"))


@pytest.fixture(scope="session")
def stumbling():
    """A simulated recording at 16 Hz: walking, with a fall of 2 s every `every` seconds from 10 s on."""

    def make(seed=0, seconds=240, every=20, gain=1.0):
        rng, times = np.random.default_rng(seed), np.arange(16 * seconds) / 16
        falls = (times >= 10) & ((times - 10) % every < 2)
        signal = 0.3 * np.sin(2 * np.pi * times[:, None] + np.arange(3)) + rng.normal(0, 0.05, (len(times), 3))
        signal += falls[:, None] * np.sin(10 * np.pi * times[:, None] + np.arange(3))
        table = pd.DataFrame(gain * signal + [0, 0, 1], columns=["acc_x", "acc_y", "acc_z"])
        return table.assign(time=times, label=np.where(falls, "fall", "Null"))

    return make


@pytest.fixture(scope="session")
def windows_of():
    """The windows of such a recording, 2 s long and 0.5 s apart, with the label of each one's middle."""

    def cut(table):
        windows = sliding_window_view(table.iloc[:, :3].to_numpy(np.float32), 32, axis=0)[::8]
        return windows, table["label"].to_numpy(str)[16::8][: len(windows)]

    return cut


@pytest.fixture(scope="session")
def fall_detector(stumbling, windows_of):
    facts = {"channels": "acc_x,acc_y,acc_z", "units": "g,g,g", "rate_hz": 16, "stride": 8, "modality": "imu"}
    model = Adapter(events=["Fall"], false_alarms="2/day", steps=30, options={"members": 1}, **facts)
    return model.fit(*windows_of(stumbling()))
