import json

import numpy as np
import pytest
from coverage_of_intervals import coverage
from sklearn.metrics import f1_score

from harda.data.windows import WindowSpec
from harda.evaluation import intervals
from harda.evaluation.verdict import verdict

TIMED, READY_MADE = WindowSpec(shape=(1, 100), stride=10), WindowSpec(shape=(1, 100))


def test_a_bout_ends_with_its_label_or_its_recording_and_shuffled_windows_have_only_their_classes():
    labels, stretches = np.array(list("aaabbbbbbaaa")), np.repeat([0, 1], 6)
    assert intervals.bouts(labels, stretches, TIMED).tolist() == np.repeat([0, 1, 2, 3], 3).tolist()
    assert intervals.bouts(labels, stretches, READY_MADE).tolist() == [0] * 3 + [1] * 6 + [2] * 3
    assert intervals.bouts(np.array(list("abababab")), np.zeros(8), READY_MADE).tolist() == [0, 1] * 4


def test_the_scores_without_each_bout_are_scikit_learns():
    rng, bout = np.random.default_rng(0), np.repeat(np.arange(5), 10)
    truth, predicted = rng.integers(3, size=(2, 50))
    expected = [f1_score(truth[bout != left], predicted[bout != left], average="weighted") for left in range(-1, 5)]
    assert intervals.weighted_f1_without_each(truth, predicted, bout) == pytest.approx(expected)


@pytest.mark.parametrize("bouts", [14, 40])
def test_the_interval_of_a_change_covers_the_true_one(bouts):
    covered, claimed = coverage(bouts, gain=0.0, trials=300)
    assert 0.92 < covered < 0.995
    assert claimed < 0.07


@pytest.mark.parametrize(
    ("bouts", "mended", "spoiled", "answer"),
    [(30, 12, 0, "helped"), (30, 0, 12, "harmed"), (30, 3, 2, "unclear"), (6, 6, 0, "cannot tell"), (30, 0, 0, "same")],
)
def test_a_gain_is_claimed_only_where_the_interval_excludes_zero(bouts, mended, spoiled, answer):
    bout = np.repeat(np.arange(bouts), 50)
    truth, wrong = bout % 3, (bout + 1) % 3
    adapted, baseline = np.where(bout >= bouts - spoiled, wrong, truth), np.where(bout < mended, wrong, truth)
    assert verdict(truth, adapted, baseline, bout)["answer"] == answer


def test_a_run_that_does_not_adapt_claims_nothing(dataset, harda):
    line = "adapt --source a --target b --steps 5 --method source-only"
    metrics = json.loads(harda(f"{line} --json").out)
    assert metrics["scores"]["adapted"] == metrics["scores"]["source_only"]
    assert "No change." in harda(line).out
