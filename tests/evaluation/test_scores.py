import numpy as np
import pytest

from harda.scores import score


def test_scores_worked_by_hand():
    truth = np.array(["Null"] * 4 + ["a", "a", "b"])
    predicted = np.array(["Null"] * 3 + ["a", "a", "c", "b"])
    null, a, b = 6 / 7, 1 / 2, 1  # F1 is twice the hits over the true plus the predicted; c's is 0
    assert score(truth, predicted, "Null") == pytest.approx(
        {
            "weighted_f1": (4 * null + 2 * a + b) / 7,
            "macro_f1": (null + a + b) / 4,
            "accuracy": 5 / 7,
            "f1_without_null": (2 * a + b) / 3,
        }
    )


def test_always_answering_null_looks_good_only_in_weighted_f1():
    truth = np.array(["Null"] * 8235 + ["gesture"] * (9890 - 8235))  # OPPORTUNITY's customary test windows
    scores = score(truth, np.full(9890, "Null"), "Null")
    assert scores["weighted_f1"] == pytest.approx(0.757, abs=0.001)
    assert scores["f1_without_null"] == 0
