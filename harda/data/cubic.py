"""The cubic that files and live samples are resampled with.

It gives the values of scipy's `PchipInterpolator`, whose set-up for each message would take a third of a server's time.
"""

import numpy as np


def pchip(times: np.ndarray, values: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The monotone cubic (Fritsch and Butland 1984) through (samples, channels) at rising times, within their span."""
    values, steps = values.astype(float), (times[1:] - times[:-1])[:, None]
    secants = (values[1:] - values[:-1]) / steps
    slopes = _slopes(steps, secants) if len(steps) > 1 else secants[[0, 0]]
    places = np.interp(at, times, np.arange(len(times)))  # which for rising times is faster than a search
    rows = np.minimum(places.astype(int), len(steps) - 1)
    value, step, secant, first, second = (x.take(rows, axis=0) for x in (values, steps, secants, slopes, slopes[1:]))
    share, bend = (places - rows)[:, None], first + second - 2 * secant
    return value + share * step * (first + share * (secant - first + (share - 1) * bend))


def _slopes(steps: np.ndarray, secants: np.ndarray) -> np.ndarray:
    """At each sample: a weighted harmonic mean of the secants on either side, or 0 where the signal turns."""
    slopes = np.zeros((len(steps) + 1, secants.shape[1]))
    before, after = 2 * steps[1:] + steps[:-1], steps[1:] + 2 * steps[:-1]
    product, weighted = secants[:-1] * secants[1:], before * secants[1:] + after * secants[:-1]
    slopes[1:-1] = (before + after) * np.maximum(product, 0) / (weighted + (weighted == 0))

    # At each end, that of the parabola through three samples, limited so that the cubic does not overshoot.
    ends, inner = np.array([0, -1]), np.array([1, -2])
    secant = secants[ends]
    slope = secant + (secant - secants[inner]) * (steps[ends] / (steps[ends] + steps[inner]))
    slopes[ends] = np.minimum(np.maximum(slope, np.minimum(3 * secant, 0)), np.maximum(3 * secant, 0))
    return slopes
