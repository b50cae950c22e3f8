import numpy as np
import pytest
import torch

from harda import Adapter
from harda.data.axes import describe_turn, find_turn
from harda.data.sensors import IMU_CHANNELS, devices
from harda.training import budget, combine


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


def votes(*rows):
    return np.eye(3)[np.array(rows)]


def test_members_that_collapse_or_fail_are_left_out_and_outliers_count_little():
    usual, odd = [0, 1, 2] * 10, [0, 2, 1] * 10
    cast = votes(usual, usual, usual, odd, [1] * 30, usual)
    faults = combine.faults(cast, [0.95, 1, 0.9, 1, 1, 0.4], 3)
    assert faults == [None] * 4 + ["collapsed to one class", "failed on held-out source data"]
    weights = combine.weights(cast, np.array([not fault for fault in faults]))
    assert weights[:3] == pytest.approx([27 / 82] * 3, abs=1e-3)  # the odd one agrees a third as often: 1/27 the weight
    assert weights[4:].tolist() == [0, 0]
    assert combine.faults(votes(*[[1] * 30] * 3), [1] * 3, 3) == [None] * 3  # the target may hold one activity


def test_the_budget_counts_operations():
    allowed, cheap, costly = 1e15, [1e9] * 6, [1e12] * 6
    assert budget.plan(cheap, 200, 32, allowed, None, None) == (6, 300)
    assert budget.plan(costly, 200, 32, allowed, None, None) == (3, 300)
    assert budget.plan(costly, 32_000, 32, allowed, None, None) == (1, 1000)
    assert budget.plan(costly, 32_000, 32, allowed, 7, 2) == (2, 7)


def test_a_costly_backbone_trains_fewer_members_and_says_so(waves, monkeypatch):
    monkeypatch.setattr(budget, "operations", lambda *_: 1e9)
    x, y = waves()
    model = Adapter(device="cpu").fit(x, y, X_target=x)
    assert model.training_["remarks"][0] == "The backbone is costly, so 1 of 6 members were trained."
    assert "raw signal" in model.training_["remarks"][1]
    assert (model.info_.frontends, model.settings_.frontend) == (("raw",), "raw")
    assert model.settings_.steps < 10


@pytest.mark.parametrize("facts", [{}, {"channels": ["acc_x", "acc_y", "acc_z"]}, {"modality": "csi"}])
def test_the_default_mends_a_shift_with_or_without_names(waves, facts):
    shifted, truth = waves(seed=1, gain=0.3, offset=4.0)
    assert Adapter(steps=40, **facts).fit(*waves(), X_target=shifted).score(shifted, truth) > 0.9


def test_the_default_holds_when_the_target_lacks_a_class(waves):
    x, y = waves(90, seed=1)
    kept = y != "mid"
    assert Adapter(steps=60).fit(*waves(), X_target=x[kept]).score(x[kept], y[kept]) > 0.9


def test_members_trained_side_by_side_equal_those_trained_in_turn(waves):
    x, y = waves()
    in_turn = Adapter(steps=8, device="cpu").fit(x, y, X_target=x)
    torch.set_num_threads(2)
    try:
        together = Adapter(steps=8, device="cpu").fit(x, y, X_target=x)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    np.testing.assert_allclose(together.predict_proba(x), in_turn.predict_proba(x), atol=1e-5)
