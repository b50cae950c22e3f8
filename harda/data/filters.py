"""Low-pass filters for decimation. Importing `scipy.signal` for them would add a second to every command."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_OUTPUTS_A_ROW = 32


def windowed_sinc(cutoff: float, window: np.ndarray) -> np.ndarray:
    """The taps of `scipy.signal.firwin`, for a `cutoff` that is a share of half the rate."""
    taps = window * np.sinc(cutoff * (np.arange(len(window)) - (len(window) - 1) / 2))
    return taps / taps.sum()


def decimated(values: np.ndarray, taps: np.ndarray, factor: int) -> np.ndarray:
    """Every n-th output of a symmetric filter, where its taps lie wholly on the values. It is one matrix product."""
    count, step = (len(values) - len(taps)) // factor + 1, _OUTPUTS_A_ROW * factor
    band = np.zeros((step - factor + len(taps), _OUTPUTS_A_ROW))
    for output in range(_OUTPUTS_A_ROW):
        band[output * factor : output * factor + len(taps), output] = taps
    rows = sliding_window_view(np.concatenate([values, np.zeros(step)]), len(band))[::step]
    return (np.ascontiguousarray(rows) @ band).ravel()[:count]
