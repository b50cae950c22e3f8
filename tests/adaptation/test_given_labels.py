"""Given labels, suggestions, novelty and confidence, through the Adapter."""

from pathlib import Path

import numpy as np
import pytest

from harda import Adapter, HardaError, load
from harda.arrays import given_labels
from harda.data.windows import Windows

SPEEDS = {"slow": 0.25, "mid": 0.85, "fast": 1.45, "rapid": 2.3}


def windows_of(names, seed):
    rng, speeds = np.random.default_rng(seed), np.array([SPEEDS[name] for name in names])
    x = np.sin(speeds[:, None, None] * np.arange(32) + rng.uniform(0, 2 * np.pi, (len(names), 3, 1)))
    return (x + rng.normal(0, 0.1, x.shape)).astype(np.float32)


KNOWN, EVERY = np.tile(["slow", "mid", "fast"], 40), np.tile(list(SPEEDS), 30)


def first(labels, count):
    return np.where(np.arange(len(labels)) < count, labels, "")


@pytest.fixture(scope="module")
def shipped():
    return Adapter(steps=60, stride=32, options={"members": 2}).fit(windows_of(np.sort(KNOWN), 0), np.sort(KNOWN))


def test_three_labels_a_class_set_right_a_wearer_who_swaps_two_activities(shipped):
    own = np.tile(["mid", "slow", "fast"], 40)
    taught = shipped.calibrate(windows_of(KNOWN, 1), y_target=first(own, 9))
    assert shipped.score(windows_of(KNOWN, 2), own) < 0.4
    assert taught.score(windows_of(KNOWN, 2), own) > 0.95
    assert taught.training_["given_labels"]["classes"] == {"fast": 3, "mid": 3, "slow": 3}


def test_a_class_that_only_the_target_has_joins_the_model_and_its_file(shipped):
    names = np.repeat(list(SPEEDS), 30)
    recorded = Windows(np.hstack(windows_of(names, 1)).T, 32 * np.arange(120), (3, 32), np.zeros(120, int))
    taught = shipped.calibrate(recorded, y_target=[None] * 100 + ["rapid"] * 3 + [np.nan] * 17, new_classes=["rapid"])
    taught.save("run")
    model, test = load("run"), windows_of(names, 2)
    assert model.classes_.tolist() == ["fast", "mid", "rapid", "slow"]
    assert shipped.classes_.tolist() == ["fast", "mid", "slow"]
    assert model.score(test, names) > 0.95
    assert (model.predict(test, smooth=True, unknown=True) == names).mean() > 0.9
    assert "3 of its target's labels" in Path("run/report.html").read_text()


def test_labels_of_a_recording_that_lacks_activities_spare_those(shipped):
    only = np.full(60, "slow")
    taught = shipped.calibrate(windows_of(only, 1), y_target=only)
    assert taught.score(windows_of(KNOWN, 2), KNOWN) > 0.95


def test_a_wrong_label_among_right_ones_does_no_harm(shipped):
    labels = first(KNOWN, 9)
    labels[0] = "fast"
    assert shipped.calibrate(windows_of(KNOWN, 1), y_target=labels).score(windows_of(KNOWN, 2), KNOWN) == 1


def test_a_later_calibration_keeps_the_earlier_labels_and_their_new_class(shipped):
    own = np.tile(["mid", "slow", "fast", "rapid"], 30)
    shipped.calibrate(windows_of(EVERY, 1), y_target=first(own, 12), new_classes=["rapid"]).save("monday")
    tuesday = load("monday").calibrate(windows_of(EVERY, 3))
    assert tuesday.info_.given_labels == 12
    assert tuesday.score(windows_of(EVERY, 2), own) > 0.9


def test_labels_overrule_what_was_learned_from_the_same_windows_without_them(shipped):
    own, target = np.tile(["mid", "slow", "fast"], 40), windows_of(KNOWN, 1)
    taught = shipped.calibrate(target).with_target_labels(target, first(own, 9))
    assert taught.score(windows_of(KNOWN, 2), own) > 0.95


def test_labels_match_classes_however_they_are_spelled():
    assert given_labels([" Walk", "", None, "RUN", "run "], 5, ["sit", "walk"], ["run"])[0] == ["RUN", "sit", "walk"]
    classes, labels = given_labels([1.0, np.nan, -1, "2", 7], 5, [1, 2], [7])
    assert (classes, labels.tolist()) == ([1, 2, 7], [0, -1, -1, 1, 2])
    assert given_labels([-1, None], 2, [-1, 1])[1].tolist() == [0, -1]
    for labels, cause in ((["walk", 1], "classes are"), ([0.5, 1], "fractions"), ([1], "each of the 2")):
        with pytest.raises(HardaError, match=cause):
            given_labels(labels, 2, [1, 2])


def test_no_label_at_all_is_the_same_as_none_given(shipped, same_weights):
    target = windows_of(KNOWN, 1)
    assert same_weights(shipped.calibrate(target, 2, y_target=[""] * 120), shipped.calibrate(target, 2))
    with pytest.raises(HardaError, match="X_target"):
        Adapter(steps=2).fit(target, KNOWN, y_target=KNOWN)


