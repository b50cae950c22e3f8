"""Many people, then a new wearer: the benchmark, its ablation, and the rehearsal in `train`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import harda as package
from harda.data.sensors import IMU_CHANNELS
from harda.data.windows import WindowSpec
from harda.evaluation.wearers import macro_f1, rows_for, summary


def test_only_the_rows_that_apply_are_run():
    def rows(channels):
        return set(rows_for(WindowSpec(shape=(len(channels), 32), channels=channels)))

    assert rows(IMU_CHANNELS) - rows(IMU_CHANNELS[:3]) == {"acc-only", "no-gyro"}
    assert rows(IMU_CHANNELS[:3]) - rows(["a", "b"]) == {"turned", "turned-shipped"}


def test_a_wearer_counts_as_harmed_by_their_mean_over_the_seeds():
    scores = {
        ("shipped", "a"): (0.8, 0.8),
        ("shipped", "b"): (0.6, 0.6),
        ("x", "a"): (0.7, 0.9),
        ("x", "b"): (0.5, 0.52),
    }
    cells = [(row, "t", who, seed, own[seed]) for (row, who), own in scores.items() for seed in (0, 1)]
    line = summary(pd.DataFrame(cells, columns=["row", "task", "wearer", "seed", "score"])).loc["x"]
    assert line.tolist() == pytest.approx([0.655, np.std([0.6, 0.71], ddof=1), -0.045, -0.09, 1])


def test_each_person_meets_a_model_of_the_others_and_finished_cells_are_kept(harda, dataset):
    line = "benchmark new-wearer --seeds 1 --steps 3 --methods three,again"
    printed = harda(line).out
    cells = pd.read_csv("results/new-wearer-arrays/cells.csv").set_index(["row", "wearer"])["score"]
    shipped = package.train(source="a,c", steps=3, folds=0).model
    predicted = shipped.predict(dataset.windows("b", "test"))
    assert cells["shipped", "b"] == pytest.approx(macro_f1(dataset.labels("b", "test"), predicted))
    assert f"{cells['three'].mean():.3f}" in printed
    stamps = {path: path.stat().st_mtime_ns for path in Path("results/new-wearer-arrays/cells").iterdir()}
    assert harda(line).out == printed
    assert stamps == {path: path.stat().st_mtime_ns for path in stamps}
    assert "Choose from" in harda("benchmark new-wearer --methods turned", fails=True).err


def test_the_ablation_leaves_out_each_step_that_a_row_runs(store, arrays):
    dataset = store({key: values[:180] for key, values in arrays.items()})
    table = package.benchmark("new-wearer", dataset, seeds=1, steps=2, methods="three", ablate=True).table
    assert "three, without train" not in table.index
    assert table.loc["three, without prototypes", "macro F1"] < table.loc["three", "macro F1"]


def test_train_rehearses_calibration_on_each_held_out_person(harda, dataset):
    Path("quick.toml").write_text("members = 1")
    printed = harda("train --source a,b --steps 20 --config quick.toml --out run").out
    rehearsal = json.loads(Path("run/metrics.json").read_text())["held_out"]["rehearsal"]
    alone = package.train(source="a", steps=20, members=1).model
    predicted = alone.calibrate(dataset.windows("b", "train")).predict(dataset.windows("b", "test"))
    assert rehearsal["people"]["b"]["calibrated"] == macro_f1(dataset.labels("b", "test"), predicted)
    assert np.sum(rehearsal["confusion"]["three_labels"], axis=1).tolist() == [20, 20, 20]
    for text in (printed, Path("run/report.html").read_text(), harda("inspect run").out):
        assert f"for {rehearsal['worst']['calibrated']['person']})" in " ".join(text.split())
        assert "recall" in text
