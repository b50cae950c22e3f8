"""From the probabilities of windows to events. It uses only the past, so a file and a stream give the same events.

The C template `events.c.jinja` repeats what is computed here, so change both together.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harda.errors import HardaError
from harda.model.info import ModelInfo, OperatingPoint

# Windows are numbered so that a gap in the data is longer than any gap that an event bridges.
_GAP_IN_DATA = 2**20
LEAST_SPREAD = 0.003  # between a window's highest probability and its lowest
_NOT_YET = np.iinfo(np.int64).max

# Some windows of one event class. `first`, `last` and `raised` are numbers of windows, and `start` is the first one's.
SPAN = np.dtype(
    [
        ("code", np.int64),  # the class's place among the event classes
        ("first", np.int64),
        ("last", np.int64),
        ("raised", np.int64),  # the window with which it reached the least length
        ("windows", np.int64),  # how many were over the threshold
        ("total", float),  # of their probabilities
        ("start", float),
    ]
)


@dataclass(frozen=True)
class Event:
    """One event. Times are in seconds, on the clock of the windows.

    Attributes
    ----------
    start, end : float
        A window speaks for the stride around its middle.
    label
        The class.
    confidence : float
        The mean probability of its windows that reached the threshold.
    raised : float
        When a live alarm can sound: the end of the window with which the event reached its least length.
    """

    start: float
    end: float
    label: Any
    confidence: float
    raised: float


def operating_point_of(info: ModelInfo) -> OperatingPoint:
    if info.events is None:
        raise HardaError("This model has no events. Train it with --events CLASS (in Python, Adapter(events=[...])).")
    return info.events


def event_table(info: ModelInfo, starts: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """The start, end, label and confidence of each event in one recording. A model with no events finds none."""
    events = []
    if info.events:
        detector = EventDetector(info)
        events = sorted(detector.push(starts, probabilities) + detector.flush(), key=lambda event: event.start)
    table = pd.DataFrame(map(vars, events), columns=["start", "end", "label", "confidence"])
    return table.astype(dict.fromkeys(("start", "end", "confidence"), float) | {"label": pd.Series(info.classes).dtype})


def numbered(follows: np.ndarray) -> np.ndarray:
    """A number for each window: one more than the last where it `follows` that, and far more after a gap."""
    return np.cumsum(np.where(follows, 1, _GAP_IN_DATA))


def of_events(probabilities: np.ndarray, columns: Sequence[int] | np.ndarray) -> np.ndarray:
    """These columns of a model's probabilities, with 0 for a window in which it tells no class from another.

    That is its answer for a device that lies still, and with few classes it would reach a low threshold.
    """
    return probabilities[:, columns] * (np.ptp(probabilities, axis=1, keepdims=True) >= LEAST_SPREAD)


def single_spans(probabilities: np.ndarray, numbers: np.ndarray, starts: np.ndarray | float = 0.0) -> np.ndarray:
    """A span for each window, of the likeliest event class. `probabilities` is (windows, event classes)."""
    spans = np.zeros(len(numbers), SPAN)
    spans["code"], spans["total"] = probabilities.argmax(axis=1), probabilities.max(axis=1)
    spans["first"] = spans["last"] = spans["raised"] = numbers
    spans["windows"], spans["start"] = 1, starts
    return spans


def merged(spans: np.ndarray, least: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """Join the spans of a class that are at most its gap apart. Both lengths are in windows, for each class.

    The spans of each class are in order of time. The result is sorted by class, and keeps those that are too short.
    """
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans["code"], kind="stable")]
    code, windows = spans["code"], spans["windows"]
    begins = np.r_[True, (np.diff(code) != 0) | (spans["first"][1:] - spans["last"][:-1] - 1 > gaps[code[1:]])]
    firsts, counted = np.flatnonzero(begins), np.cumsum(windows)
    so_far = counted - (counted - windows)[firsts][np.cumsum(begins) - 1]
    joined = spans[firsts]
    joined["last"] = np.maximum.reduceat(spans["last"], firsts)
    joined["raised"] = np.minimum.reduceat(np.where(so_far >= least[code], spans["raised"], _NOT_YET), firsts)
    joined["windows"] = np.add.reduceat(windows, firsts)
    joined["total"] = np.add.reduceat(spans["total"], firsts)
    return joined


def long_enough(spans: np.ndarray) -> np.ndarray:
    """Of `merged` spans, those that are events."""
    return spans[spans["raised"] != _NOT_YET]


class EventDetector:
    """Finds a model's events in windows that come in order of time, in pushes of any size. It can be pickled.

    Parameters
    ----------
    info : ModelInfo
        Of a model that was trained with events.
    stride : int, optional
        The samples from one window to the next; by default the model's own.

    Attributes
    ----------
    columns : ndarray
        The place of each event class among the model's classes.
    threshold : float
    least, gaps : ndarray
        For each event class, its least length and its merging gap, in windows.
    """

    def __init__(self, info: ModelInfo, stride: int | None = None) -> None:
        point, spec = operating_point_of(info), info.spec
        assert spec.rate_hz
        self._rate_hz, self._window_seconds = spec.rate_hz, spec.samples / spec.rate_hz
        self._stride_seconds = (stride or spec.usual_stride) / spec.rate_hz
        self.columns = np.array([info.class_names.index(name) for name in point.classes])
        self.threshold = point.threshold
        self.least, self.gaps = point.in_windows(self._stride_seconds)
        self._labels = [info.classes[column] for column in self.columns]
        self._open = np.empty(0, SPAN)  # at most one for each class
        self._number, self._start = 0, -np.inf  # of the latest window

    @property
    def ongoing(self) -> list[Event]:
        """The events that have been raised and have not ended, as far as they have come."""
        return self._events(self._open)

    def push(self, starts: Any, probabilities: Any) -> list[Event]:
        """Add windows, and get the events that have ended.

        `starts` are in seconds, and `probabilities` are the model's own, (windows, classes), with no smoothing.
        Where a window does not start one stride after the one before it, there was a gap, which ends every event.
        """
        starts = np.asarray(starts, float)
        if not len(starts):
            return []
        follows = np.abs(np.diff(starts, prepend=self._start) - self._stride_seconds) < 0.5 / self._rate_hz
        numbers = self._number + numbered(follows)
        self._number, self._start = int(numbers[-1]), float(starts[-1])
        singles = single_spans(of_events(np.asarray(probabilities), self.columns), numbers, starts)
        spans = merged(np.concatenate([self._open, singles[singles["total"] >= self.threshold]]), self.least, self.gaps)
        has_ended = self._number - spans["last"] > self.gaps[spans["code"]]
        self._open = spans[~has_ended]
        return self._events(spans[has_ended])

    def flush(self) -> list[Event]:
        """At the end of a recording: the events that were still going on. The next push begins anew."""
        events, self._open = self.ongoing, np.empty(0, SPAN)
        return events

    def _events(self, spans: np.ndarray) -> list[Event]:
        window, stride = self._window_seconds, self._stride_seconds
        margin = max(window - stride, 0) / 2
        return [
            Event(
                start=start + margin,
                end=start + (last - first) * stride + window - margin,
                label=self._labels[code],
                confidence=total / windows,
                raised=start + (raised - first) * stride + window,
            )
            for code, first, last, raised, windows, total, start in np.sort(long_enough(spans), order="first").tolist()
        ]
