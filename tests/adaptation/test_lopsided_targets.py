"""What the default takes from targets that are lopsided or turned, on the embedded recordings of other people."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from sklearn.metrics import f1_score

from harda import Adapter, HardaError, load
from harda.data.sensors import IMU_CHANNELS, IMU_UNITS
from harda.data.windows import Windows
from harda.evaluation.mixes import padded
from harda.evaluation.wearers import HARM

SHARED = {}
pytestmark = pytest.mark.filterwarnings("ignore::harda.HardaWarning")


@pytest.fixture
def fit(watch):
    def fitted(target=None):
        facts = {"channels": IMU_CHANNELS, "units": IMU_UNITS, "rate_hz": 50, "modality": "imu"}
        adapter = Adapter(steps=120, options={"members": 2}, **facts)
        return adapter.fit(*watch("left", every=2), X_target=target, shared=SHARED)

    return fitted


@pytest.fixture
def others(watch):
    return watch("left", "test", every=2)


def f1(model, windows, truth):
    return f1_score(truth, model.predict(windows), average="macro")


def test_the_members_train_on_a_fair_target_by_iimt(fit, others):
    model = fit(others[0])
    assert "seems to hold every activity" in model.training_["remarks"][0]
    assert all({"inter", "feature", "domain"} <= member[-1].keys() for member in model.training_["losses"])
    assert f1(model, *others) > f1(fit(), *others) - 0.02  # the demo's test, at full length, asks for a gain


def test_an_idle_target_is_evened_out_and_does_no_harm(fit, others):
    x, y = others
    idle = padded(Windows.of(x), Windows.of(x[y == "PEN"]), 0.8, seed=0)
    for model in (fit(idle), fit().calibrate(idle)):
        assert model.training_["target"]["shares"]["PEN"] == pytest.approx(0.8, abs=0.05)
        assert model.training_["target"]["evenness"] < 0.7
        assert f1(model, x, y) > f1(fit(), x, y) - HARM


def test_a_target_that_lacks_half_is_not_trained_on_and_says_what_it_lacks(fit, others):
    x, y = others
    kept = np.unique(y)[::2]
    for model in (fit(x[np.isin(y, kept)]), fit().calibrate(x[np.isin(y, kept)])):
        found = model.training_["target"]
        assert not found["coverage"] and not found.get("trained_on")
        assert found["absent"] and not set(found["absent"]) & set(kept)
        assert f1(model, x, y) > f1(fit(), x, y) - 0.05


def test_one_activity_turns_nothing_and_spares_the_others(fit, others):
    x, y = others
    shipped = fit()
    for activity in ("PEN", "ROW", "FEL"):
        model = shipped.calibrate(x[y == activity])
        assert model.model_.turn is None
        assert f1(model, x, y) > f1(shipped, x, y) - 0.05


def test_given_labels_overrule_a_turn_that_would_contradict_them(fit, others):
    rotation = Rotation.from_rotvec([70, -50, 80], degrees=True).as_matrix()
    turned, shipped = (np.kron(np.eye(2), rotation) @ others[0]).astype(np.float32), fit()
    assert shipped.calibrate(turned, y_target=others[1]).model_.turn is not None
    assert shipped.calibrate(turned, y_target=shipped.predict(turned)).model_.turn is None


@pytest.mark.parametrize("mirror", [1, -1])
def test_calibrate_finds_a_turned_or_mirrored_device_and_its_file_keeps_the_turn(fit, others, mirror):
    x, y = others
    rotation = Rotation.from_rotvec([70, -50, 80], degrees=True).as_matrix()
    turned = (np.kron(np.diag([mirror, 1]), rotation) @ x).astype(np.float32)  # a mirror leaves a gyroscope's signs
    shipped = fit()
    shipped.calibrate(turned).save("run")
    model = load("run")
    assert np.linalg.det(model.model_.turn[:3, :3]) == pytest.approx(mirror, abs=1e-4)
    assert f1(model, turned, y) > f1(shipped, x, y) - 0.05 > f1(shipped, turned, y) + 0.2
    back_again = model.calibrate(x)
    assert f1(back_again, x, y) > f1(shipped, x, y) - 0.05


def test_calibrating_again_and_again_keeps_the_shipped_members_and_does_not_drift(fit, others):
    x, y = others
    model = shipped = fit()
    for part in np.array_split(x, 4):
        model.calibrate(part).save("run", force=True)
        model = load("run")
        assert f1(model, x, y) > f1(shipped, x, y) - 0.03
    np.testing.assert_array_equal(model.model_.anchor.outputs(x).probabilities, shipped.predict_proba(x))
    assert model.model_.networks == model.model_.anchor.networks  # which the file holds only once
    assert [record.step for record in model.info_.history].count("prototypes") == 1


def test_a_device_with_no_gyroscope_or_a_dead_one_is_served(fit, others):
    x, y = others
    shipped, lacking = fit(), x.copy()
    lacking[:, 3:] = np.nan
    assert f1(shipped, lacking, y) > f1(shipped, x, y) - 0.2
    assert f1(shipped.calibrate(np.nan_to_num(lacking)), x, y) > f1(shipped, x, y) - 0.05
    lacking[0, :3] = np.nan
    with pytest.raises(HardaError, match="NaN"):
        shipped.predict(lacking)


def test_a_recording_with_no_gyroscope_is_labelled_as_its_windows_are(fit, others):
    model, window = fit(), others[0][:1].copy()
    table = pd.DataFrame(window[0, :3].T, columns=IMU_CHANNELS[:3]).assign(time=np.arange(128) / 50)
    window[:, 3:] = np.nan
    timeline = model.timeline(table)
    assert timeline.windows["confidence"].tolist() == pytest.approx(model.predict_proba(window).max(axis=1), abs=1e-3)
    assert "does without it" in timeline.warnings[0]


def test_a_watch_on_a_table_is_no_exercise(fit):
    lying = np.random.default_rng(0).normal(0, 0.003, (10, 6, 128)) + np.eye(6)[2][:, None]
    assert fit().predict_proba(lying).max() < 0.2
    assert set(fit().predict(lying, unknown=True)) == {"unknown"}


def test_another_unit_is_not_learned_as_a_wearer(fit, others):
    with pytest.raises(HardaError, match="looks like m/s2, but the model takes g"):
        fit().calibrate(others[0] * 9.81)