def test_the_papers_recipe_takes_labels_too():
    source, target = windows_of(KNOWN, 0), windows_of(EVERY, 1)
    model = Adapter(recipe="paper", steps=40).fit(
        source, KNOWN, target, y_target=first(EVERY, 12), new_classes=["rapid"]
    )
    assert model.score(windows_of(EVERY, 2), EVERY) > 0.85  # 0.75 without the new class


def test_a_model_of_format_1_has_novelty_and_takes_labels():
    folder = Path(__file__).parents[1] / "released/format1"
    old = load(folder / "model.safetensors")
    windows = old.info_.profile.examples(40, old.spec_.shape)
    assert np.array_equal(np.argsort(-old.novelty(windows)), np.argsort(old.predict_proba(windows).max(axis=1)))
    labels = np.full(40, None)
    labels[old.suggest(windows, 2)] = "new"
    assert "new" in old.calibrate(windows, 2, y_target=labels, new_classes=["new"]).classes_


def test_suggestions_cover_every_activity_of_a_recording_that_is_mostly_one(shipped):
    names = np.r_[np.repeat(list(SPEEDS), 12), ["slow"] * 200]
    rows = shipped.suggest(windows_of(names, 1), count=6)
    assert len(set(rows)) == 6
    assert set(names[rows]) == set(SPEEDS)
    assert sorted(shipped.suggest(windows_of(names[:5], 1), count=9)) == [0, 1, 2, 3, 4]


def test_an_activity_that_the_source_lacks_is_called_unknown(shipped):
    names = np.repeat(["slow", "mid", "fast"], 30)

    def with_two_motions_at_once(seed):
        mixed = (windows_of(["slow"] * 30, seed) + windows_of(["fast"] * 30, seed + 5)) / 1.4
        return np.concatenate([windows_of(names, seed), mixed])

    model, test = shipped.calibrate(with_two_motions_at_once(1)), with_two_motions_at_once(2)
    called = model.predict(test, unknown=True)
    assert (called[90:] == "unknown").mean() > 0.8
    assert (called[:90] == names).mean() > 0.9
    streamed = model.stream(unknown=True).push(np.concatenate(test[::10], axis=1).T)
    assert [each.label for each in streamed] == called[::10].tolist()
    assert [each.novelty for each in streamed] == pytest.approx(model.novelty(test[::10]), abs=1e-5)
    assert [each.confidence for each in streamed] == pytest.approx(model.predict_proba(test[::10]).max(axis=1))


def test_a_known_activity_is_not_unknown_for_filling_most_of_the_recording(shipped):
    model = shipped.calibrate(windows_of(np.r_[np.sort(KNOWN), ["slow"] * 400], 1), 10)
    assert (model.predict(windows_of(KNOWN, 2), unknown=True) == KNOWN).mean() > 0.9


def test_confidence_is_high_where_the_model_is_always_right(shipped):
    """Smoothed labels alone would keep it under 0.94."""
    test = windows_of(KNOWN, 2)
    assert shipped.score(test, KNOWN) == 1
    assert shipped.predict_proba(test).max(axis=1).mean() > 0.95


def test_no_novelty_prototype_is_made_of_fewer_than_five_windows():
    few = Adapter(steps=2, options={"members": 1}).fit(windows_of(KNOWN[:12], 0), KNOWN[:12], windows_of(KNOWN[:4], 1))
    assert few.model_.novelty is None


@pytest.mark.parametrize("steps", [-3, 0, KNOWN])
def test_calibrate_refuses_what_is_no_number_of_steps(shipped, steps):
    with pytest.raises(HardaError, match="whole number"):
        shipped.calibrate(windows_of(KNOWN, 1), steps)


def test_suggestions_do_not_overlap_though_the_model_knows_no_stride():
    model = Adapter(recipe="paper", steps=2).fit(windows_of(KNOWN, 0), KNOWN)
    signal = np.concatenate(windows_of(np.sort(KNOWN[:12]), 1), axis=1)
    rows = model.suggest(np.array([signal[:, at : at + 32] for at in range(0, 350, 8)]), count=20)
    assert np.diff(np.sort(rows)).min() >= 4


def test_where_two_classes_look_alike_the_one_with_more_labels_wins(shipped):
    for common, rare in (("mid", "fast"), ("fast", "mid")):
        labels = np.array(["slow"] * 20 + [common] * 60 + [rare] * 3)
        taught = shipped.calibrate(windows_of(["slow"] * 83, 1), y_target=labels)
        chances = dict(
            zip(taught.classes_, taught.predict_proba(windows_of(["slow"] * 20, 2)).mean(axis=0), strict=True)
        )
        assert chances[common] > 2 * chances[rare]


def test_the_shipped_model_keeps_a_say_in_what_it_is_sure_of(shipped):
    taught = shipped.calibrate(windows_of(KNOWN, 1), y_target=np.tile(["mid", "slow", "fast"], 40))
    assert 0.6 < np.median(taught.predict_proba(windows_of(["slow"] * 20, 2)).max(axis=1)) < 0.95
