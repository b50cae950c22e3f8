"""Single steps on made-up features, and steps of a user's own."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from harda import Adapter, HardaError, load
from harda.adaptation import STEPS, Target, find_step
from harda.adaptation.adabn import AdaBN
from harda.adaptation.arithmetic import Graph, unit_length
from harda.adaptation.held_out import bout_folds
from harda.adaptation.sample_weights import SampleWeights
from harda.adaptation.subsample import Subsample
from harda.training.budget import forward_operations

OWN_STEP = """
from harda.adaptation import Outcome, Step


class Cooler(Step):
    factor: float = 2.0

    def __call__(self, model, target, context):
        cooled = model.replace(sharpening=self.factor * model.sharpening)
        return Outcome(cooled, target, {"had_source": context.source is not None}, ["It is cooler."])
"""


def test_a_crowd_gets_no_more_weight_than_a_class_whatever_is_predicted():
    rng, kinds = np.random.default_rng(0), np.repeat(np.arange(5), [800, 50, 50, 50, 50])
    points = unit_length(np.eye(5)[kinds] + rng.normal(0, 0.03, (1000, 5)))
    target = SimpleNamespace(embedding=lambda _: SimpleNamespace(points=points))
    weights = SampleWeights(cap=1).weights(SimpleNamespace(info=SimpleNamespace(shares=[0.2] * 5)), target)
    assert np.bincount(kinds, weights) == pytest.approx([0.2] * 5, abs=0.01)


def test_neighbours_in_time_mend_flicker_where_windows_are_not_alike():
    truth = np.repeat([0, 1, 0, 1], 50)
    flickering = np.eye(2)[np.where(np.arange(200) % 5 == 2, 1 - truth, truth)]

    def accuracy(follows):
        graph = Graph([np.random.default_rng(0).normal(size=(200, 8))], follows, neighbours=2)
        return np.mean(graph.propagate(flickering, 0.8).argmax(axis=1) == truth)

    assert accuracy(np.arange(200) > 0) > 0.93 > 0.85 > accuracy(np.zeros(200, bool))


def test_a_class_of_two_windows_is_not_overrun_by_its_neighbours():
    truth = np.repeat([0, 1, 2, 3], [20, 20, 20, 2])
    features = np.eye(16)[truth] + np.random.default_rng(0).normal(0, 0.05, (len(truth), 16))
    graph = Graph([features], np.zeros(len(truth), bool), neighbours=4)
    assert graph.propagate(np.eye(4)[truth], 0.8)[truth == 3, 3].min() > 0.9


def test_a_costly_model_keeps_fewer_windows(waves):
    model = Adapter(steps=1, options={"members": 1}).fit(*waves()).model_
    target, cost = Target.of(np.zeros((1000, 1, 1)), None), forward_operations(model.networks[0])
    assert len(Subsample().rows(model, target)) == 1000
    assert len(Subsample(most_operations=165 * cost).rows(model, target)) == 160


def test_a_long_target_keeps_its_labels_and_its_runs():
    labels = np.full(1000, -1)
    labels[[13, 501]] = 0, 1
    target = Target.of(np.zeros((1000, 1, 1)), None, labels).replace(follows=np.arange(1000) > 0)
    kept = target.select(Subsample(most=40, run=4).rows(SimpleNamespace(networks=[]), target))
    assert (len(kept.windows), kept.follows.sum(), (kept.labels >= 0).sum()) == (42, 30, 2)


def test_labels_are_held_out_in_whole_bouts():
    labels = np.array([0, 0, 1, 1, 0, 0, -1, 0, 0, 0])
    folds = bout_folds(labels, follows=np.arange(10) != 9)
    assert [fold.tolist() for fold in folds] == [[0, 1, 7, 8], [4, 5, 9]]


@pytest.mark.parametrize("name", sorted(STEPS.keys() - {"member-stages"}))
def test_a_step_runs_by_itself_and_changes_no_input(waves, same_weights, name):
    (x, y), shifted = waves(), waves(seed=1, offset=0.3)[0]
    Path("one.toml").write_text(f"adaptation = ['{'label-propagation' if name == 'train' else name}', '{name}']")
    first, second = (Adapter(steps=4, channels="acc_x,acc_y,acc_z", options={"members": 1}).fit(x, y) for _ in "12")
    model = first.calibrate(shifted, recipe="one.toml")
    assert model.info_.history[-1].step == name
    assert model.info_.history[-1].fields == find_step(name).model_dump(mode="json")
    assert same_weights(first, second)
    assert np.array_equal(shifted, waves(seed=1, offset=0.3)[0])


def test_a_users_step_runs_from_a_recipe_in_adapt_and_in_calibrate(dataset, harda):
    Path("cooler.py").write_text(OWN_STEP)
    Path("own.toml").write_text("adaptation = [{ name = 'cooler.py:Cooler', factor = 3 }]")
    harda("adapt --source a --target b --steps 2 --recipe own.toml --out run")
    assert "It is cooler." in harda("calibrate run data/arrays.h5 --target c --recipe own.toml --out new").out
    Path("cooler.py").unlink()
    plain = float(load("run/source_only.safetensors").model_.sharpening)
    for run, had_source, factor in (("run", True, 3), ("new", False, 9)):
        assert json.loads(Path(run, "metrics.json").read_text())["target"] == {"had_source": had_source}
        assert float(load(run).model_.sharpening) == pytest.approx(factor * plain)


def test_a_calibration_that_trains_still_starts_from_the_shipped_members(waves, same_weights):
    (x, y), target = waves(), waves(seed=1)[0]
    Path("train.toml").write_text("adaptation = ['label-propagation', 'train']")
    shipped = Adapter(steps=10, options={"members": 1}).fit(x, y)
    shipped.calibrate(target, recipe="train.toml").save("once")
    assert not same_weights(load("once"), shipped)
    assert same_weights(load("once").calibrate(target, recipe="train.toml"), load("once"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("adaptation = ['magic']", "Unknown step 'magic'"),
        ("adaptation = [{ name = 'adabn', shaer = 1 }]", "Did you mean 'share'"),
        ("adaptation = ['adabn']\n[[members]]\nstages = ['source', 'method']", "member-stages"),
        ("levels_say = 0.4", "levels_say is gone"),
        ("[[members]]\nstages = ['source', 'guess-again']", "guess-again is gone"),
    ],
)
def test_a_mistake_among_the_steps_is_named(waves, text, message):
    Path("mine.toml").write_text(text)
    x, y = waves()
    with pytest.raises(HardaError, match=message):
        Adapter(recipe="mine.toml", steps=1).fit(x, y, X_target=x)


def test_adabn_moves_the_members_alike_whether_or_not_their_inputs_are_kept(waves, monkeypatch):
    x, y = waves()
    model, shifted = Adapter(steps=1).fit(x, y).model_, 2 * x + 1
    kept = AdaBN().moved(model, Target.of(shifted, None), 0.5).embed(shifted).points
    monkeypatch.setattr(Target, "inputs", lambda *_: [])
    computed = AdaBN().moved(model, Target.of(shifted, None), 0.5).embed(shifted).points
    assert kept == pytest.approx(computed, abs=1e-4)
    assert kept != pytest.approx(model.embed(shifted).points, abs=1e-2)
