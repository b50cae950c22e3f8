import copy
from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.base import clone

from harda import Adapter, HardaError, load
from harda.configs.schema import Settings
from harda.data.windows import WindowSpec
from harda.model.event_training import event_classes, with_operating_point
from harda.model.events import EventDetector

SPEC = WindowSpec(shape=(3, 32), rate_hz=16, stride=8)


def assert_finds_each_fall(model, recording, starts):
    events = model.events(recording)
    assert list(events) == ["start", "end", "label", "confidence"]
    assert set(events["label"]) == {"fall"}
    np.testing.assert_allclose(events[["start", "end"]], np.add.outer(starts, [0, 2]), atol=1)


def test_a_saved_model_finds_each_fall_of_a_new_recording(fall_detector, stumbling):
    fall_detector.save("run")
    assert load("run").info_.events == fall_detector.info_.events
    assert_finds_each_fall(load("run"), stumbling(1, 100, every=30), [10, 40, 70])
    assert fall_detector.events(stumbling(1, 9)).shape == (0, 4)
    assert clone(fall_detector).get_params()["false_alarms"] == "2/day"


def test_a_device_that_lies_still_raises_no_alarm_at_a_low_threshold(fall_detector, stumbling):
    eager, still = copy.copy(fall_detector), stumbling(1, 30, gain=1e-3)
    eager.model_ = eager.model_.with_info(events=eager.info_.events.model_copy(update={"threshold": 0.2}))
    assert eager.timeline(still).windows["confidence"].max() < 0.51
    assert eager.timeline(still).events.empty


def test_it_says_where_the_source_is_too_short_for_the_rate(fall_detector):
    remarks = " ".join(fall_detector.training_["remarks"])
    assert "too short to show a rate as low as 2 a day: that takes 36.0 labelled hours, and it has 0.07" in remarks


def test_calibration_keeps_a_rare_class_and_the_operating_point(fall_detector, stumbling, windows_of):
    wearer = stumbling(2, 400, every=300, gain=0.8)  # 1% of the time
    calibrated = fall_detector.calibrate(windows_of(wearer)[0])
    assert calibrated.info_.events == fall_detector.info_.events
    assert_finds_each_fall(calibrated, wearer, [10, 310])


def test_calibration_on_a_day_with_no_fall_still_finds_later_ones(fall_detector, stumbling, windows_of):
    calibrated = fall_detector.calibrate(windows_of(stumbling(2, 200, every=300, gain=0.8))[0][30:])
    assert_finds_each_fall(calibrated, stumbling(3, 60, gain=0.8), [10, 30, 50])


def folds(labels, domains):
    """The rows that each held-out model trained on, and those that it was asked about."""
    windows, seen = np.arange(len(labels), dtype="f4")[:, None, None] + np.zeros((3, 32), "f4"), []
    info = SimpleNamespace(spec=SPEC, settings=Settings(events="fall"), classes=("Null", "fall"))
    info.class_names = info.classes

    def fit(fold, rows):
        def outputs(held):
            seen.append((rows, held[:][:, 0, 0].astype(int)))
            return SimpleNamespace(probabilities=np.eye(2)[(labels[seen[-1][1]] == "fall").astype(int)])

        return SimpleNamespace(info=info, outputs=outputs)

    _, summary = with_operating_point(SimpleNamespace(info=info, with_info=dict), {}, windows, labels, domains, fit)
    assert sorted(np.concatenate([held for _, held in seen])) == list(range(len(labels)))
    return seen, summary["operating_point"]["held_out"]


def test_the_point_is_chosen_on_people_whom_each_model_did_not_see():
    people = np.repeat(["a", "b", "c", "d"], 100)
    seen, kind = folds(np.where(np.arange(400) % 20 < 3, "fall", "Null"), people)
    assert kind == "people"
    assert not any(set(people[trained]) & set(people[held]) for trained, held in seen)


@pytest.mark.parametrize("people", [None, np.repeat(["falls", "never falls"], 200)])
def test_with_one_person_who_has_events_it_is_chosen_on_stretches_that_share_no_sample(people):
    seen, kind = folds(np.where((np.arange(400) % 20 < 3) & (np.arange(400) < 200), "fall", "Null"), people)
    assert kind == "stretches"
    assert min(np.abs(np.subtract.outer(*each)).min() for each in seen) == 4  # strides, or one window


def test_a_model_of_separate_clips_needs_only_one_window_for_an_event(waves):
    model = Adapter(events="fast", rate_hz=16, recipe="paper", backbone="tiny", steps=3).fit(*waves(30))
    assert EventDetector(model.info_).least.tolist() == [1]
    assert "no order in time" in model.training_["remarks"][-1]


def test_events_are_named_as_the_source_spells_them():
    assert event_classes(Settings(events="WAVE, fall"), ["Fall", "Null", "wave"], SPEC) == ("Fall", "wave")
    assert event_classes(Settings(events="all"), ["Fall", "Null", "wave"], SPEC) == ("Fall", "wave")
    assert event_classes(Settings(events=np.array([2])), [0, 1, 2], SPEC) == ("2",)


@pytest.mark.parametrize(("text", "hourly"), [("2/day", 1 / 12), ("20 an hour", 20), ("0.5/H", 0.5), ("3", 3), (3, 3)])
def test_a_rate_is_read_as_people_write_it(text, hourly):
    assert Settings(false_alarms=text).false_alarms == pytest.approx(hourly)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"events": ["fat"]}, "nearest is 'fast'"),
        ({"events": "all"}, "Every class"),
        ({"false_alarms": 2}, "Name the event classes"),
        ({"events": "fast", "false_alarms": "2/month"}, "such as 20/hour"),
        ({"events": "fast", "rate_hz": None}, "with a rate"),
    ],
)
def test_a_mistake_is_named_before_any_training(waves, options, message):
    with pytest.raises(HardaError, match=message):
        Adapter(**{"rate_hz": 16, "steps": 10**6} | options).fit(*waves())
