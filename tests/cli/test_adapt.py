import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from sklearn.metrics import f1_score

from harda import load

QUICK = "adapt --source a --target b --steps 3"


def test_a_run_is_scored_beside_its_baselines_and_a_new_process_repeats_it(dataset, harda, new_process):
    result = harda("adapt --source a,c --target b --steps 20")
    metrics = json.loads(Path("runs/a+c-to-b/metrics.json").read_text())
    assert list(metrics["scores"]) == ["adapted", "source_only", "target_stats", "majority"]
    assert metrics["steps"] == 20
    assert metrics["train_seconds"] > 0
    predicted = load("runs/a+c-to-b").predict(dataset.windows("b", "test"))
    expected = f1_score(dataset.labels("b", "test"), predicted, average="weighted")
    assert metrics["scores"]["adapted"]["weighted_f1"] == expected
    assert metrics["scores"]["majority"]["accuracy"] == pytest.approx(1 / 3)
    assert f"{expected:.3f}" in result.out
    assert "109/109" in result.err
    again = new_process("-m", "harda", "evaluate", "runs/a+c-to-b", "--data", dataset.path, "--target", "b", "--json")
    assert json.loads(again)["scores"] == metrics["scores"]


def test_the_saved_config_repeats_the_run(dataset, harda):
    harda(f"{QUICK} --seed 5")
    assert json.loads(harda("adapt --config runs/a-to-b/config.toml --json").out)["run"] == "runs/a-to-b-2"
    assert Path("runs/a-to-b/model.safetensors").read_bytes() == Path("runs/a-to-b-2/model.safetensors").read_bytes()


def test_unlabelled_windows_train_no_class_and_are_not_scored(store, arrays, harda):
    store(arrays | {"y": np.where(arrays["y"] == "mid", "", arrays["y"])})
    assert json.loads(harda(f"{QUICK} --json").out)["test_windows"] == 20
    assert load("runs/a-to-b").classes_.tolist() == ["fast", "slow"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("adapt --source a --target z", "data/arrays.h5 has a, b, c"),
        ("adapt --source z --target b --data data/arrays.h5", "no domain 'z'. Its domains are a, b, c"),
        ("adapt --source a,b --target b", "both a source and the target"),
        ("adapt --source a", "--target"),
        (f"{QUICK} --config typo.toml", "typo.toml: unknown key 'stepz'. Did you mean 'steps'?"),
        (f"{QUICK} --config absent.toml", "absent.toml: No such file"),
        (f"{QUICK} --config arrays.npz", "not valid TOML"),
        (f"{QUICK} --data arrays.npz", "no harda data set"),
        (f"{QUICK} --backbone resnet", "Unknown backbone 'resnet'"),
        (f"{QUICK} --batch-size 1", "batch_size = 1"),
        (f"{QUICK} --resume", "no run to resume"),
        ("evaluate nowhere --target b", "no model at"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing_behind(dataset, harda, line, message):
    Path("typo.toml").write_text("stepz = 3")
    assert message in harda(line, fails=True).err
    assert not Path("runs").exists()


def test_a_data_set_cannot_name_code_as_its_backbone(dataset, harda):
    Path("mine.py").write_text("open('ran', 'w').close()")
    with h5py.File(dataset.path, "r+") as file:
        file.attrs["info"] = dataset.info.model_copy(update={"backbone": "mine.py:Net"}).model_dump_json()
    assert "unknown backbone" in harda(QUICK, fails=True).err
    assert not Path("ran").exists()


def test_the_data_set_must_be_the_only_one_that_fits(store, arrays, harda):
    assert "harda prepare" in harda(QUICK, fails=True).err
    store(arrays, "data/one.h5")
    store(arrays, "data/two.h5")
    assert "Choose one with --data" in harda(QUICK, fails=True).err


def test_a_run_is_replaced_only_by_force_and_only_by_a_finished_one(dataset, harda):
    harda(f"{QUICK} --out run")
    before = Path("run/model.safetensors").read_bytes()
    assert "run already exists" in harda(f"{QUICK} --out run", fails=True).err
    assert "finished already" in harda(f"{QUICK} --out run --resume").err
    Path("wild.toml").write_text("learning_rate = 1e30")
    assert "not finite" in harda(f"{QUICK} --out run --force --config wild.toml", fails=True).err
    assert Path("run/model.safetensors").read_bytes() == before
    harda(f"{QUICK} --out run --force --seed 1")
    assert Path("run/model.safetensors").read_bytes() != before


def test_prepare_imports_no_torch_and_a_users_data_prep_shadows_nothing(new_process):
    Path("data_prep.py").write_text("raise SystemExit('shadowed')")
    script = "import sys, harda.cli; harda.cli.app(['prepare', 'watch'], standalone_mode=False)"
    assert new_process("-c", script + "; print('torch' in sys.modules)").endswith("False\n")
