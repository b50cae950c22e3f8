"""Choosing the threshold, the least lengths and the merging gaps, from probabilities for held-out windows."""

import itertools
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from harda.model.event_scores import Counts, Truth
from harda.model.events import long_enough, merged, single_spans
from harda.model.info import OperatingPoint

THRESHOLDS = expit(np.arange(-12, 15) / 3).round(3)  # from 0.018 to 0.991, in even steps of the odds
# As shares of the median length of a class's events, so that they suit a fall as well as a seizure.
_LEAST_LENGTHS, _GAPS = np.linspace(0, 0.8, 5), np.linspace(0, 1, 5)


def choose(truth: Truth, probabilities: np.ndarray, false_alarms: float | None = None) -> OperatingPoint:
    """The point with the best mean of event F1 and F1 by time; or at its lengths, the threshold for a rate.

    Event F1 alone would choose an alarm that is always on. Events are few, and the best single point is mostly luck,
    so each point's merit is averaged with its neighbours'.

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
    curves = [[_curve(truth, singles, least, gap) for gap in gaps] for least in leasts]
    merits = np.array([[curve.event_f1 + curve.time_f1 for curve in row] for row in curves])
    smoothed = gaussian_filter(merits, 1, mode="nearest").round(9)
    # Of equals, the shortest lengths, which give the earliest alarm, and the middle one of the thresholds.
    least, gap, _ = np.unravel_index(smoothed.argmax(), smoothed.shape)
    best = np.flatnonzero(smoothed[least, gap] == smoothed.max())
    place = int(best[len(best) // 2])
    if false_alarms is not None:
        place = _for_rate(truth, curves[least][gap], false_alarms, place)
    return OperatingPoint(
        classes=truth.classes,
        threshold=THRESHOLDS[place],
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
    counts = _curve(truth, single_spans(probabilities, truth.numbers), *point.in_windows(truth.stride_seconds))
    is_shown = (point.threshold <= THRESHOLDS) | (_alarms(truth, counts) == counts.false_alarms)
    shown = itertools.takewhile(is_shown.__getitem__, reversed(range(len(THRESHOLDS))))
    return [
        {
            "threshold": float(THRESHOLDS[place]),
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


def _curve(truth: Truth, singles: np.ndarray, least: np.ndarray, gaps: np.ndarray) -> Counts:
    singles = singles[singles["total"] >= THRESHOLDS[0]]
    return Counts.stacked([truth.counts(_answers(singles, threshold, least, gaps)) for threshold in THRESHOLDS])


def _alarms(truth: Truth, counts: Counts) -> np.ndarray:
    """The false alarms; or if that is more, how many of the longest true event fit in the time wrongly answered."""
    longest = truth.events["windows"].max() * truth.stride_seconds
    return np.maximum(counts.false_alarms, (counts.answered_seconds - counts.right_seconds) // longest)


def _for_rate(truth: Truth, counts: Counts, rate: float, default: int) -> int:
    """Of the thresholds that keep to the rate, as all higher ones do, the nearest to the default that finds most."""
    worst = np.maximum.accumulate(_alarms(truth, counts)[::-1])[::-1]
    allowed = np.flatnonzero(worst <= rate * counts.hours)
    if not len(allowed):
        return len(THRESHOLDS) - 1
    best = allowed[counts.found[allowed] == counts.found[allowed].max()]
    return int(best[np.abs(best - default).argmin()])
