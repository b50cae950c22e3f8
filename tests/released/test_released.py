"""Files that a released harda wrote, from simulated signals and the embedded ones. Never write them anew."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import harda
from harda import load
from harda.data.sensors import IMU_CHANNELS
from harda.data.windows import WindowSpec
from harda.frontends import FRONTENDS
from harda.inference.inputs import options_for_model

FORMAT_1 = Path(__file__).parent / "format1"
FORMAT_2 = Path(__file__).parent / "format2"
RUNS = ["turned", "given-labels", "student", "wifi"]


def test_a_data_set_and_a_model_of_format_1_give_what_they_gave():
    dataset, expected = harda.Dataset(FORMAT_1 / "set.h5"), np.load(FORMAT_1 / "expected.npz")
    windows, model = dataset.windows("b", "test"), harda.load(FORMAT_1 / "model.safetensors")
    assert np.array_equal(windows, expected["windows"])
    assert np.array_equal(dataset.labels("b", "test"), expected["labels"])
    np.testing.assert_allclose(model.predict_proba(windows), expected["probabilities"], atol=1e-4)


@pytest.mark.parametrize("name", sorted(FRONTENDS.keys() & set(np.load(FORMAT_1 / "expected.npz"))))
def test_a_front_end_computes_what_it_did_when_released(name):
    expected = np.load(FORMAT_1 / "expected.npz")
    windows = torch.from_numpy(expected["windows"])
    frontend = FRONTENDS[name](WindowSpec(shape=(6, 64), channels=IMU_CHANNELS, rate_hz=100))
    frontend.fit(windows)
    np.testing.assert_allclose(frontend(windows)[0], expected[name], atol=1e-3)


def test_the_baseline_of_a_run_of_format_1_is_called_a_plain_network(harda):
    Path("run").mkdir()
    for name in ("model", "source_only"):
        shutil.copy(FORMAT_1 / "model.safetensors", f"run/{name}.safetensors")
    scores = {"weighted_f1": 0.5, "macro_f1": 0.5, "accuracy": 0.5, "f1_without_null": 0.5}
    Path("run/metrics.json").write_text(json.dumps({"format_version": 1, "scores": {"source_only": scores}}))
    assert "source only (one plain network)" in harda("inspect run").out
    harda("calibrate run --target b --out calibrated", FORMAT_1 / "set.h5")
    for run in ("run", "calibrated"):
        out = harda(f"evaluate {run} --target b --data", FORMAT_1 / "set.h5").out
        assert "source only (one plain network)" in out
    assert "verdict" not in json.loads(harda("evaluate run --target b --json --data", FORMAT_1 / "set.h5").out)


@pytest.mark.parametrize("command", ["train --source a", "adapt --source a --target b"])
def test_a_new_model_reads_raw_files_as_its_data_set_was_read(harda, dataset, command):
    for name, path in {"0.2": FORMAT_1 / "set.h5", "latest": dataset.path}.items():
        harda(f"{command} --steps 2 --out run-{name} --data", path)
        info = load(f"run-{name}").info_
        with_a_rate = info.model_copy(update={"spec": info.spec.model_copy(update={"rate_hz": 50.0})})
        assert options_for_model(with_a_rate, {}).as_in == name


@pytest.mark.parametrize("name", RUNS)
def test_a_run_of_format_2_gives_what_it_gave_also_once_saved_again(name):
    expected = np.load(FORMAT_2 / name / "expected.npz")
    harda.load(FORMAT_2 / name).save("again")
    for model in map(harda.load, (FORMAT_2 / name, "again")):
        np.testing.assert_allclose(model.predict_proba(expected["windows"]), expected["probabilities"], atol=1e-4)
        np.testing.assert_allclose(model.novelty(expected["windows"]), expected["novelty"], atol=1e-3)
        if "smoothed" in expected:
            smoothed = model.predict_proba(expected["windows"], smooth=True)
            np.testing.assert_allclose(smoothed, expected["smoothed"], atol=1e-3)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_of_format_2_calibrates_twice_and_keeps_its_anchor(name):
    expected, model = np.load(FORMAT_2 / name / "expected.npz"), harda.load(FORMAT_2 / name)
    windows = expected["windows"][:12]
    model.calibrate(windows).calibrate(windows, y_target=model.predict(windows)).save("new")
    new = harda.load("new")
    assert (new.predict(windows) == model.predict(windows)).mean() > 0.6
    anchor = new.model_.anchor.outputs(expected["windows"])
    np.testing.assert_allclose(anchor.probabilities, expected["probabilities"], atol=1e-4)
