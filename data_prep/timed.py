"""For public sets whose rows have stamps but no steady rate and no published split."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from harda.data.reading.resample import merge
from harda.data.reading.stream import Stream
from harda.data.recording import Part, Recording

RATE_HZ = 50.0
_BLOCK_SECONDS = 20.0
_TEST_BLOCKS = (2, 5, 8)  # of every ten


def steady(
    name: str,
    seconds: np.ndarray,
    signal: np.ndarray,
    channels: Sequence[str],
    units: Sequence[str],
    labels: np.ndarray,
    classes: tuple[str, ...],
) -> Recording | None:
    """At `RATE_HZ`, as a user's file would be: short gaps are bridged and long ones cut at. None if nothing is left.

    A row with NaN is a lost one, and of rows with one time the first counts.
    """
    whole = np.flatnonzero(np.isfinite(signal).all(axis=1) & np.isfinite(seconds))
    times, firsts = np.unique(seconds[whole], return_index=True)
    if len(times) < RATE_HZ:
        return None
    rows, steps = whole[firsts], np.diff(times)
    values = dict(zip(channels, np.ascontiguousarray(signal[rows].T, np.float32), strict=True))
    own_hz = 1 / steps[steps <= max(0.25, steps.min())].mean()
    facts = {"labels": labels[rows], "classes": classes, "rate_hz": own_hz}
    stream = Stream(name, times, values, dict(zip(channels, units, strict=True)), len(seconds), **facts)
    return merge(name, [stream], channels, RATE_HZ, None)


def in_time_blocks(recording: Recording, domain: str) -> Iterator[Part]:
    """Three blocks in ten are test data. They go by the clock, so devices that were worn together agree on them."""
    times = np.concatenate([start + np.arange(stop - first) / RATE_HZ for first, stop, start in recording.spans()])
    is_test = np.isin(times // _BLOCK_SECONDS % 10, _TEST_BLOCKS)
    for first, stop in itertools.pairwise([0, *(np.flatnonzero(np.diff(is_test)) + 1).tolist(), len(times)]):
        yield Part(recording.cut(first, stop), domain, "test" if is_test[first] else "train")
