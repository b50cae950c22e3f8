"""Plots as data URLs of SVG. Names from the user are never drawn: they stay text, in the page."""

import base64
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from harda.report import rendered

_MOST_POINTS = 120  # of a line
_MOST_INTERVALS = 5  # between the ticks of an axis


def _url(template: str, **values: Any) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(rendered(template, **values).encode()).decode()}"


def _ticks(values: np.ndarray) -> np.ndarray:
    """A few round numbers that span the values."""
    low, high = values.min(), max(values.max(), values.min() + 1e-2 * np.abs(values).max() + 1e-6)
    least = (high - low) / _MOST_INTERVALS
    step = next(each for each in np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(least)) if each >= least)
    return np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step


def features(source: np.ndarray, target: np.ndarray) -> str:
    """Both domains' features, (windows, features), on their first two principal components."""
    both = np.vstack([source, target])
    both -= both.mean(axis=0)
    points = np.pad(both @ np.linalg.eigh(both.T @ both)[1][:, :-3:-1], ((0, 0), (0, 1)))[:, :2]
    places = (points - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-12)
    order = np.random.default_rng(0).permutation(len(both))  # so that neither hides the other
    return _url("scatter.svg", points=[(*places[row].tolist(), int(row >= len(source))) for row in order])


def losses(histories: Sequence[Sequence[dict[str, float]]]) -> dict[str, str]:
    """A plot for each term, with a line for each member that has it."""
    plots: dict[str, list[np.ndarray]] = {}
    for history in histories:
        for term in dict.fromkeys(term for entry in history for term in entry if term != "step"):
            points = np.array([(entry["step"], entry[term]) for entry in history if term in entry])
            means = np.array([part.mean(axis=0) for part in np.array_split(points, min(len(points), _MOST_POINTS))])
            plots.setdefault(term, []).append(means)
    return {term: _lines(lines) for term, lines in plots.items()}


def found_against_false_alarms(lines: list[np.ndarray], dots: np.ndarray) -> str:
    """Each line is (points, 2), of false alarms an hour and the share found, and has one of the `dots`."""
    across = _ticks(np.r_[0, 1, np.vstack([*lines, dots])[:, 0]])
    size = np.array([across[-1], 1])
    places = [(line / size).tolist() for line in lines]
    return _url("curve.svg", lines=places, dots=(dots / size).tolist(), across=across.tolist(), up=range(0, 101, 20))


def _lines(lines: list[np.ndarray]) -> str:
    """Each line is (points, 2), of steps and values."""
    steps, values = np.vstack(lines).T
    across, up = _ticks(np.r_[0, steps]), _ticks(values)
    low, high = np.array([across[0], up[0]]), np.array([across[-1], up[-1]])
    places = [((line - low) / (high - low)).tolist() for line in lines]
    return _url("lines.svg", lines=places, across=across.tolist(), up=up.tolist())
