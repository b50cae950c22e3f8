"""Predictions from live samples, as their windows complete."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harda.errors import Message, warn
from harda.inference.live_windows import Cut, Cutter
from harda.model.decoding import Decoder
from harda.model.ensemble import Model, Outputs
from harda.model.events import Event, EventDetector

_MOST_EVENTS = 10_000  # that wait to be taken


@dataclass(frozen=True)
class Prediction:
    start: float  # in seconds, on the clock of the time stamps or from the first sample; in samples with no rate
    end: float
    label: Any
    confidence: float
    probabilities: np.ndarray = field(repr=False, compare=False)  # in the order of the model's classes
    novelty: float = 0.0  # from 0 to 1


def as_row(found: Prediction | Event) -> dict[str, Any]:
    """As `harda predict` writes it."""
    row = {"start": round(found.start, 3), "end": round(found.end, 3), "label": found.label}
    row["confidence"] = round(found.confidence, 4)
    if isinstance(found, Prediction):
        row["novelty"] = round(found.novelty, 4)
    return row


class Stream:
    """Labels samples as they arrive, in bounded memory. Get one from `Adapter.stream`. It can be pickled.

    `push` takes three steps: `cutter` makes windows, the model's members run on them, and `answer` decodes their
    outputs. A server takes the same steps, with the windows of many streams in one batch.
    """

    def __init__(self, model: Model, cutter: Cutter, smooth: bool = False, unknown: bool = False) -> None:
        self._model, self.cutter = model, cutter
        self._decoder = Decoder(model, smooth, unknown, cutter.stride / model.info.spec.usual_stride)
        self._belief: np.ndarray | None = None
        self._detector = EventDetector(model.info, cutter.stride) if model.info.events else None
        self._events: deque[Event] = deque(maxlen=_MOST_EVENTS)
        self._warned = 0

    def reset(self) -> None:
        """Forget the past, as for a new recording."""
        self.cutter.reset()
        self.end_events()
        self._warned = 0

    @property
    def warnings(self) -> list[Message]:
        """A sentence for each kind of fault that the input has shown. Each is also a Python warning, once."""
        return self.cutter.warnings

    def push(self, samples: Any, times: Any = None) -> list[Prediction]:
        """Add samples, and get a prediction for each window that they complete.

        `samples` is (samples, channels) in the model's order, a table with named columns, or complex WiFi packets.
        `times` are their stamps in seconds. Lost samples, seen as a step in time or as a row with NaN, are
        interpolated; after a longer gap, or a fall of the clock, windows begin anew.
        """
        return self._predict(self.cutter.cut(samples, times))

    def flush(self) -> list[Prediction]:
        """At the end of a recording: the predictions that still waited for the next few samples."""
        predictions = self._predict(self.cutter.flush())
        self.end_events()
        return predictions

    def take_events(self) -> list[Event]:
        """The events that have ended since the last call, for a model that was trained with events."""
        events = list(self._events)
        self._events.clear()
        return events

    @property
    def has_events(self) -> bool:
        return self._detector is not None

    @property
    def ongoing_events(self) -> list[Event]:
        """Those that have been raised and have not ended, as far as they have come. A live alarm sounds on these."""
        return self._detector.ongoing if self._detector else []

    def end_events(self) -> None:
        """Count those that are going on as ended, as `flush` and `reset` do."""
        if self._detector:
            self._events += self._detector.flush()

    def answer(self, cut: Cut, outputs: Outputs) -> list[Prediction]:
        """The predictions for the cutter's next windows, from the model's outputs for them."""
        decoded, self._belief = self._decoder.decode_next(outputs, self._belief if cut.follows else None)
        if self._detector:
            self._events += self._detector.push(cut.starts, outputs.probabilities)
        columns = cut.starts, cut.starts + self.cutter.window_seconds, decoded.labels, decoded.confidence
        return list(
            map(Prediction, *(each.tolist() for each in columns), decoded.probabilities, decoded.novelty.tolist())
        )

    def _predict(self, cuts: Iterable[Cut]) -> list[Prediction]:
        predictions = [each for cut in cuts for each in self.answer(cut, self._model.outputs(cut.windows))]
        new, self._warned = self.warnings[self._warned :], len(self.warnings)
        for message in new:
            warn(message)
        return predictions
