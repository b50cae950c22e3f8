"""Several streams onto one steady clock: bridge short gaps, cut at long ones, and filter before any decimation."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from harda.data.cubic import pchip
from harda.data.filters import decimated, windowed_sinc
from harda.data.phase import is_phase
from harda.data.reading.checks.timing import GAP_SECONDS
from harda.data.reading.options import MOST_VALUES
from harda.data.reading.stream import BLOCK, Stream
from harda.data.recording import Recording
from harda.data.threads import in_threads
from harda.errors import HardaError

GAP_SAMPLES = 3.5  # by default a gap is cut at when it is longer than both this and GAP_SECONDS
_FILTER_REACH = 10  # in output samples, each way
_ON_TIME = 1e-4  # of a step: a Unix time in 64 bits is rounded by about this much at 400 Hz

Span = tuple[float, float]  # the times of the first and the last sample


def default_gap(rate_hz: float) -> float:
    return max(GAP_SECONDS, GAP_SAMPLES / rate_hz)


def unbroken_spans(stream: Stream, max_gap: float | None) -> list[Span]:
    assert stream.rate_hz
    times, max_gap = stream.times, max_gap or default_gap(stream.rate_hz)
    cuts, bridged = [], 0
    for first in range(0, len(times) - 1, BLOCK):
        steps = np.diff(times[first : first + BLOCK + 1])
        cuts += (first + np.flatnonzero(steps > max_gap)).tolist()
        bridged += int(((steps > 1.6 / stream.rate_hz) & (steps <= max_gap)).sum())
    if bridged or cuts:
        stream.notes.append(f"{bridged} gap(s) of up to {max_gap:.3g} s bridged, {len(cuts)} longer one(s) cut at")
    takes = np.searchsorted(times, stream.cuts)
    cuts = sorted({*cuts, *(takes[(takes > 0) & (takes < len(times))] - 1).tolist()})
    return list(zip(times[[0, *(cut + 1 for cut in cuts)]], times[[*cuts, -1]], strict=True))


def _shared(ours: list[Span], theirs: list[Span]) -> Iterator[Span]:
    i = j = 0
    while i < len(ours) and j < len(theirs):
        start, end = max(ours[i][0], theirs[j][0]), min(ours[i][1], theirs[j][1])
        if start <= end:
            yield start, end
        i, j = (i + 1, j) if ours[i][1] < theirs[j][1] else (i, j + 1)


def merge(
    name: str, streams: Sequence[Stream], channels: Sequence[str], rate_hz: float, max_gap: float | None
) -> Recording:
    """The time that every stream covers, at one rate. It empties the streams' `values` as it goes, to save memory."""
    spans = unbroken_spans(streams[0], max_gap)
    for stream in streams[1:]:
        spans = list(_shared(spans, unbroken_spans(stream, max_gap)))
    if not spans:
        starts = ", ".join(f"{stream.name} starts at {stream.times[0]:.3f} s" for stream in streams)
        raise HardaError(f"The sensors of {name} share no time: {starts}. Choose a common clock with --time-column.")
    lengths = [math.floor((end - start) * rate_hz + 1e-3) + 1 for start, end in spans]
    firsts = np.cumsum([0, *lengths]).tolist()
    if firsts[-1] * len(channels) > MOST_VALUES:
        raise HardaError(f"{name} would have over {MOST_VALUES:,} values at {rate_hz:g} Hz. Lower --rate, or split it.")
    signal = np.empty((len(channels), firsts[-1]), np.float32)
    labels, classes, units = None, tuple[str, ...](), {}
    for stream in streams:
        rows = [
            (np.searchsorted(stream.times, start), np.searchsorted(stream.times, end, "right")) for start, end in spans
        ]
        stream.unused = len(stream.times) - sum(int(stop - first) for first, stop in rows)
        pieces = list(zip(spans, firsts, firsts[1:], strict=False))
        for channel in [channel for channel in channels if channel in stream.values]:
            values, units[channel] = stream.values.pop(channel), stream.units[channel]
            out, is_angle = signal[channels.index(channel)], units[channel] == "deg"
            lowest = -180 if values.min() < 0 else 0
            if is_angle:  # between 179 and -179 lies 180, not 0
                values = np.unwrap(values, period=360)
            for span, first, stop in pieces:
                (_resample_phase if is_phase(channel) else _resample)(stream, values, span, rate_hz, out[first:stop])
            if is_angle:
                out[:] = (out - lowest) % 360 + lowest
        if labels is None and stream.labels is not None:
            labels, classes = np.empty(firsts[-1], np.int16), stream.classes
            for span, first, stop in pieces:
                _nearest(stream.times, stream.labels, span[0], rate_hz, labels[first:stop])
    stretches = {first: float(start) for first, (start, _) in zip(firsts, spans, strict=False)}
    return Recording(
        name, signal.T, tuple(channels), tuple(map(units.__getitem__, channels)), rate_hz, labels, classes, stretches
    )


