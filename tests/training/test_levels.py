"""A simulated room, in which each activity has its own place, and so its own level in each channel."""

import numpy as np
import onnxruntime
import pytest
import torch

from harda import Adapter, load
from harda.adaptation.guesses import Neighbours, best_guesses, points_of, refined
from harda.adaptation.levels import LevelView
from harda.adaptation.thinning import even_chances
from harda.model.channel_classifier import channel_statistics

TRUTH = np.repeat(np.arange(12) % 3, 20)  # twelve bouts
EVEN, THIRDS = np.full(len(TRUTH), 1 / len(TRUTH)), np.full(3, 1 / 3)


def room(layout, seed=0):
    places = np.random.default_rng(layout).normal(size=(3, 16, 1))
    return (places[TRUTH] + np.random.default_rng(seed).normal(size=(len(TRUTH), 16, 32))).astype(np.float32)


def test_the_levels_mend_a_whole_bout_that_the_members_get_wrong():
    answers = np.where(np.arange(len(TRUTH)) < 20, 1, TRUTH)
    votes, linked = np.eye(3)[answers] * 0.25 + 0.25, np.arange(len(TRUTH)) % 20 > 0
    features = [np.repeat(np.eye(12), 20, axis=0) + np.random.default_rng(0).normal(0, 0.05, (len(TRUTH), 12))]
    without = refined(votes, Neighbours(points_of(features), linked), EVEN, THIRDS)
    np.testing.assert_array_equal(without.argmax(axis=1), answers)
    guesses = best_guesses(features, votes[None], LevelView(room(1)), linked, EVEN, THIRDS, levels_tell=True)
    np.testing.assert_array_equal(guesses.argmax(axis=1), TRUTH)


def test_the_vote_decides_in_its_own_room_and_is_silent_in_another():
    vote, unsure = LevelView(room(1)).vote(np.eye(3)[TRUTH], EVEN, 0.4), torch.full((len(TRUTH), 3), 1 / 3)
    here, elsewhere = (
        vote(channel_statistics(torch.from_numpy(room(layout, 5)), vote.floor), unsure) for layout in (1, 2)
    )
    assert np.mean(here.argmax(dim=1).numpy() == TRUTH) > 0.95
    torch.testing.assert_close(elsewhere, unsure)


def test_a_wifi_model_gains_the_vote_from_a_target_and_keeps_it_in_its_files():
    def moving(layout):
        return room(layout) + 3 * np.sin((0.3 + 0.8 * TRUTH)[:, None, None] * np.arange(32) + room(9)[..., :1] * 9)

    x, target = moving(1).astype(np.float32), moving(2).astype(np.float32)
    shipped = Adapter(modality="csi", steps=40, options={"members": 1}).fit(x, TRUTH)
    assert shipped.model_.channel_classifier is None
    shipped.save("shipped")
    model = load("shipped").calibrate(target, steps=2)
    model.save("run")
    model.export("model.onnx")
    expected, session = model.predict_proba(target), onnxruntime.InferenceSession("model.onnx")
    np.testing.assert_array_equal(load("run").predict_proba(target), expected)
    assert session.run(None, {session.get_inputs()[0].name: target})[0] == pytest.approx(expected, abs=1e-4)
    np.testing.assert_array_equal(model.calibrate(target[:5]).predict_proba(target), expected)
    assert (
        model.calibrate(target, 2, y_target=np.where(TRUTH == 2, 7, TRUTH), new_classes=[7])
        .predict_proba(target)
        .shape[1]
        == 4
    )
    lacking = model.with_target_labels(target[TRUTH == 2], np.full(80, 7), 2, new_classes=[7])
    assert lacking.model_.channel_classifier.bias.shape == (4,)
    model.model_.channel_classifier = None
    assert np.abs(model.predict_proba(target) - expected).max() > 0.01


def test_rest_is_thinned_by_its_place_though_the_members_scatter_it():
    rng, kinds = np.random.default_rng(0), np.repeat(np.arange(5), [800, 50, 50, 50, 50])
    features, answers = [rng.normal(size=(1000, 30))], rng.dirichlet(np.ones(5), 1000)
    places = np.eye(5)[kinds] + rng.normal(0, 0.03, (1000, 5))
    rest = [even_chances(features, answers, np.full(5, 0.2), each)[kinds == 0].sum() for each in (None, places)]
    assert rest[0] > 0.7 > 0.6 > rest[1]
