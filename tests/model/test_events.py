import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from harda import HardaError
from harda.data.windows import WindowSpec
from harda.model.events import Event, EventDetector
from harda.model.info import OperatingPoint


def detector(least=(2, 1), gaps=(1, 0), stride=None):
    """Windows of 3 s, one a second. `fall` and `trip` are the events."""
    point = OperatingPoint(classes=("fall", "trip"), threshold=0.3, least_seconds=least, gap_seconds=gaps)
    classes = ("Null", "fall", "trip")
    spec = WindowSpec(shape=(1, 30), rate_hz=10, stride=10)
    return EventDetector(SimpleNamespace(events=point, spec=spec, classes=classes, class_names=classes), stride)


def windows(text):
    rows = {".": [1, 0, 0], "F": [0.25, 0.75, 0], "f": [0.625, 0.375, 0], "T": [0.1, 0.4, 0.5]}
    return np.arange(len(text), dtype=float), np.array([rows[letter] for letter in text])


def test_a_short_gap_is_bridged_a_longer_one_is_not_and_a_blip_is_dropped():
    found = detector().push(*windows(".F.f..F..FFF..T."))
    assert found == [
        Event(start=2, end=5, label="fall", confidence=0.5625, raised=6),
        Event(start=10, end=13, label="fall", confidence=0.75, raised=13),
        Event(start=15, end=16, label="trip", confidence=0.5, raised=17),
    ]


def test_an_alarm_is_raised_at_the_least_length_and_ends_once_the_gap_has_passed():
    live, seen = detector(), []
    for start, row in zip(*windows("FFF.."), strict=True):
        seen.append((len(live.push([start], [row])), [event.end for event in live.ongoing]))
    assert seen == [(0, []), (0, [3]), (0, [4]), (0, [4]), (1, [])]


def test_a_gap_in_the_data_or_a_fall_of_the_clock_ends_an_event():
    live = detector(gaps=(5, 0))
    found = live.push([0, 1, 3, 4, 0, 1], windows("FFFFFF")[1]) + live.flush()
    assert [(event.start, event.end) for event in found] == [(1, 3), (4, 6), (1, 3)]
    assert live.flush() == []


def test_pushes_of_any_size_give_the_same_events_also_through_a_pickle():
    rng = np.random.default_rng(0)
    starts, probabilities = windows("".join(rng.choice(list("...FfT"), 400)))
    starts = 1.7e9 + starts + 7 * (starts > 200)
    whole, live, found = detector((3, 2), (2, 1)), detector((3, 2), (2, 1)), []
    expected = whole.push(starts, probabilities) + whole.flush()
    for rows in np.split(np.arange(400), np.sort(rng.integers(400, size=150))):
        found += live.push(starts[rows], probabilities[rows])
        live = pickle.loads(pickle.dumps(live))
    assert len(expected) > 30
    assert sorted(found + live.flush(), key=lambda event: event.start) == expected


def test_lengths_are_in_seconds_whatever_the_stride():
    starts, probabilities = windows("FFF...FFFF...")
    found = detector(stride=5).push(starts / 2, probabilities)
    assert [(event.start, event.end) for event in found] == [(4.25, 6.25)]


def test_a_model_without_events_says_how_to_get_them():
    with pytest.raises(HardaError, match="--events"):
        EventDetector(SimpleNamespace(events=None))
