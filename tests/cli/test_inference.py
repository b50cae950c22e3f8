import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import Adapter, HardaError, load


def motion(seconds, rate_hz, hz):
    """Simulated acceleration in g, whose activity is its frequency."""
    times = np.arange(round(seconds * rate_hz)) / rate_hz
    return np.sin(2 * np.pi * hz * times[:, None] + [0, 1, 2]) * [0.5, 0.3, 0.2] + [0, 0, 1]


@pytest.fixture(scope="module")
def shipped():
    signals = [np.lib.stride_tricks.sliding_window_view(motion(40, 20, hz), 40, axis=0)[::20] for hz in (1.1, 4.3)]
    facts = {"channels": ["accX", "accY", "accZ"], "units": ["m/s²"] * 3, "rate_hz": 20, "stride": 20}
    return Adapter(recipe="paper", steps=60, **facts).fit(
        9.80665 * np.concatenate(signals), np.repeat(["=walk", "run"], 39)
    )


@pytest.fixture(autouse=True)
def _files(_in_an_empty_folder, shipped):
    shipped.save("run")
    signal = np.vstack([motion(30, 100, 1.1), motion(10, 100, 4.3), motion(10, 100, 4.3)])
    times = 500 + np.arange(5000) / 100 + 60 * (np.arange(5000) >= 4000)
    columns = {"Time (s)": times, "Z (g)": signal[:, 2], "Y (g)": signal[:, 1], "X (g)": signal[:, 0], "pulse": 60}
    pd.DataFrame(columns).to_csv("day.csv", index=False)


def test_predict_converts_rate_units_and_order(harda):
    result = harda("predict run day.csv")
    table = pd.read_csv(io.StringIO(result.out))
    assert list(table) == ["start", "end", "label", "confidence", "novelty"]
    assert table["start"].tolist() == [*range(500, 539), *range(600, 609)]
    assert (table["end"] - table["start"] == 2).all()
    assert table["label"][:29].eq("'=walk").all()
    assert table["label"][30:].eq("run").all()
    assert "Warning" not in result.err


def test_a_unit_that_the_file_or_the_model_lacks_is_told_from_the_values(shipped):
    expected = shipped.timeline("day.csv").windows
    Path("bare.csv").write_text(Path("day.csv").read_text().replace(" (g)", ""))
    timeline = shipped.timeline("bare.csv")
    pd.testing.assert_frame_equal(timeline.windows, expected)
    assert "It looks like g, and was converted to m/s2" in timeline.warnings[0]
    unsure = load("run")
    unsure.model_ = unsure.model_.with_info(spec=unsure.spec_.model_copy(update={"units": None}))
    pd.testing.assert_frame_equal(unsure.timeline("day.csv").windows, expected)


def test_segments_tile_the_time_and_end_at_gaps(harda):
    out = harda("predict run day.csv --segments --smooth --out segments.csv").out
    table = pd.read_csv("segments.csv")
    assert table[["start", "end"]].to_numpy().ravel() == pytest.approx([500, 530, 530, 540, 600, 610], abs=0.5)
    assert "0:00:30" in out
    assert "already exists" in harda("predict run day.csv --out segments.csv", fails=True).err
    assert "input as well" in harda("predict run day.csv --out day.csv --force", fails=True).err


def test_predict_warns_of_strange_input_and_names_what_is_missing(harda):
    Path("milli.csv").write_text(Path("day.csv").read_text().replace("(g)", "(mg)"))
    assert "says mg for acc, but gravity reads 1" in harda("predict run milli.csv", fails=True).err
    warnings = harda("predict run milli.csv --units acc=mg").err
    assert "far from what the model was adapted to" in warnings
    assert "One class" in warnings
    Path("gyro.csv").write_text(Path("day.csv").read_text().replace("(g)", "(rad/s)"))
    assert "lacks the channels acc_x" in harda("predict run gyro.csv", fails=True).err
    pd.read_csv("day.csv")[:100].to_csv("short.csv", index=False)
    assert "no stretch as long as one window" in harda("predict run short.csv", fails=True).err


def test_calibrate_and_export_from_the_command_line(harda):
    assert "seems to hold every activity" in harda("calibrate run day.csv --out mine --steps 5").out
    assert "own folder" in harda("calibrate run day.csv --out run --force", fails=True).err
    assert json.loads(harda("inspect mine --json").out)["target"]["coverage"] == 1
    assert "agrees with the torch model" in harda("export mine --out mine.onnx").out
    assert "already exists" in harda("export mine --out mine.onnx", fails=True).err


def test_calibration_mends_a_shift_and_leaves_the_shipped_model_alone(waves):
    model = Adapter(recipe="paper", steps=60).fit(*waves())
    shifted, truth = waves(seed=1, gain=0.3, offset=4.0)
    assert model.calibrate(shifted, steps=20).score(shifted, truth) > 0.9
    assert model.score(shifted, truth) < 0.5
    with pytest.raises(HardaError, match="cannot smooth"):
        model.predict(shifted, smooth=True)


def test_calibrating_on_one_real_activity_does_not_ruin_the_model(watch):
    model = Adapter(recipe="paper", steps=150).fit(*watch("left", every=1))
    x, y = watch("left", "test", every=1)
    before = model.score(x, y)
    for activity in np.unique(y):
        assert model.calibrate(x[y == activity], steps=20).score(x, y) > before - 0.05
    assert model.with_target_statistics(x[y == y[0]]).score(x, y) < before - 0.2  # the harm that is guarded against


def test_a_calibrated_run_is_scored_beside_the_model_it_came_from(dataset, harda):
    harda("adapt --source a --target c --method source-only --recipe paper --steps 40 --out plain")
    harda("calibrate plain data/arrays.h5 --target b --steps 10 --out new")
    scores = json.loads(harda("evaluate new --target b --json").out)["scores"]
    assert scores["adapted"]["accuracy"] > scores["uncalibrated"]["accuracy"] == scores["source_only"]["accuracy"]
    assert load("new").classes_.tolist() == ["fast", "mid", "slow"]
