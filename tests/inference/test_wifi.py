"""Captures of a simulated room, through `prepare`, `adapt`, `predict`, the stream and the export."""

import doctest
import re
import shlex
import struct
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

from harda import Adapter, Dataset, HardaError, load, read_packets, read_recording
from harda.augment import augmentations
from harda.data.phase import phase_names
from harda.data.windows import WindowSpec
from harda.data_prep import prepare
from harda.frontends import FRONTENDS, new_frontend

CARRIERS = np.r_[-28:0, 1:29]
AMPLITUDES = tuple(f"antenna1_subcarrier{carrier:+}" for carrier in CARRIERS)
SPEC = WindowSpec(shape=(112, 50), channels=AMPLITUDES + phase_names(AMPLITUDES, "line"), rate_hz=50, modality="csi")


def room(times, doppler_hz):
    """One still path, and a weaker one that is reflected by a moving body: (packets, subcarriers)."""
    return 1 + 0.3 * np.exp(1j * (2 * np.pi * doppler_hz * times[:, None] + 0.4 * CARRIERS))


def capture(path, doppler_hz, rate_hz=120, seconds=7):
    """An Atheros log of one antenna, with uneven stamps, lost packets, a pause, and a card's errors of phase."""
    rng = np.random.default_rng(list(path.encode()))
    times = np.cumsum(rng.uniform(0.6, 1.4, seconds * rate_hz) / rate_hz)
    times = (times + (times > 4))[rng.random(len(times)) > 0.03]
    errors = np.exp(1j * (rng.uniform(-3, 3, (len(times), 1)) + rng.uniform(-0.1, 0.1, (len(times), 1)) * CARRIERS))
    csi = 200 * room(times, doppler_hz) * errors + rng.normal(0, 15, (*errors.shape, 2)) @ [1, 1j]
    numbers = np.stack([csi.imag, csi.real], axis=2).round().astype(int).reshape(len(times), -1, 1)
    packed = np.packbits((numbers >> np.arange(10) & 1).reshape(len(times), -1), axis=1, bitorder="little")
    heads = (struct.pack("<HQH6xBBB6x", 165, round(1e6 * time), 140, 56, 1, 1) for time in times)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(b"".join(head + row.tobytes() for head, row in zip(heads, packed, strict=True)))


@pytest.fixture
def rooms():
    for name, doppler_hz in {"hall/walk": 9, "hall/sit": -9, "lab/monday": 9}.items():
        capture(f"rooms/{name}.dat", doppler_hz)


def windows_of(*dopplers_hz):
    csi = np.stack([room(np.arange(50) / 50, hz).T for hz in dopplers_hz])
    return torch.from_numpy(np.hstack([20 * np.log10(np.abs(csi)), np.angle(csi)]).astype(np.float32))


def test_only_the_phase_tells_an_approach_from_a_retreat():
    features = FRONTENDS["phase-doppler"](SPEC)(windows_of(12.5, -12.5)).mean(dim=2)
    power, direction = features[:, :8], features[:, 16:]
    assert power.argmax(dim=1).tolist() == [3, 3]  # four cycles in a frame of 16 samples
    assert direction[:, 3].tolist() == pytest.approx([1, -1], abs=0.01)


@pytest.mark.parametrize("name", ["raw", "doppler", "lags"])
def test_every_other_front_end_sees_amplitudes_only(name):
    windows = windows_of(5, 9)
    alone = FRONTENDS[name](WindowSpec(shape=(56, 50), rate_hz=50))(windows[:, :56])
    torch.testing.assert_close(new_frontend(name, SPEC)(windows), alone)


def test_an_augmented_phase_stays_with_its_own_amplitude():
    values = torch.rand(4, 56, 50, generator=torch.Generator().manual_seed(0))
    windows, rng = torch.cat([values, values], dim=1), np.random.default_rng(0)
    for augment in augmentations({"warp": {"sd": 0.2}, "vigour": {"sd": 0.3}, "narrow_band": {}}, SPEC):
        windows = augment(windows, rng)
    torch.testing.assert_close(windows[:, 56:], windows[:, :56])
    assert not torch.allclose(windows[:, :56], values, atol=0.1)


@pytest.mark.usefixtures("rooms")
def test_amplitudes_are_given_unless_the_phase_is_asked_for(harda):
    assert read_recording("rooms/lab/monday.dat").channels == AMPLITUDES
    assert read_recording("rooms/lab/monday.dat", phase=True).channels == SPEC.channels
    dataset = prepare("recordings", "rooms", window=1, channels=AMPLITUDES[:9])
    assert dataset.has_phase
    assert dataset.windows("lab", "train").shape[1:] == (9, 50)
    harda("adapt --source hall --target lab --recipe paper --steps 2 --out run")
    assert load("run").spec_.channels == AMPLITUDES[:9]


def test_the_phase_front_end_says_when_there_is_no_phase(dataset, harda):
    Path("phase.toml").write_text('frontend = "phase-doppler"')
    assert "holds no phase" in harda("adapt --source a --target b --config phase.toml", fails=True).err


@pytest.mark.usefixtures("rooms")
def test_the_pages_example_learns_from_the_phase_and_exports(harda, capsys):
    page = (Path(__file__).parents[2] / "docs/wifi.md").read_text()
    for language, code in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if language == "toml":
            Path("phase.toml").write_text(code + "members = 1\nsteps = 40\n")
        for line in code.splitlines() if language == "sh" else ():
            harda("", *shlex.split(line)[1:])
        if language == "python":
            exec(code, {})
    assert set(capsys.readouterr().out.split()[1::2]) == {"walk"}
    for example in doctest.DocTestParser().get_examples(read_packets.__doc__):
        exec(example.source, {"harda": sys.modules["harda"]})
    assert "macro F1" in harda("evaluate run --target hall").out
    model, windows = load("run"), np.asarray(Dataset("data/recordings.h5", phase=True).windows("hall", "train"))
    model.export("model.onnx")
    exported = onnxruntime.InferenceSession("model.onnx").run(None, {"windows": windows})[0]
    np.testing.assert_allclose(exported, model.predict_proba(windows), atol=1e-4)


@pytest.mark.parametrize(("frontend", "rate_hz"), [("doppler", 120), ("phase-doppler", 120), ("phase-doppler", 45)])
@pytest.mark.usefixtures("rooms")
def test_live_packets_give_what_predict_gives_on_their_capture(frontend, rate_hz):
    dataset = Dataset(prepare("recordings", "rooms", window=1).path, phase=frontend == "phase-doppler")
    facts = {"channels": dataset.info.spec.channels, "rate_hz": 50, "stride": 25, "modality": "csi"}
    model = Adapter(recipe="paper", steps=3, options={"frontend": frontend}, **facts)
    model.fit(dataset.windows("hall", "train"), dataset.labels("hall", "train"))
    capture("new.dat", 4, rate_hz)
    packets, stream, wanted = read_packets("new.dat"), model.stream(), model.timeline("new.dat").windows
    chunks = zip(np.array_split(packets.csi, 60), np.array_split(packets.times, 60), strict=True)
    got = [each for csi, times in chunks for each in stream.push(csi, times)] + stream.flush()
    assert [each.start for each in got] == pytest.approx(wanted["start"].tolist())
    assert [each.confidence for each in got] == pytest.approx(wanted["confidence"].tolist(), abs=1e-4)
    with pytest.raises(HardaError, match="56 channels"):
        stream.push(packets.csi[:, :30], packets.times)
