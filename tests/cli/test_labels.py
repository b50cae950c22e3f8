"""`train`, `suggest`, `--target-labels`, `--source all`, `--unknown` and `--pairs leave-one-out`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import Adapter, load
from harda.evaluation.given import first_of_each

QUICK = "--steps 4 --config quick.toml"


@pytest.fixture(autouse=True)
def _one_member(_in_an_empty_folder):
    Path("quick.toml").write_text("members = 1")


def metrics(run):
    return json.loads(Path(run, "metrics.json").read_text())


def test_the_first_labels_of_each_class_are_handed_over():
    labels = np.array(["a", "", "a", "b", "A", "b", "b"])
    assert first_of_each(labels, 2, "x").tolist() == ["a", "", "a", "b", "", "b", ""]


def test_a_run_with_labels_says_so_and_never_sees_those_of_the_test_data(harda, store, arrays, same_weights):
    store(arrays, "first.h5")
    is_test = (arrays["domain"] == "b") & (arrays["split"] == "test")
    arrays["y"][is_test] = np.roll(arrays["y"][is_test], 1)
    store(arrays, "second.h5")
    for name in ("first", "second"):
        shown = harda(f"adapt --source all --target b --target-labels 2 --data {name}.h5 --out {name} {QUICK}").out
    assert same_weights(load("first"), load("second"))
    assert not same_weights(load("first"), load("first/no_labels.safetensors"))
    assert metrics("first")["given_labels"]["windows"] == 6
    assert {"no_labels", "labels_only", "source_only"} <= metrics("first")["scores"].keys()
    for text in (shown, Path("first/report.html").read_text(), harda("inspect first").out):
        assert "with 6 given labels" in text
    assert '"a",\n    "c",' in Path("first/config.toml").read_text()


def test_train_gives_the_source_only_model_and_scores_each_source_unseen(harda, dataset, same_weights):
    shown = harda(f"train --source a,c {QUICK}").out
    harda(f"adapt --source a,c --target b --out adapted {QUICK}")
    harda(f"train --source a --out only-a {QUICK}")
    assert same_weights(load("runs/a+c"), load("adapted/source_only.safetensors"))
    held_out = metrics("runs/a+c")["held_out"]
    on_c = load("only-a").score(dataset.windows("c", "test"), dataset.labels("c", "test"))
    assert held_out["domains"]["c"]["accuracy"] == pytest.approx(on_c)
    assert f"{held_out['mean']['macro_f1']:.3f}" in shown
    assert "held_out" not in metrics("only-a")
    assert "harda train --resume" in harda("adapt --resume --out only-a", fails=True).err

    shown = harda("calibrate only-a data/arrays.h5 --target b --target-labels 2 --steps 2 --out taught").out
    assert "the given labels alone" in shown


def test_labels_that_are_not_there_or_no_number_are_named(harda, store, arrays):
    arrays["y"][arrays["domain"] == "b"] = ""
    store(arrays)
    assert "b has none" in harda("adapt --source a --target b --target-labels all", fails=True).err
    assert "number of windows" in harda("adapt --source a --target b --target-labels some", fails=True).err
    assert not Path("runs").exists()


def test_leave_one_out_needs_no_file_and_its_table_names_the_labels(harda, dataset):
    harda(
        "benchmark arrays --pairs leave-one-out --target-labels 2 --target-mix idle --seeds 1 --steps 2 --methods iimt"
    )
    cells = pd.read_csv("results/arrays-leave-one-out-idle-2-labels/cells.csv")
    assert set(cells["pair"]) == {"others>a", "others>b", "others>c"}
    assert {"iimt, with given labels", "iimt, with no given labels", "source-only"} <= set(cells["method"])


@pytest.fixture
def wearer(waves):
    """A run, and a folder of two recordings of 20 windows of each class in turn."""
    channels = ["acc_x", "acc_y", "acc_z"]
    Adapter(steps=4, channels=channels, rate_hz=16, stride=16, options={"members": 1}).fit(*waves()).save("run")
    Path("ben").mkdir()
    for seed, day in enumerate(("monday", "tuesday")):
        x, y = waves(60, seed + 1)
        signal = np.concatenate(x[np.argsort(y, kind="stable")], axis=1).T
        pd.DataFrame(signal, 1.7e9 + np.arange(len(signal)) / 16, channels).to_csv(f"ben/{day}.csv", index_label="time")


@pytest.mark.parametrize(("path", "file"), [("ben", "ben/labels.csv"), ("ben/monday.csv", "ben/monday.labels.csv")])
def test_calibrate_reads_the_corrected_file_of_suggest_but_only_on_request(harda, wearer, path, file):
    harda(f"suggest run {path} --count 7")
    table = pd.read_csv(file)
    assert (table["end"] - table["start"]).tolist() == pytest.approx([2] * 7)
    table.assign(label=["Slow", "", "hop", "hop", "", "", "fast"]).to_csv(file, index=False)
    assert "already exists" in harda(f"suggest run {path}", fails=True).err

    assert "were not used" in harda(f"calibrate run {path} --steps 2 --out without").err
    assert "hop" not in load("without").classes_
    harda(f"calibrate run {path} --steps 2 --target-labels all --out with")
    Path(file).rename("elsewhere.csv")
    harda(f"calibrate run {path} --steps 2 --labels elsewhere.csv --out named")
    for run in ("with", "named"):
        assert metrics(run)["given_labels"]["classes"] == {"fast": 1, "hop": 2, "slow": 1}


def test_the_names_of_recordings_are_their_labels(harda, wearer):
    assert "has none" in harda("calibrate run ben --target-labels 3 --out new", fails=True).err
    Path("ben/monday.csv").rename("ben/slow_1.csv")
    Path("ben/tuesday.csv").rename("ben/fast_1.csv")
    harda("calibrate run ben --steps 2 --target-labels 3 --out new")
    assert metrics("new")["given_labels"]["classes"] == {"fast": 3, "slow": 3}


def test_predict_calls_unknown_exactly_the_windows_of_high_novelty(harda, wearer):
    plain, asked = (pd.read_csv(io.StringIO(harda(f"predict run ben {more}").out)) for more in ("", "--unknown"))
    assert plain["novelty"].between(0, 1).all()
    assert asked["label"].tolist() == plain["label"].where(plain["novelty"] <= 0.5, "unknown").tolist()
