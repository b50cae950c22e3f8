"""Whether the target's recordings were worth anything: the model against the same one without them."""

from typing import Any

import numpy as np

from harda.evaluation import intervals
from harda.model.event_scores import Truth

_HEADLINES = {
    "helped": "Adaptation helped.",
    "harmed": "Adaptation did harm.",
    "unclear": "No clear difference.",
    "same": "No change.",
    "cannot tell": "This test cannot tell whether adaptation helped.",
}


def verdict(truth: np.ndarray, adapted: np.ndarray, baseline: np.ndarray, bout: np.ndarray) -> dict[str, Any]:
    """From the truth and both models' predictions. It claims a change only where the interval excludes 0."""
    after, before = (intervals.weighted_f1_without_each(truth, each, bout) for each in (adapted, baseline))
    span, count = intervals.interval(after - before, bout, lowest=-1.0), int(bout.max()) + 1
    change = f"Weighted F1 went from {before[0]:.3f} to {after[0]:.3f}"
    if np.array_equal(adapted, baseline):
        return _said("same", "The model gives its baseline's answer for every test window.", span, count)
    if span is None:
        reason = f"{change}, but the test data has too few separate bouts of activity ({count}) for an interval."
        return _said("cannot tell", reason, span, count)
    return _said(_answer(span), f"{change}. Over {count} bouts, {_in_words(span)}.", span, count)


def event_verdict(truth: Truth, adapted: np.ndarray, baseline: np.ndarray) -> dict[str, Any]:
    """From both models' events. It rests on event F1, and a gain does not count if the F1 by time clearly fell."""
    after, before = (intervals.event_counts_without_each(truth, each) for each in (adapted, baseline))
    count, groups = len(truth.events), np.arange(len(after.events) - 1)
    span = intervals.interval(after.event_f1 - before.event_f1, groups, lowest=-1.0)
    change = (
        f"The events found went from {before.found[0]} to {after.found[0]} of {count}, and the false alarms from "
        f"{before.false_alarms_per_hour[0]:.1f} to {after.false_alarms_per_hour[0]:.1f} an hour. "
        f"Event F1 went from {before.event_f1[0]:.3f} to {after.event_f1[0]:.3f}"
    )
    if all(np.array_equal(adapted[key], baseline[key]) for key in ("code", "first", "last")):
        return _said("same", "The model finds the same events as its baseline.", span, count)
    if span is None:
        return _said("cannot tell", f"{change}, but the test data has too few events for an interval.", span, count)
    answer, reason = _answer(span), f"{change}, and {_in_words(span)}."
    by_time = intervals.interval(after.time_f1 - before.time_f1, groups, lowest=-1.0)
    if answer == "helped" and by_time and _answer(by_time) == "harmed":
        answer = "unclear"
        reason += f" But the F1 by time fell from {before.time_f1[0]:.3f} to {after.time_f1[0]:.3f}."
    return _said(answer, reason, span, count)


def _answer(span: list[float]) -> str:
    return "helped" if span[0] > 0 else "harmed" if span[1] < 0 else "unclear"


def _in_words(span: list[float]) -> str:
    return f"the 95% interval of that change is {span[0]:+.3f} to {span[1]:+.3f}"


def _said(answer: str, reason: str, span: list[float] | None, count: int) -> dict[str, Any]:
    return {"answer": answer, "headline": _HEADLINES[answer], "reason": reason, "interval": span, "bouts": count}
