"""`train`, `--target-labels`, `--source all` and `--pairs leave-one-out`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from harda import load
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
    assert "Add --pairs leave-one-out" in harda("benchmark data/arrays.h5", fails=True).err
    harda(
        "benchmark arrays --pairs leave-one-out --target-labels 2 --target-mix idle --seeds 1 --steps 2 --methods iimt"
    )
    cells = pd.read_csv("results/arrays-leave-one-out-idle-2-labels/cells.csv")
    assert set(cells["pair"]) == {"others>a", "others>b", "others>c"}
    assert {"iimt, with given labels", "iimt, with no given labels", "source-only"} <= set(cells["method"])


def test_no_labels_on_the_command_line_override_a_files(harda, dataset):
    Path("quick.toml").write_text("members = 1\ntarget_labels = 2")
    harda(f"adapt --source a --target b --target-labels 0 --out run {QUICK}")
    assert load("run").info_.given_labels == 0


def test_one_fold_is_refused_with_the_numbers_that_would_do(harda, dataset):
    assert "folds = 1 is not valid. Give 2 or more, or 0" in harda("train --source all --folds 1", fails=True).err
