"""Choosing the threshold, the least lengths and the merging gaps, from probabilities for held-out windows."""

import itertools
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from harda.model.event_scores import Counts, Truth
from harda.model.events import long_enough, merged, single_spans
from harda.model.info import OperatingPoint

# From 0.018 to 0.991, in even steps of the log odds. A rate needs finer ones, since false alarms rise steeply.
_FINE_THRESHOLDS = expit(np.arange(-48, 57) / 12).round(4)
THRESHOLDS = _FINE_THRESHOLDS[::4]
# As shares of the median length of a class's events, so that they suit a fall as well as a seizure.
_LEAST_LENGTHS, _GAPS = np.linspace(0, 0.8, 5), np.linspace(0, 1, 5)


def choose(truth: Truth, probabilities: np.ndarray, false_alarms: float | None = None) -> OperatingPoint:
    """The point with the best mean of event F1 and F1 by time; or at its lengths, the threshold for a rate.

    Events are few, and the best single point is mostly luck, so each point's merit is averaged with its neighbours'.

    Parameters
    ----------
    truth : Truth
        With one event or more.
    probabilities : ndarray
        (windows, event classes), from models that did not train on these windows.
    false_alarms : float, optional
        The most that are wanted in an hour.
    """
    singles, usual = single_spans(probabilities, truth.numbers), _usual_lengths(truth)
    leasts = np.rint(np.outer(_LEAST_LENGTHS, usual)).astype(int).clip(1)
    gaps = np.rint(np.outer(_GAPS, usual)).astype(int)
    merits = np.array([[_merit(_curve(truth, singles, least, gap)) for gap in gaps] for least in leasts])
    smoothed = gaussian_filter(merits, 1, mode="nearest").round(9)
    # Of equals, the shortest lengths, which give the earliest alarm, and the middle one of the thresholds.
    least, gap, _ = np.unravel_index(smoothed.argmax(), smoothed.shape)
    best = np.flatnonzero(smoothed[least, gap] == smoothed.max())
    threshold = THRESHOLDS[best[len(best) // 2]]
    if false_alarms is not None:
        counts = _curve(truth, singles, leasts[least], gaps[gap], _FINE_THRESHOLDS)
        threshold = _for_rate(counts, false_alarms, threshold)
    return OperatingPoint(
        classes=truth.classes,
        threshold=threshold,
        least_seconds=(leasts[least] * truth.stride_seconds).tolist(),
        gap_seconds=(gaps[gap] * truth.stride_seconds).tolist(),
    )


def answers(truth: Truth, probabilities: np.ndarray, point: OperatingPoint) -> np.ndarray:
    """The events at this point, as spans. `probabilities` is (windows, event classes)."""
    return _answers(
        single_spans(probabilities, truth.numbers), point.threshold, *point.in_windows(truth.stride_seconds)
    )


def curve(truth: Truth, probabilities: np.ndarray, point: OperatingPoint) -> list[dict[str, Any]]:
    """The share found against the false alarms an hour, as the threshold falls and the point's lengths stay.

    It ends where the alarms grow so long that their time, and no longer their number, is what is wrong with them.
    """
    thresholds, singles = np.union1d(THRESHOLDS, point.threshold), single_spans(probabilities, truth.numbers)
    counts = _curve(truth, singles, *point.in_windows(truth.stride_seconds), thresholds)
    is_shown = (thresholds >= point.threshold) | (counts.overruns <= counts.false_alarms)
    shown = itertools.takewhile(is_shown.__getitem__, reversed(range(len(thresholds))))
    return [
        {
            "threshold": float(thresholds[place]),
            "share_found": float(counts.share_found[place]),
            "false_alarms_per_hour": float(counts.false_alarms_per_hour[place]),
        }
        for place in shown
    ]


def _usual_lengths(truth: Truth) -> np.ndarray:
    """For each class, the median of its events' windows. A class with no event gets that of all."""
    codes, windows = truth.events["code"], truth.events["windows"]
    return np.array(
        [np.median(windows[codes == code] if code in codes else windows) for code in range(len(truth.classes))]
    )


def _answers(singles: np.ndarray, threshold: float, least: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    return long_enough(merged(singles[singles["total"] >= threshold], least, gaps))


def _curve(
    truth: Truth, singles: np.ndarray, least: np.ndarray, gaps: np.ndarray, thresholds: np.ndarray = THRESHOLDS
) -> Counts:
    singles = singles[singles["total"] >= thresholds[0]]
    return Counts.stacked([truth.counts(_answers(singles, threshold, least, gaps)) for threshold in thresholds])


def _merit(counts: Counts) -> np.ndarray:
    """An alarm that is always on has an event F1 of 1, so here its overruns count as false alarms."""
    return replace(counts, false_alarms=counts.false_alarms + counts.overruns).event_f1 + counts.time_f1


def _for_rate(counts: Counts, rate: float, default: float) -> float:
    """Of the thresholds that keep to the rate, as all higher ones do, the nearest to the default that finds most."""
    worst = np.maximum.accumulate((counts.false_alarms + counts.overruns)[::-1])[::-1]
    allowed = np.flatnonzero(worst <= rate * counts.hours)
    if not len(allowed):
        return _FINE_THRESHOLDS[-1]
    best = _FINE_THRESHOLDS[allowed[counts.found[allowed] == counts.found[allowed].max()]]
    return best[np.abs(best - default).argmin()]
