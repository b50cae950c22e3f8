"""One wearer on the server: their stream, where their messages come from, and what they have been doing."""

import asyncio
import time
from collections import deque
from typing import Any

from harda.inference.stream import Prediction, Stream
from harda.serve.plain import Source
from harda.serve.recorder import Recorder

TIMELINE_SECONDS = 300
_MOST_UNDELIVERED = 2**16


class Wearer:
    def __init__(self, name: str, stream: Stream, recorder: Recorder | None) -> None:
        self.name, self.stream, self.recorder = name, stream, recorder
        self.source: Source | None = None
        self.lock, self.waiting = asyncio.Lock(), 0  # their messages are taken one at a time
        self.heard = time.monotonic()
        self.problem: str | None = None  # why their last message was refused
        self._latest: Prediction | None = None
        self._timeline: deque[dict[str, Any]] = deque()
        self._undelivered: deque[Prediction] = deque(maxlen=_MOST_UNDELIVERED)

    def note(self, predictions: list[Prediction]) -> None:
        """Add them to the timeline, which has the last minutes as segments of one activity."""
        self._undelivered += predictions
        for prediction in predictions:
            row, last = prediction.as_row(), self._timeline[-1] if self._timeline else None
            if last and row["end"] <= last["end"]:  # the clock was set back
                self._timeline.clear()
            elif last and row["start"] <= last["end"]:
                row["start"] = last["end"]
                if row["label"] == last["label"]:
                    row["start"] = self._timeline.pop()["start"]
            self._timeline.append({key: row[key] for key in ("start", "end", "label")})
            while self._timeline[0]["end"] < row["end"] - TIMELINE_SECONDS:
                self._timeline.popleft()
            self._latest = prediction

    def deliver(self) -> dict[str, Any]:
        """All that has been predicted since the last answer."""
        predictions = [each.as_row() for each in self._undelivered]
        self._undelivered.clear()
        return {"predictions": predictions}

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.name,
            "silent_seconds": round(time.monotonic() - self.heard, 1),
            "prediction": self._latest and self._latest.as_row(),
        }

    def details(self) -> dict[str, Any]:
        warnings = [*filter(None, [self.problem]), *self.stream.warnings]
        return self.summary() | {"timeline": list(self._timeline), "warnings": warnings}
