"""A simulated room, in which each activity has its own place, and so its own level in each channel."""

import numpy as np
import onnxruntime
import pytest

from harda import Adapter, HardaWarning, load

TRUTH = np.repeat(np.arange(12) % 3, 20)  # twelve bouts


def room(layout, seed=0):
    rng, places = np.random.default_rng(seed), 2 * np.random.default_rng(layout).normal(size=(3, 16, 1))
    motion = np.sin((0.5 + 0.25 * TRUTH)[:, None, None] * np.arange(32) + rng.uniform(0, 7, (len(TRUTH), 16, 1)))
    return (places[TRUTH] + 0.45 * motion + rng.normal(size=motion.shape)).astype(np.float32)


def adapter():
    return Adapter(modality="csi", steps=40, options={"members": 1})


@pytest.fixture(scope="module")
def shipped():
    return adapter().fit(room(1), TRUTH)


def test_what_is_learned_of_a_room_helps_there_and_is_in_the_files(shipped):
    model, test = shipped.calibrate(room(2)), room(2, seed=1)
    assert model.score(test, TRUTH) > shipped.score(test, TRUTH) + 0.05
    model.save("run")
    model.export("model.onnx")
    expected, session = model.predict_proba(test), onnxruntime.InferenceSession("model.onnx")
    np.testing.assert_array_equal(load("run").predict_proba(test), expected)
    assert session.run(None, {"windows": test})[0] == pytest.approx(expected, abs=1e-4)


def test_in_a_changed_room_a_model_answers_as_the_shipped_one_and_says_so(shipped):
    changed = room(3, seed=1)
    adapter().fit(room(1), TRUTH, room(2)).save("adapted")
    assert load("adapted").training_["target"]["trained_on"]
    for model in (shipped.calibrate(room(2), y_target=TRUTH), load("adapted")):
        with pytest.warns(HardaWarning) as caught:
            np.testing.assert_allclose(model.predict_proba(changed), shipped.predict_proba(changed), atol=1e-5)
        assert caught[0].message.kind == "stale"
        assert model.calibrate(room(3)).score(changed, TRUTH) > shipped.score(changed, TRUTH)
