"""What the default takes from targets that are lopsided, on the embedded recordings of other people."""

import numpy as np
import pytest
from sklearn.metrics import f1_score

from harda import Adapter, load
from harda.adaptation.guesses import Neighbours, points_of, refined
from harda.adaptation.thinning import even_chances
from harda.data.sensors import IMU_CHANNELS
from harda.data.windows import Windows
from harda.evaluation.mixes import padded

SHARED = {}


@pytest.fixture
def fit(watch):
    def fitted(target=None):
        adapter = Adapter(steps=120, channels=IMU_CHANNELS, options={"members": 2})
        return adapter.fit(*watch("left", every=2), X_target=target, shared=SHARED)

    return fitted


@pytest.fixture
def others(watch):
    return watch("left", "test", every=2)


def f1(model, windows, truth):
    return f1_score(truth, model.predict(windows), average="macro")


def quarter_turned(x):
    return (x[:, [1, 0, 2, 4, 3, 5]] * np.array([1, -1, 1, 1, -1, 1])[:, None]).astype(np.float32)


def test_a_fair_target_is_trained_on(fit, others):
    model = fit(others[0])
    assert model.training_["target"]["trained_on"]
    assert "seems to hold every activity" in model.training_["remarks"][0]
    assert f1(model, *others) > f1(fit(), *others)


def test_an_idle_target_is_thinned_and_does_no_harm(fit, others):
    x, y = others
    idle = padded(Windows.of(x), Windows.of(x[y == "PEN"]), 0.8, seed=0)
    for model in (fit(idle), fit().calibrate(idle)):
        assert model.training_["target"]["shares"]["PEN"] == pytest.approx(0.8, abs=0.05)
        assert "looks like PEN, so its commonest windows were drawn less often" in model.training_["remarks"][0]
        assert f1(model, x, y) > f1(fit(), x, y) - 0.02


def test_a_target_that_lacks_half_is_not_trained_on_and_says_what_it_lacks(fit, others):
    x, y = others
    kept = np.unique(y)[::2]
    for model in (fit(x[np.isin(y, kept)]), fit().calibrate(x[np.isin(y, kept)])):
        found = model.training_["target"]
        assert not found["trained_on"]
        assert 0 < found["statistics_share"] < 0.5
        assert found["absent"] and not set(found["absent"]) & set(kept)
        assert f1(model, x, y) > f1(fit(), x, y) - 0.05


@pytest.mark.parametrize("part", ["one activity", "a few windows"])
def test_too_little_leaves_the_model_as_it_was(fit, others, same_weights, part):
    x, y = others
    target = x[y == "PEN"] if part == "one activity" else quarter_turned(x[::12])
    assert same_weights(fit(target), fit())
    assert same_weights(fit().calibrate(target), fit())


def test_a_turn_is_part_of_the_model_and_of_its_file(fit, others):
    x, y = others
    turned = quarter_turned(x)
    model = fit(turned)
    model.save("run")
    assert model.training_["target"]["turned"] == ["(-y, x, z)"]
    np.testing.assert_allclose(model.model_.turned(turned)[:], x, atol=1e-6)
    assert f1(load("run"), turned, y) > f1(fit(), x, y) > f1(fit(), turned, y)


def test_thinning_needs_no_right_answers():
    rng, sizes = np.random.default_rng(0), [800, 50, 50, 50, 50]
    kinds = np.repeat(np.arange(5), sizes)
    features = np.eye(5)[kinds] + rng.normal(0, 0.03, (1000, 5))
    chances = even_chances([features], rng.dirichlet(np.ones(5), 1000), np.full(5, 0.2))
    assert np.bincount(kinds, chances) == pytest.approx([0.3, 0.175, 0.175, 0.175, 0.175], abs=0.02)


def test_neighbours_in_time_mend_flicker_where_windows_are_not_alike():
    rng, truth = np.random.default_rng(0), np.repeat([0, 1, 0, 1], 50)
    answers = np.where(np.arange(200) % 5 == 2, 1 - truth, truth)
    probabilities, features = np.eye(2)[answers] * 0.6 + 0.2, rng.normal(size=(200, 8))

    def accuracy(linked):
        guesses = refined(
            probabilities, Neighbours(points_of([features]), linked), np.full(200, 1 / 200), np.full(2, 0.5)
        )
        return np.mean(guesses.argmax(axis=1) == truth)

    assert accuracy(np.arange(200) > 0) > 0.93 > 0.85 > accuracy(np.zeros(200, bool))