def oversampling(own_hz: float, rate_hz: float) -> int:
    """The multiple of `rate_hz` that loses nothing of a signal. A live stream resamples by this and `low_pass` too."""
    return math.ceil(own_hz / rate_hz / 1.05)


@functools.cache
def low_pass(factor: int) -> np.ndarray:
    return windowed_sinc(0.9 / factor, np.kaiser(2 * _FILTER_REACH * factor + 1, 5.0))


def _resample(stream: Stream, values: np.ndarray, span: Span, rate_hz: float, out: np.ndarray) -> None:
    """Interpolate to a multiple of the rate that loses nothing, filter that, and keep every n-th sample."""
    assert stream.rate_hz
    times, factor = stream.times, oversampling(stream.rate_hz, rate_hz)
    reach, size = _FILTER_REACH * (factor > 1), max(BLOCK // 16 // factor, 1)

    def block(first: int) -> np.ndarray:
        count = min(size, len(out) - first)
        ticks = np.arange((first - reach) * factor, (first + count - 1 + reach) * factor + 1)
        grid = (ticks / (rate_hz * factor)).clip(0, span[1] - span[0])  # beyond its ends, the signal holds still
        dense = _interpolated(times, values, span[0], grid, 1 / (rate_hz * factor))
        return decimated(dense, low_pass(factor), factor) if factor > 1 else dense

    firsts = range(0, len(out), size)
    for first, result in zip(firsts, (in_threads if len(firsts) > 1 else map)(block, firsts), strict=True):
        out[first : first + size] = result


def _interpolated(times: np.ndarray, values: np.ndarray, start: float, grid: np.ndarray, step: float) -> np.ndarray:
    """The values at `start` plus the grid, by a cubic that never overshoots, as a spline would across a gap."""
    low, high = np.searchsorted(times, start + grid[[0, -1]] - _ON_TIME * step)
    own = slice(low, low + len(grid))
    if own.stop <= len(times) and np.abs(times[own] - start - grid).max() < _ON_TIME * step:  # a steady clock
        return values[own]
    near = slice(max(low - 3, 0), high + 4)
    return pchip(times[near] - start, values[near, None], grid)[:, 0]


def _resample_phase(stream: Stream, values: np.ndarray, span: Span, rate_hz: float, out: np.ndarray) -> None:
    """As points on a circle: a faded subcarrier's phase is too noisy to unwrap."""
    sines = np.empty_like(out)
    _resample(stream, np.sin(values), span, rate_hz, sines)
    _resample(stream, np.cos(values), span, rate_hz, out)
    np.arctan2(sines, out, out=out)


def _nearest(times: np.ndarray, labels: np.ndarray, start: float, rate_hz: float, out: np.ndarray) -> None:
    for first in range(0, len(out), BLOCK):
        grid = start + np.arange(first, min(first + BLOCK, len(out))) / rate_hz
        after = np.searchsorted(times, grid).clip(1, len(times) - 1)
        out[first : first + BLOCK] = labels[after - (grid - times[after - 1] <= times[after] - grid)]
