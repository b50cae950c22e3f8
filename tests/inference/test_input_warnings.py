import io
import sys
from pathlib import Path

import numpy as np
import pytest

from harda.cli import main

ACC, GYRO = ["acc_x", "acc_y", "acc_z"], ["gyro_x", "gyro_y", "gyro_z"]


def test_a_sound_recording_gets_no_warning(worn, day):
    assert worn.timeline(day()).warnings == []


@pytest.mark.parametrize(
    ("columns", "spoil", "message"),
    [
        (ACC, lambda acc: acc - acc.rolling(100, center=True, min_periods=1).mean(), "Gravity: acc lacks it"),
        (ACC, lambda acc: acc * [-1, -1, 1], "as if its (-x, -y, z) were the model's"),
        (GYRO, lambda gyro: gyro * 0, "Dead channel: gyro_x, gyro_y, gyro_z never changes"),
    ],
)
def test_predict_names_a_fault_of_the_recording(worn, day, columns, spoil, message):
    table = day()
    table[columns] = spoil(table[columns])
    assert message in worn.timeline(table).warnings[0]


def test_windows_with_an_absurd_value_are_left_out_and_spoil_no_others(worn, day):
    table = day()
    table.loc[510, "gyro_x"] = 1e30
    timeline = worn.timeline(table, smooth=True)
    assert sorted(set(range(59)) - set(timeline.windows["start"])) == [9, 10]
    assert np.isfinite(timeline.windows["confidence"]).all()
    assert "Left out 2 window(s)" in timeline.warnings[0]


def test_a_recording_is_read_at_the_models_rate_whatever_rate_is_asked(worn, day):
    assert worn.timeline(day(rate_hz=100), rate=100).seconds.sum() == pytest.approx(60)


@pytest.fixture
def week(worn, day):
    worn.save_model(Path("run/model.safetensors"))
    Path("week").mkdir()
    day().to_csv("week/monday.csv", index=False)


@pytest.mark.usefixtures("week")
def test_predict_names_the_files_that_it_skips(harda):
    Path("week/tuesday.csv").write_text("time,acc_x,acc_y,acc_z\n")
    assert "tuesday.csv" in harda("predict run week").err


@pytest.mark.usefixtures("week", "dataset")
@pytest.mark.parametrize(
    "line",
    [
        "predict run week --out week/monday.csv",
        "predict run week --out run/model.safetensors",
        "predict run/model.safetensors week --out run/metrics.json",
        "predict run week --out data/arrays.h5",
        "export run --out run/model.safetensors",
        "prepare watch --out run/model.safetensors",
        "prepare arrays arrays.npz --out arrays.npz",
        "prepare recordings . --out week/monday.csv",
        "calibrate run/model.safetensors week --out run",
    ],
)
def test_force_replaces_no_input_model_or_data_set(harda, line):
    Path("run/metrics.json").write_text("{}")
    before = {path: path.read_bytes() for path in Path().rglob("*.*")}
    assert "Choose another --out" in harda(f"{line} --force", fails=True).err
    assert {path: path.read_bytes() for path in Path().rglob("*.*")} == before


@pytest.mark.usefixtures("week")
def test_export_refuses_the_suffix_of_another_format(harda):
    assert "Use model.onnx" in harda("export run --out model.tflite", fails=True).err
    assert not Path("model.tflite").exists()


def test_a_console_that_lacks_a_letter_gets_its_escape(store, arrays, monkeypatch):
    store(arrays | {"y": np.where(arrays["y"] == "mid", "歩く→é", arrays["y"])})
    monkeypatch.setattr(sys, "stdout", console := io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True))
    monkeypatch.setattr(sys, "argv", ["harda", "inspect", "data/arrays.h5"])
    with pytest.raises(SystemExit, match="0"):
        main()
    assert r"\u6b69\u304f>é" in console.buffer.getvalue().decode("cp1252")
