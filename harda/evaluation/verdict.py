"""Whether the target's recordings were worth anything: the model against the same one without them."""

from typing import Any

import numpy as np

from harda.evaluation import intervals


def verdict(truth: np.ndarray, adapted: np.ndarray, baseline: np.ndarray, bout: np.ndarray) -> dict[str, Any]:
    """From the truth and both models' predictions. It claims a change only where the interval excludes 0."""
    after, before = (intervals.weighted_f1_without_each(truth, each, bout) for each in (adapted, baseline))
    span, count = intervals.interval(after - before, bout, lowest=-1.0), int(bout.max()) + 1
    change = f"Weighted F1 went from {before[0]:.3f} to {after[0]:.3f}"
    if np.array_equal(adapted, baseline):
        answer, headline, reason = "same", "No change.", "The model gives its baseline's answer for every test window."
    elif span is None:
        answer, headline = "cannot tell", "This test cannot tell whether adaptation helped."
        reason = f"{change}, but the test data has too few separate bouts of activity ({count}) for an interval."
    else:
        low, high = span
        answer = "helped" if low > 0 else "harmed" if high < 0 else "unclear"
        headline = {"helped": "Adaptation helped.", "harmed": "Adaptation did harm."}.get(
            answer, "No clear difference."
        )
        reason = f"{change}. Over {count} bouts, the 95% interval of that change is {low:+.3f} to {high:+.3f}."
    return {"answer": answer, "headline": headline, "reason": reason, "interval": span, "bouts": count}
