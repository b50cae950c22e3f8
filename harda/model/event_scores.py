"""Scores by events and by time, as in SzCORE (Dan et al. 2024) with no merging and no cutting of events."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from harda.model.events import merged, numbered, single_spans

TOLERANCE_SECONDS = 1.0
_CLASS_APART = 2**48  # windows; so that the spans of all classes lie on one line


@dataclass(frozen=True)
class Counts:
    """What the scores are made of. Each is a number, or an array of them. Counts add up over recordings."""

    events: Any
    found: Any
    false_alarms: Any
    overruns: Any  # how often the longest true event fits in the wrong time of one answer, as with an alarm left on
    true_seconds: Any
    answered_seconds: Any
    right_seconds: Any
    labelled_seconds: Any

    @classmethod
    def stacked(cls, counts: Sequence["Counts"]) -> "Counts":
        return cls(*(np.array([getattr(each, field.name) for each in counts]) for field in fields(cls)))

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(*(value + getattr(other, name) for name, value in vars(self).items()))

    def __sub__(self, other: "Counts") -> "Counts":
        return Counts(*(value - getattr(other, name) for name, value in vars(self).items()))

    @property
    def hours(self) -> Any:
        return self.labelled_seconds / 3600

    @property
    def share_found(self) -> Any:
        return _ratio(self.found, self.events)

    @property
    def false_alarms_per_hour(self) -> Any:
        return _ratio(self.false_alarms, self.hours)

    @property
    def event_f1(self) -> Any:
        return _ratio(2 * self.found, self.events + self.found + self.false_alarms)

    @property
    def time_f1(self) -> Any:
        return _ratio(2 * self.right_seconds, self.true_seconds + self.answered_seconds)


def _ratio(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.inf)


class Truth:
    """The true events in a row of labelled windows, against which answers are scored.

    An answer within the tolerance of a true event of its class finds it. One that finds none is a false alarm, unless
    it lies wholly in unlabelled time. Answers are spans of `harda.model.events`, sorted by class and then by time.

    Parameters
    ----------
    labels : ndarray
        Each window's class name, or "" where it has none.
    follows : ndarray
        Whether each window comes one stride after the one before it.
    classes : sequence of str
        The event classes.
    stride_seconds, window_seconds : float
        A window stands for the stride around its middle, and its answer is known at its end.
    """

    def __init__(
        self,
        labels: np.ndarray,
        follows: np.ndarray,
        classes: Sequence[str],
        stride_seconds: float,
        window_seconds: float,
    ) -> None:
        self.classes, self.stride_seconds, self.window_seconds = tuple(classes), stride_seconds, window_seconds
        self.numbers = numbered(follows)
        self.events = self.spans_of(labels)
        self._labelled = self.numbers[labels.astype(str) != ""]
        singles = self._singles(labels)
        self._true = np.sort(_on_line(singles, "first"))
        self._reach = math.ceil(round(TOLERANCE_SECONDS / stride_seconds, 6))
        # With the windows that see a part of it, at both ends.
        self._longest = self.events["windows"].max(initial=0) + 2 * math.ceil(window_seconds / stride_seconds)

    def spans_of(self, labels: np.ndarray) -> np.ndarray:
        """The events that these labels make, when neighbouring windows of one label are merged."""
        return merged(self._singles(labels), np.ones(len(self.classes), int), np.zeros(len(self.classes), int))

    def _singles(self, labels: np.ndarray) -> np.ndarray:
        singles = single_spans(labels.astype(str)[:, None] == np.array(self.classes), self.numbers)
        return singles[singles["total"] > 0]

    def counts(self, answers: np.ndarray, before: int = _CLASS_APART) -> Counts:
        """With `before`, only what lies before the window of that number counts."""
        is_early, answer_is_early = self.events["first"] < before, answers["first"] < before
        is_found = self._first_near(self.events, answers) >= 0
        is_false = self._first_near(answers, self.events) < 0
        is_false &= _within(self._labelled, answers["first"], answers["last"]) > 0
        early = answers[answer_is_early]
        early["last"] = early["last"].clip(max=before - 1)
        true_windows = (self.events["last"] + 1).clip(max=before) - self.events["first"]
        answered = _within(self._labelled, early["first"], early["last"])
        right = _within(self._true, _on_line(early, "first"), _on_line(early, "last"))
        return Counts(
            events=is_early.sum(),
            found=(is_found & is_early).sum(),
            false_alarms=(is_false & answer_is_early).sum(),
            overruns=((answered - right) // self._longest).sum(),
            true_seconds=true_windows[is_early].sum() * self.stride_seconds,
            answered_seconds=answered.sum() * self.stride_seconds,
            right_seconds=right.sum() * self.stride_seconds,
            labelled_seconds=np.searchsorted(self._labelled, before) * self.stride_seconds,
        )

    def delays(self, answers: np.ndarray) -> np.ndarray:
        """For each event that was found, the seconds from its start until the alarm; 0 if that was on already."""
        nearest = self._first_near(self.events, answers)
        windows = answers["raised"][nearest[nearest >= 0]] - self.events["first"][nearest >= 0]
        return (windows * self.stride_seconds + (self.window_seconds + self.stride_seconds) / 2).clip(0)

    def scores(self, answers: np.ndarray) -> dict[str, Any]:
        """As metrics.json has them. What cannot be known, such as a delay where nothing was found, is None."""
        counts, delays = self.counts(answers), self.delays(answers)
        return {
            "event_f1": float(counts.event_f1),
            "share_found": float(counts.share_found) if counts.events else None,
            "false_alarms_per_hour": float(counts.false_alarms_per_hour),
            "delay_seconds": float(np.median(delays)) if len(delays) else None,
            "time_f1": float(counts.time_f1),
            "events": int(counts.events),
            "found": int(counts.found),
            "false_alarms": int(counts.false_alarms),
            "hours": float(counts.hours),
        }

    def _first_near(self, spans: np.ndarray, others: np.ndarray) -> np.ndarray:
        """For each span, the first of the `others` that is of its class and within the tolerance, or -1."""
        first = np.searchsorted(_on_line(others, "last"), _on_line(spans, "first") - self._reach)
        stop = np.searchsorted(_on_line(others, "first"), _on_line(spans, "last") + self._reach, side="right")
        return np.where(first < stop, first, -1)


def _on_line(spans: np.ndarray, edge: str) -> np.ndarray:
    return spans["code"] * _CLASS_APART + spans[edge]


def _within(numbers: np.ndarray, firsts: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """How many of the sorted `numbers` lie in each range."""
    return np.searchsorted(numbers, lasts, side="right") - np.searchsorted(numbers, firsts)
