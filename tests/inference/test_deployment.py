import copy
import json
import pickle
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harda import Adapter, HardaError
from harda.data.sensors import IMU_CHANNELS
from harda.frontends import FRONTENDS
from harda.inference import export
from harda.model.info import OperatingPoint
from harda.networks import BACKBONES

LENGTH, STRIDE, RATE = 64, 24, 100
SIGNAL = (np.random.default_rng(0).normal(size=(2000, 6)) * np.linspace(0.1, 2, 2000)[:, None] + 0.5).astype(np.float32)
WINDOWS = np.lib.stride_tricks.sliding_window_view(SIGNAL, LENGTH, axis=0)[::STRIDE]
KINDS = [("cnn", name) for name, frontend in FRONTENDS.items() if not frontend.needs_phase]
KINDS += [("deepconvlstm", "shape"), ("wifi-small", "decimate"), ("tiny", "raw"), ("time-frequency", "raw")]
KINDS += [("cnn", None)]


def fit(backbone="cnn", frontend="raw", **more):
    facts = {"channels": IMU_CHANNELS, "rate_hz": RATE, "stride": STRIDE, "steps": 8, "batch_size": 8} | more
    adapter = Adapter(
        backbone=backbone, recipe="paper" if frontend else "auto", options={"frontend": frontend}, **facts
    )
    return adapter.fit(WINDOWS, np.array(["low", "high"])[np.arange(len(WINDOWS)) // 41], X_target=WINDOWS)


@pytest.fixture(scope="module", params=KINDS, ids=str)
def model(request):
    return fit(*request.param)


@pytest.fixture(scope="module")
def plain():
    return fit()


def probabilities(predictions):
    return np.array([each.probabilities for each in predictions])


@settings(derandomize=True, max_examples=8, deadline=None, database=None)
@given(cuts=st.lists(st.integers(0, 300), max_size=30), stamped=st.booleans())
def test_the_stream_in_any_chunking_equals_batch_prediction(model, cuts, stamped):
    stream, zero = model.stream(), 1.7e9 * stamped
    chunks = zip(
        np.split(SIGNAL[:300], sorted(cuts)), np.split(zero + np.arange(300) / RATE, sorted(cuts)), strict=True
    )
    got = [each for samples, times in chunks for each in stream.push(samples, times if stamped else None)]
    np.testing.assert_allclose(probabilities(got), model.predict_proba(WINDOWS[:10]), atol=1e-5)
    assert [each.label for each in got] == model.predict(WINDOWS[:10]).tolist()
    assert [each.end - zero for each in got] == pytest.approx((STRIDE * np.arange(10) + LENGTH) / RATE, abs=1e-5)


def check_export(model, windows):
    model.export("model.onnx")
    graph = onnx.load("model.onnx")
    assert (graph.ir_version, [(each.domain, each.version) for each in graph.opset_import]) == (8, [("", 18)])
    session = onnxruntime.InferenceSession("model.onnx")
    for size in (1, 2, 64):
        got = session.run(None, {"windows": np.ascontiguousarray(windows[:size])})[0]
        np.testing.assert_allclose(got, model.predict_proba(windows[:size]), atol=1e-4)
    dead = np.array(windows[:3])  # all of a device gives zeros, then half of its channels, then the other half
    dead[0] = dead[1, : dead.shape[1] // 2] = dead[2, dead.shape[1] // 2 :] = 0
    for got, expected in zip(session.run(None, {"windows": dead}), model.model_.outputs(dead), strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4, equal_nan=False)
    assert [path.name for path in Path().iterdir()] == ["model.onnx"]
    assert b"network.py" not in Path("model.onnx").read_bytes()
    return {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}


def test_onnx_agrees_at_any_batch_size(model):
    point = {"classes": ["high"], "threshold": 0.25, "least_seconds": [1.5], "gap_seconds": [2.0]}
    model = copy.copy(model)
    model.model_ = model.model_.with_info(events=OperatingPoint(**point))
    facts = check_export(model, WINDOWS)
    if model.settings_.recipe == "auto":
        assert Path("model.onnx").stat().st_size < 1e6
    assert (facts["classes"], facts["channels"]) == (["high", "low"], list(IMU_CHANNELS))
    assert (facts["window"], facts["stride"], facts["rate_hz"]) == (LENGTH, STRIDE, RATE)
    assert facts["events"] == point


@pytest.mark.parametrize("backbone", sorted(BACKBONES.keys() - {"dense", *(backbone for backbone, _ in KINDS)}))
def test_onnx_agrees_for_the_image_backbones(backbone):
    images = np.random.default_rng(0).uniform(0, 255, (64, 3, 8, 8)).astype(np.float32)
    model = Adapter(backbone=backbone, modality="image", steps=1, batch_size=4).fit(images, np.arange(64) % 2)
    assert check_export(model, images)["classes"] == [0, 1]


def test_an_export_that_disagrees_is_not_written(plain, monkeypatch):
    monkeypatch.setattr(
        plain.model_, "outputs", lambda windows: (np.zeros((len(windows), 2)), *np.zeros((2, len(windows))))
    )
    with pytest.raises(HardaError, match="differs from the model"):
        export.export_onnx(Path("model.onnx"), plain.model_)
    assert not list(Path().iterdir())


def test_lost_samples_are_bridged_and_a_gap_starts_anew(plain):
    ramp, times = np.linspace(0, 1, 200)[:, None] * np.ones(6), np.arange(200) / RATE
    whole = probabilities(plain.stream().push(ramp))
    kept = np.r_[:50, 55:120, 119, 118, 120:200]  # five lost, one repeated and one late
    np.testing.assert_allclose(probabilities(plain.stream().push(ramp[kept], times[kept])), whole, atol=1e-5)
    holes = np.where(np.arange(200)[:, None] % 50 == 7, np.nan, ramp)
    np.testing.assert_allclose(probabilities(plain.stream().push(holes)), whole, atol=1e-5)
    for jump in (10, -10):
        starts = [each.start for each in plain.stream().push(ramp, times + jump * (times >= 1))]
        assert starts == pytest.approx([0, 0.24, 1 + jump, 1.24 + jump])


def test_a_smoothed_stream_uses_only_the_past(plain):
    smoothed = probabilities(plain.stream(smooth=True).push(SIGNAL))
    for last in (5, 50):
        np.testing.assert_allclose(smoothed[last], plain.predict_proba(WINDOWS[: last + 1], smooth=True)[-1], atol=1e-5)
    assert not np.allclose(smoothed, plain.predict_proba(WINDOWS), atol=0.01)


def test_a_streams_memory_does_not_grow(plain):
    stream, sizes = plain.stream(smooth=True), []
    for _ in range(20):
        stream.push(SIGNAL[: 50 * STRIDE])
        sizes.append(len(pickle.dumps(stream)))
    assert max(sizes[10:]) - max(sizes[:10]) < 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((SIGNAL.T,), "transposed"),
        ((SIGNAL, np.arange(5)), "one time for each sample"),
        ((SIGNAL, np.arange(2000) * 10), "in seconds"),
        ((SIGNAL, np.arange(2000) / 400), "another rate"),
    ],
)
def test_a_wrong_push_is_named(plain, arguments, message):
    with pytest.raises(HardaError, match=message):
        plain.stream().push(*arguments)
