"""How often the verdict's 95% interval holds the true change, on simulated predictions.

python benchmarks/coverage_of_intervals.py

Bouts have log-normal lengths. A model is right on most of a bout or on little of it, and two models often fail on the
same bouts.
"""

import numpy as np

from harda.evaluation.intervals import weighted_f1_without_each
from harda.evaluation.verdict import verdict

CLASSES = 6


def simulated(rng: np.random.Generator, bouts: int, gain: float) -> tuple[np.ndarray, ...]:
    """The truth, two models' predictions and each window's bout. The first fails on fewer bouts by `gain`."""
    bout = np.repeat(np.arange(bouts), rng.lognormal(2.5, 0.6, bouts).astype(int) + 1)
    truth, hardness, models = rng.integers(CLASSES, size=bouts)[bout], rng.random(bouts), []
    for failing in (0.3 - gain, 0.3):
        fails = np.where(rng.random(bouts) < 0.6, hardness, rng.random(bouts)) < failing
        right = rng.random(len(bout)) < np.where(fails, 0.2, 0.95)[bout]
        models.append(np.where(right, truth, (truth + rng.integers(1, CLASSES, bouts)[bout]) % CLASSES))
    return truth, *models, bout


def coverage(bouts: int, gain: float, trials: int) -> tuple[float, float]:
    """Of the intervals that were given, the share that hold the true change; and of all trials, that claim one."""
    rng = np.random.default_rng(0)
    truth, adapted, baseline, _ = simulated(rng, 20_000, gain)
    after, before = (weighted_f1_without_each(truth, each, np.zeros_like(truth))[0] for each in (adapted, baseline))
    verdicts = [verdict(*simulated(rng, bouts, gain)) for _ in range(trials)]
    covered = [each["interval"][0] <= after - before <= each["interval"][1] for each in verdicts if each["interval"]]
    return float(np.mean(covered)), float(np.mean([each["answer"] in ("helped", "harmed") for each in verdicts]))


if __name__ == "__main__":
    print("| bouts | true gain in bouts | covered | a change claimed |\n|--:|--:|--:|--:|")
    for count in (12, 20, 50, 200):
        for true_gain in (0.0, 0.2):
            print("| {} | {} | {:.3f} | {:.3f} |".format(count, true_gain, *coverage(count, true_gain, 2000)))
