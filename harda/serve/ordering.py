"""Messages that come out of order, twice or never, put back in the order of their times."""

import math
import time
from collections import deque
from typing import NamedTuple

import numpy as np

WAIT_SECONDS = 2.0  # for a missing message, on the server's clock
_FURTHEST_SECONDS = 5.0  # past a missing message, on the device's
_LATEST_SECONDS = 30.0  # a message from longer ago shows that the clock was set back
_SHORTEST_SECONDS = 0.1  # a smaller hole between long messages is a few lost samples
_MOST_HELD, _REMEMBERED = 32, 256


class Samples(NamedTuple):
    times: np.ndarray  # (samples,), in seconds
    values: np.ndarray  # (samples, channels)


class _Mark(NamedTuple):
    """What tells one message from another."""

    first: float
    last: float
    digest: int


class InOrder:
    """A jitter buffer. Only a message that leaves room for another before it has to wait."""

    def __init__(self) -> None:
        self._newest = -math.inf
        self._held: dict[_Mark, Samples] = {}
        self._passed: deque[_Mark] = deque(maxlen=_REMEMBERED)
        self.due = math.inf  # on `time.monotonic`: when to stop waiting, and call `release`

    def add(self, samples: Samples) -> list[Samples]:
        """The messages that can go on now. One that is a repeat, or that comes too late, never does."""
        if not len(samples.times):
            return []
        mark, ready = _Mark(float(samples.times[0]), float(samples.times[-1]), hash(samples.values.tobytes())), []
        if mark.last <= self._newest:
            if mark in self._passed or self._is_late(mark):
                return []
            ready = self.release()
            self._newest = -math.inf
            self._passed.clear()
        self._held[mark] = samples
        while self._held and not self._waits():
            ready.append(self._pass_first())
        self.due = min(self.due, time.monotonic() + WAIT_SECONDS) if self._held else math.inf
        return ready

    def release(self) -> list[Samples]:
        """All that waits. What is still missing counts as lost."""
        self.due = math.inf
        return [self._pass_first() for _ in range(len(self._held))]

    def _is_late(self, mark: _Mark) -> bool:
        """Whether it would have filled a hole. Other values for a time that has passed are a new recording."""
        overlaps = any(mark.first <= other.last and other.first <= mark.last for other in self._passed)
        return not overlaps and self._newest - mark.last < _LATEST_SECONDS

    def _waits(self) -> bool:
        mark = min(self._held)
        steps, length = len(self._held[mark].times) - 1, mark.last - mark.first
        if not steps or len(self._held) > _MOST_HELD or max(self._held).first - self._newest > _FURTHEST_SECONDS:
            return False
        return mark.first - self._newest > 1.5 * length / steps + min(length / 2, _SHORTEST_SECONDS)

    def _pass_first(self) -> Samples:
        times, values = self._held.pop(mark := min(self._held))
        if mark.first <= self._newest:
            times, values = times[times > self._newest], values[times > self._newest]
        self._newest = max(self._newest, mark.last)
        self._passed.append(mark)
        return Samples(times, values)
