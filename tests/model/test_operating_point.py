import numpy as np
import pytest
from scipy.special import expit

from harda.model.event_scores import Truth
from harda.model.operating_point import answers, choose, curve


def hours_of_freezing(seed, hours=1):
    """Simulated: an event of 6 s a minute, and a timid model whose mistakes last a few seconds."""
    rng, is_event = np.random.default_rng(seed), np.arange(3600 * hours) % 60 < 6
    noise = np.convolve(rng.normal(size=len(is_event)), np.ones(3), "same") / 3**0.5
    truth = Truth(np.where(is_event, "freeze", "Null"), np.arange(len(is_event)) > 0, ["freeze"], 1.0, 3.0)
    return truth, expit(1.5 * is_event - 3 + noise)[:, None]


def test_the_default_point_beats_merged_labels_on_other_data_and_is_not_always_on():
    point, (truth, probabilities) = choose(*hours_of_freezing(0)), hours_of_freezing(1)
    ours = truth.scores(answers(truth, probabilities, point))
    plain = truth.scores(truth.spans_of(np.where(probabilities[:, 0] > 0.5, "freeze", "Null")))
    assert ours["event_f1"] > plain["event_f1"] + 0.2
    assert ours["time_f1"] > 0.3  # always on has 2 x 6 / (6 + 60)


@pytest.mark.parametrize("rate", [8, 20])
def test_the_rate_that_is_asked_for_holds_on_other_data(rate):
    point, (truth, probabilities) = choose(*hours_of_freezing(0), rate), hours_of_freezing(1, hours=4)
    assert rate / 2 <= truth.scores(answers(truth, probabilities, point))["false_alarms_per_hour"] <= 2 * rate


def test_an_alarm_that_is_always_on_does_not_pass_for_one_with_no_false_alarms():
    truth, _ = hours_of_freezing(0)
    probabilities = np.where(np.arange(3600) % 120 < 6, 0.9, 0.1)[:, None]  # it sees every other event
    point = choose(truth, probabilities, 10)
    assert truth.scores(answers(truth, probabilities, point))["share_found"] == 0.5
    assert max(each["share_found"] for each in curve(truth, probabilities, point)) == 0.5
