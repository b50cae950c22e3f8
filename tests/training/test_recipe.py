import json
from pathlib import Path

import numpy as np
import pytest
import torch

from harda import Adapter, HardaError, load
from harda.configs.recipe import find_recipe
from harda.configs.schema import Settings
from harda.data.axes import describe_turn, find_turn
from harda.data.sensors import IMU_CHANNELS, devices
from harda.data.windows import WindowSpec
from harda.methods.source_only import SourceOnly
from harda.training import budget, stages
from harda.training.domains import Job, Source
from harda.training.plan import training_plan


@pytest.mark.parametrize(
    ("order", "signs", "expected"),
    [
        ([0, 1, 2, 3, 4, 5], [1] * 6, None),
        ([0, 1, 2, 3, 4, 5], [-1, 1, 1, 1, -1, -1], "(-x, y, z)"),
        ([1, 0, 2, 4, 3, 5], [1, -1, 1, 1, -1, 1], "(y, -x, z)"),
    ],
)
def test_a_mirror_or_a_quarter_turn_between_other_people_is_found(watch, order, signs, expected):
    target = watch("left", "test")[0][:, order] * np.array(signs)[:, None]
    turn = find_turn(watch("left")[0], target, devices(IMU_CHANNELS)[0])
    assert (turn if turn is None else describe_turn(turn)) == expected


def test_the_budget_counts_operations():
    allowed, cheap, costly = 1e15, 1e9, 1e12
    assert budget.plan([cheap] * 2, 200, 32, 300, allowed, None) == (300, [None, None])
    assert budget.plan([cheap] * 2, 3200, 32, 300, allowed, None) == (800, [None, None])
    assert budget.plan([cheap], 3200, 32, 300, allowed, None) == (3000, [None])
    assert budget.plan([costly], 32_000, 32, 300, allowed, None) == (1000, [None])
    assert budget.plan([costly, cheap], 32_000, 32, 300, allowed, None) == (8000, [500, None])
    assert budget.plan([costly, cheap], 32_000, 32, 900, allowed, None) == (8000, [900, None])
    assert budget.plan([costly, cheap], 32_000, 32, 2000, allowed, None) == (8000, [999, None])
    assert budget.plan([costly] * 2, 32_000, 32, 300, allowed, None) == (500, [None, None])
    assert budget.plan([costly] * 2, 32_000, 32, 300, allowed, 7000) == (7000, [None, None])


@pytest.mark.parametrize(("backbone", "steps"), [("cnn", 300), ("deepconvlstm", 900)])
def test_a_backbone_that_learns_slowly_gets_more_steps_on_a_small_source(waves, backbone, steps):
    x, y = waves()
    source = Source(x, np.unique(y, return_inverse=True)[1], np.zeros(len(y), int))
    job, settings = Job(WindowSpec(shape=x.shape[1:]), len(set(y)), source), Settings(backbone=backbone)
    plan = training_plan(job, find_recipe("auto", "imu"), settings, SourceOnly, lambda *_: ())
    assert plan.settings.steps == steps


def test_a_costly_backbone_trains_for_fewer_steps_beside_the_cheap_members_and_says_so(waves, monkeypatch):
    monkeypatch.setattr(budget, "operations", lambda *_: 3e10)
    monkeypatch.setattr(budget, "_MOST_STEPS", 10)
    x, y = waves()
    model = Adapter(backbone="deepconvlstm", device="cpu", options={"members": 2}).fit(x, y)
    costly, cheap = model.training_["members"]
    assert (costly["name"], cheap) == ("raw, deepconvlstm", {"name": "measures, dense", "steps": 10})
    assert "raw signal" in model.training_["remarks"][0]
    assert f"trains for {costly['steps']} of the 10 steps" in model.training_["remarks"][1]
    again = Adapter.from_settings(model.settings_, model.spec_).fit(x, y)
    assert np.array_equal(again.predict_proba(x), model.predict_proba(x))


@pytest.mark.parametrize("facts", [{}, {"channels": ["acc_x", "acc_y", "acc_z"]}, {"modality": "csi"}])
def test_the_default_mends_a_shift_with_or_without_names(waves, facts):
    shifted, truth = waves(seed=1, gain=0.3, offset=4.0)
    assert Adapter(steps=40, **facts).fit(*waves(), X_target=shifted).score(shifted, truth) > 0.9


