import itertools

import numpy as np
import pytest

from harda.data.windows import follows
from harda.model.smoothing import Smoother, count_transitions


def test_smoothing_equals_the_sum_over_all_paths():
    transitions, shares = np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([0.75, 0.25])
    probabilities = np.array([[0.8, 0.2], [0.4, 0.6], [0.7, 0.3]])
    evidence, expected = (probabilities**2 + 1e-3) / shares**0.5, np.zeros((3, 2))
    for a, b, c in itertools.product((0, 1), repeat=3):
        chance = shares[a] * transitions[a, b] * transitions[b, c] * evidence[[0, 1, 2], [a, b, c]].prod()
        expected[[0, 1, 2], [a, b, c]] += chance
    smoother = Smoother(transitions, 2, 1e-3)
    assert smoother.smooth(probabilities, np.array([False, True, True])) == pytest.approx(expected / expected[0].sum())
    after_a_gap = smoother.smooth(probabilities, np.array([False, False, True]))[1:]
    assert after_a_gap == pytest.approx(smoother.smooth(probabilities[1:], np.array([False, True])))


def test_a_flicker_between_long_activities_goes_and_a_short_gesture_stays():
    source = np.tile([0] * 40 + [2] + [0] * 40 + [1] * 80, 5)  # 2 is a gesture of one window
    smoother = Smoother(count_transitions(source, np.ones(len(source), bool), 3), 2, 1e-3)
    guesses = np.array([0] * 5 + [1] + [0] * 5 + [2] + [0] * 5)
    smoothed = smoother.smooth(0.1 + 0.7 * np.eye(3)[guesses], np.ones(17, bool))
    assert smoothed.argmax(axis=1).tolist() == [0] * 11 + [2] + [0] * 5


def test_shuffled_windows_have_no_order():
    windows = (4 * np.arange(6)[:, None] + np.arange(8))[:, None]
    assert follows(windows[[0, 1, 2, 4, 5, 3]], 4).tolist() == [False, True, True, False, True, False]
    assert count_transitions(np.arange(6) % 2, follows(windows, None), 2) is None
