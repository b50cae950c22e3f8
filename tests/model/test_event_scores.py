import numpy as np
import pytest
from timescoring.annotations import Annotation
from timescoring.scoring import EventScoring, SampleScoring

from harda.model.event_scores import Truth

NAMES = {".": "Null", "F": "fall", "T": "trip", " ": ""}


def labels(text):
    return np.array([NAMES[letter] for letter in text])


def scored(true, answered, gaps=()):
    """A letter is one second, in the middle of a window of three."""
    follows = ~np.isin(np.arange(len(true)), [0, *gaps])
    truth = Truth(labels(true), follows, ["fall", "trip"], 1.0, 3.0)
    return truth.scores(truth.spans_of(labels(answered)))


@pytest.mark.parametrize("stride", [0.1, 0.3, 0.5, 1.0, 2.0])
def test_the_scores_equal_timescorings(stride):
    rng, cells = np.random.default_rng(0), round(10 * stride)
    true, answered = (np.repeat(rng.random(150) < 0.25, rng.integers(1, 9, 150))[:600] for _ in range(2))
    truth = Truth(np.where(true, "fall", "Null"), np.arange(600) > 0, ["fall"], stride, 2.0)
    ours = truth.scores(truth.spans_of(np.where(answered, "fall", "Null")))
    pair = [Annotation(np.repeat(each, cells), 10) for each in (true, answered)]
    rules = EventScoring.Parameters(1, 1, minOverlap=0, maxEventDuration=np.inf, minDurationBetweenEvents=0)
    theirs = EventScoring(*pair, rules)
    assert theirs.fp > 0 and 0 < theirs.tp < theirs.refTrue
    assert (ours["events"], ours["found"], ours["false_alarms"]) == (theirs.refTrue, theirs.tp, theirs.fp)
    assert ours["share_found"] == pytest.approx(theirs.sensitivity)
    assert ours["event_f1"] == pytest.approx(theirs.f1)
    assert 24 * ours["false_alarms_per_hour"] == pytest.approx(theirs.fpRate)
    assert ours["time_f1"] == pytest.approx(SampleScoring(*pair, fs=10).f1)


@pytest.mark.parametrize(
    ("answered", "found", "false_alarms", "event_f1", "time_f1"),
    [
        # ..FFFFF...FF........
        ("..FFFFFFFFFF........", 2, 0, 1, 14 / 17),  # merged
        ("..F.F.F.............", 1, 0, 2 / 3, 6 / 10),  # split
        ("FFFFFFFFFFFFFFFFFFFF", 2, 0, 1, 14 / 27),  # always on, which only the score by time shows
        (".F...........F......", 1, 1, 2 / 4, 0),  # beside one event, and a whole second after the other
        ("..TTTTT...FF........", 1, 1, 2 / 4, 4 / 14),  # another class
        ("....................", 0, 0, 0, 0),
    ],
)
def test_cases_worked_by_hand(answered, found, false_alarms, event_f1, time_f1):
    scores = scored("..FFFFF...FF........", answered)
    assert (scores["events"], scores["found"], scores["false_alarms"]) == (2, found, false_alarms)
    assert scores["false_alarms_per_hour"] == pytest.approx(180 * false_alarms)
    assert (scores["event_f1"], scores["time_f1"]) == pytest.approx((event_f1, time_f1))


def test_the_delay_runs_to_the_end_of_the_window_that_raises_the_alarm():
    assert scored("..FFFF..", "....F...")["delay_seconds"] == 4  # from 2 s to 6 s
    assert scored("....FF..", "FFFFF...")["delay_seconds"] == 0
    assert scored("....FF..", "........")["delay_seconds"] is None


def test_unlabelled_time_has_no_false_alarms_and_does_not_count_as_time():
    scores = scored("....    ....", "F....FF.....")
    assert (scores["false_alarms"], scores["hours"], scores["share_found"]) == (1, 8 / 3600, None)


def test_the_tolerance_does_not_reach_into_another_recording():
    scores = scored("..FF....", "....F...", gaps=[4])
    assert (scores["found"], scores["false_alarms"]) == (0, 1)
