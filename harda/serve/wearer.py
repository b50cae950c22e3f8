"""One wearer on the server: their stream, where their messages come from, and what they have been doing."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from harda.inference.stream import Prediction, Stream, as_row
from harda.serve.plain import Source
from harda.serve.recorder import Recorder

TIMELINE_SECONDS = 300
_MOST_UNDELIVERED = 2**16
_ALARMS_SHOWN = 5

Row = dict[str, Any]


class Wearer:
    def __init__(self, name: str, stream: Stream, recorder: Recorder | None) -> None:
        self.name, self.stream, self.recorder = name, stream, recorder
        self.source: Source | None = None
        self.lock, self.waiting = asyncio.Lock(), 0  # their messages are taken one at a time
        self.learning, self.updates = asyncio.Lock(), 0  # and so are the updates of their model
        self.heard = self.learned_at = self.searched_at = time.monotonic()
        self.is_forgotten = False
        self.problem: str | None = None  # why their last message was refused
        self._latest: Row | None = None
        self._timeline: deque[Row] = deque()
        self._alarms: deque[Row] = deque(maxlen=_ALARMS_SHOWN)
        self._alarmed: set[tuple[Any, float]] = set()  # the events that are going on
        kinds = ("predictions", "alarms", "events") if stream.has_events else ("predictions",)
        self._undelivered: dict[str, deque[Row]] = {kind: deque(maxlen=_MOST_UNDELIVERED) for kind in kinds}

    def note(self, predictions: list[Prediction]) -> Iterator[tuple[str, Row]]:
        """What is new with these predictions, by its kind. An event is an alarm once raised, and an event once over."""
        for row in map(as_row, predictions):
            self._extend_timeline(row)
            self._latest = row
            yield self._for_delivery("predictions", row)
        ended, ongoing = self.stream.take_events(), self.stream.ongoing_events
        for event in (*ended, *ongoing):
            if (event.label, event.start) not in self._alarmed:
                self._alarms.append(as_row(event))
                yield self._for_delivery("alarms", self._alarms[-1])
        self._alarmed = {(event.label, event.start) for event in ongoing}
        for event in ended:
            yield self._for_delivery("events", as_row(event))

    def _for_delivery(self, kind: str, row: Row) -> tuple[str, Row]:
        self._undelivered[kind].append(row)
        return kind, row

    def _extend_timeline(self, row: Row) -> None:
        """It has the last minutes, as segments of one activity."""
        start, last = row["start"], self._timeline[-1] if self._timeline else None
        if last and row["end"] <= last["end"]:  # the clock was set back
            self._timeline.clear()
            self._alarms.clear()
        elif last and start <= last["end"]:
            start = self._timeline.pop()["start"] if row["label"] == last["label"] else last["end"]
        self._timeline.append({"start": start, "end": row["end"], "label": row["label"]})
        while self._timeline[0]["end"] < row["end"] - TIMELINE_SECONDS:
            self._timeline.popleft()

    def deliver(self) -> dict[str, list[Row]]:
        """All that has been found since the last answer."""
        answer = {kind: list(rows) for kind, rows in self._undelivered.items()}
        for rows in self._undelivered.values():
            rows.clear()
        return answer

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.name,
            "silent_seconds": round(time.monotonic() - self.heard, 1),
            "prediction": self._latest,
            "learned": self._learned(),
        }

    def _learned(self) -> dict[str, Any] | None:
        if not (learner := self.stream.learner):
            return None
        return {
            "windows": learner.windows_learned,
            "labelled_windows": learner.model.info.given_labels,
            "turned": learner.model.turn is not (learner.model.anchor or learner.model).turn,
            "updates": self.updates,
        }

    def details(self) -> dict[str, Any]:
        warnings = [*filter(None, [self.problem]), *self.stream.warnings]
        return self.summary() | {"timeline": list(self._timeline), "alarms": list(self._alarms), "warnings": warnings}