def test_members_trained_side_by_side_equal_those_trained_in_turn(waves):
    x, y = waves()
    in_turn = Adapter(steps=24, device="cpu").fit(x, y, X_target=x)
    assert in_turn.training_["target"]["trained_on"]
    torch.set_num_threads(2)
    try:
        together = Adapter(steps=24, device="cpu").fit(x, y, X_target=x)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    np.testing.assert_allclose(together.predict_proba(x), in_turn.predict_proba(x), atol=1e-3)


OWN_RECIPE = """
[every_member]
stages = ["source", { name = "method", share = 0.5 }, "statistics"]

[[members]]
frontend = ["heading", "shape"]
augment.warp = { sd = 0.1 }
arguments.cnn = { course = true }

[[members]]
frontend = "spectra"
backbone = "dense"
stages = ["source"]
"""


def test_a_users_recipe_makes_members_that_the_model_file_rebuilds(dataset, harda):
    Path("mine.toml").write_text(OWN_RECIPE)
    metrics = json.loads(harda("adapt --source a --target b --steps 10 --recipe mine.toml --out run --json").out)
    assert metrics["members"] == [{"name": "shape, cnn", "steps": 15}, {"name": "spectra, dense", "steps": 10}]
    Path("mine.toml").unlink()
    assert [network.head.in_features for network in load("run").model_.networks] == [192, 64]
    assert json.loads(harda("evaluate run --target b --json").out)["scores"] == metrics["scores"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[members]]\nfrontent = 'raw'", "member 1: unknown key 'frontent'. Did you mean 'frontend'"),
        ("[[members]]\nfrontend = 'fft'", "Unknown front end 'fft'"),
        ("[[members]]\naugment.blur = {}", "Unknown augmentation 'blur'"),
        ("[[members]]\naugment.warp = { size = 1 }", "do not fit the augmentation warp"),
        ("[[members]]\naugment.warp = { sd = -0.1 }", "augmentation warp cannot run"),
        ("[[members]]\naugment.crop = {}", "augmentation crop cannot run"),
        ("[[members]]\narguments.cnn = { width = 1 }", "do not fit the backbone cnn"),
        ("[[members]]\nstages = ['magic']", "Unknown stage 'magic'"),
        ("[[members]]\nstages = ['statistics']", "first stage must be"),
        ("[[members]]\nstages = ['source', 'self-training']", "needs pseudo-labels"),
        ("survey = true", "must begin with `source`"),
        ("members = 3", r"under \[\[members\]\]"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(waves, text, message):
    Path("mine.toml").write_text(text)
    x, y = waves()
    with pytest.raises(HardaError, match=message):
        Adapter(recipe="mine.toml", steps=1).fit(x, y, X_target=x)


def test_a_method_that_the_recipe_never_runs_gets_no_credit(waves):
    Path("mine.toml").write_text("[[members]]\nstages = ['source', 'statistics']")
    x, y = waves()
    with pytest.raises(HardaError, match="never trains by dann"):
        Adapter(method="dann", recipe="mine.toml", steps=1).fit(x, y, X_target=x)
    remarks = Adapter(recipe="mine.toml", steps=1).fit(x, y, X_target=x).training_["remarks"]
    assert any("never trains by iimt" in remark for remark in remarks)


def test_the_baseline_is_the_runs_own_settings_and_shared_stages_train_once(dataset, harda, monkeypatch, same_weights):
    losses, train = [], stages.train
    monkeypatch.setattr(stages, "train", lambda *given: losses.append(type(given[1]).__name__) or train(*given))
    harda("adapt --source a,c --target b --steps 30 --seed 3 --out run")
    assert losses.count("SourceOnly") == len(load("run").info_.members)
    assert "IIMT" in losses
    for method, name in {"source-only": "source_only", "target-stats": "target_stats"}.items():
        harda(f"adapt --source a,c --target b --steps 30 --seed 3 --method {method} --out {name}")
        assert same_weights(load(f"run/{name}.safetensors"), load(name))


def test_fits_that_differ_share_nothing(waves, same_weights):
    (x, y), shared = waves(), {}
    changes = [{}, {"learning_rate": 0.01}, {"random_state": 1}, {"backbone": "deepconvlstm"}, {"recipe": "paper"}]
    for change, labels in [*((change, y) for change in changes), ({}, np.roll(y, 1))]:
        first, second = (Adapter(steps=2, options={"members": 1}, **change) for _ in "12")
        assert same_weights(first.fit(x, labels, shared=shared), second.fit(x, labels))
