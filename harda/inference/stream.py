"""Predictions from live samples, as their windows complete."""

import copy
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from harda.adaptation import Step
from harda.adaptation.online import Learner
from harda.errors import HardaError, Message, warn
from harda.inference.input_warnings import staleness
from harda.inference.live_batches import Encoded, encoded
from harda.inference.live_state import dumped, restored
from harda.inference.live_windows import Cut, Cutter
from harda.model.decoding import Decoder
from harda.model.ensemble import Model
from harda.model.events import Event, EventDetector

if TYPE_CHECKING:
    from harda.adapter import Adapter

_WINDOWS_TO_JUDGE = 60  # the latest, of whether a calibration has gone stale
_MOST_EVENTS = 10_000  # that wait to be taken


@dataclass(frozen=True)
class Prediction:
    """A stream's answer for one window.

    Attributes
    ----------
    start, end : float
        In seconds, on the clock of the time stamps or from the first sample. With no rate, they count samples.
    label : str
        The likeliest class.
    confidence : float
        Its probability.
    probabilities : ndarray of shape (classes,)
        In the order of the model's classes.
    novelty : float
        From 0 to 1: how unlike every class the window is.
    """

    start: float
    end: float
    label: Any
    confidence: float
    probabilities: np.ndarray = field(repr=False, compare=False)
    novelty: float = 0.0


def as_row(found: Prediction | Event) -> dict[str, Any]:
    """As `harda predict` writes it."""
    row = {"start": round(found.start, 3), "end": round(found.end, 3), "label": found.label}
    row["confidence"] = round(found.confidence, 4)
    if isinstance(found, Prediction):
        row["novelty"] = round(found.novelty, 4)
    return row


class Stream:
    """Labels samples as they arrive, in bounded memory. Get one from `Adapter.stream`. It can be pickled.

    `push` takes these steps: `cutter` makes windows, the members encode them, `answer` decodes that, and a `learner`
    updates the model. A server takes the same steps, with the windows of many streams in one batch.

    Notes
    -----
    An adapting stream keeps the latest windows, and a bounded number of earlier and of labelled ones in equal numbers
    by class, so hours of one activity push out no other. Each update starts again from the model that the stream began
    with. It also searches now and then for a turn of the axes, which makes one `push` take a second or more.

    Examples
    --------
    >>> stream = model.stream(adapt=True)
    >>> last = stream.push(samples)[-1]
    >>> stream.label(last.end - 10, last.end, "sit")
    >>> model.stream(adapt=True).restore(stream.learned())
    """

    def __init__(
        self,
        adapter: "Adapter",
        cutter: Cutter,
        smooth: bool = False,
        unknown: bool = False,
        steps: Sequence[Step] = (),
    ) -> None:
        """With `steps` of calibration, it adapts by those that change no weights."""
        self._adapter, self.cutter = copy.copy(adapter), cutter
        model = adapter.model_
        self.learner = Learner(model, steps, cutter.stride) if steps else None
        self._decoder = Decoder(model, smooth, unknown, cutter.stride / model.info.spec.usual_stride)
        self._belief: np.ndarray | None = None
        self._detector = EventDetector(model.info, cutter.stride) if model.info.events else None
        self._events: deque[Event] = deque(maxlen=_MOST_EVENTS)
        self._warned: set[Message] = set()
        self._familiarity: deque[float] = deque(maxlen=_WINDOWS_TO_JUDGE)
        self._stale: list[Message] = []

    def reset(self) -> None:
        """Begin a new recording. What has been learned of the wearer stays."""
        self.cutter.reset()
        self.end_events()
        for of_the_recording in (self._warned, self._familiarity, self._stale):
            of_the_recording.clear()
        if self.learner:
            self.learner.begin_recording()

    @property
    def warnings(self) -> list[Message]:
        """A sentence for each kind of fault that the input has shown. Each is also a Python warning, once."""
        if self.learner:  # which finds out for itself how the device is worn
            return [message for message in self.cutter.warnings if message.kind != "axes"]
        return self.cutter.warnings + self._stale

    @property
    def current(self) -> Model:
        return self.learner.model if self.learner else self._adapter.model_

    @property
    def model(self) -> "Adapter":
        """The model for this wearer as of now, which predicts, saves and exports as any other."""
        adapter = copy.copy(self._adapter)
        if self.learner:
            adapter.model_ = self.learner.standalone()
        return adapter

    def label(self, start: float, end: float, label: Any) -> int:
        """Say what the wearer did a moment ago, and learn from it at once. A later label corrects an earlier one.

        Parameters
        ----------
        start, end : float
            A time within the last 64 windows of this recording, on the clock of the predictions.
        label : str
            One of the model's classes.

        Returns
        -------
        int
            The number of windows that were labelled, which are those whose middles lie in that time.
        """
        learner = self._adapting()
        count = learner.label(start, end, label)
        learner.catch_up()
        return count

    def learned(self) -> bytes:
        """What is known of the wearer, for `restore`: some kilobytes of sums, and no samples."""
        return dumped(self._adapting().model, self._adapting().windows_learned)

    def restore(self, learned: bytes) -> None:
        """Go on from what a stream of the same model had `learned`, in place of what this one has."""
        learner = self._adapting()
        learner.start_from(*restored(self._adapter.model_, learned))

    def _adapting(self) -> Learner:
        if not self.learner:
            raise HardaError("This stream does not learn. Make it with stream(adapt=True).")
        return self.learner

    def push(self, samples: Any, times: Any = None) -> list[Prediction]:
        """Add samples, and get a prediction for each window that they complete.

        Parameters
        ----------
        samples : array of shape (samples, channels), DataFrame or dict
            An array has the model's channels in the model's order, or complex WiFi packets. A table is read by the
            names of its columns, and a name such as `acc_x (m/s²)` also gives the unit. A row with NaN is a lost
            sample.
        times : array of shape (samples,), optional
            Their stamps in seconds. A table may have them in a column `time`.

        Returns
        -------
        list of Prediction

        Notes
        -----
        - Jitter and lost samples are interpolated. Late or repeated samples are dropped.
        - Windows begin anew after a gap of over `max_gap`, and when the clock falls back by more than that or 2 s.
        - A single stamp that jumps away from its neighbours costs only its own sample, as does an absurd value.
        - Stamps in another unit, or of a clearly different rate, are refused. With an `input_rate`, a link may stall or
          catch up for its first 960 samples.
        - Interpolation waits for one more sample, and the filter for a faster device waits for ten at the model's rate,
          so a prediction can come a little after its window ends.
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

    def answer(self, cut: Cut, found: Encoded) -> list[Prediction]:
        """The predictions for the cutter's next windows."""
        model, windows, points, probabilities, outputs = found
        if self.learner and model.turn is self.learner.model.turn:
            middles = cut.starts + self.cutter.window_seconds / 2
            self.learner.observe(windows, points, probabilities, outputs.familiarity, middles, cut.follows)
        if not self.learner and model.wearer is not None and not self._stale:
            self._familiarity += outputs.familiarity.tolist()
            if len(self._familiarity) == _WINDOWS_TO_JUDGE:
                self._stale = staleness("the stream", np.array(self._familiarity))
        decoded, self._belief = self._decoder.decode_next(outputs, self._belief if cut.follows else None)
        if self._detector:
            self._events += self._detector.push(cut.starts, outputs.probabilities)
        columns = cut.starts, cut.starts + self.cutter.window_seconds, decoded.labels, decoded.confidence
        return list(
            map(Prediction, *(each.tolist() for each in columns), decoded.probabilities, decoded.novelty.tolist())
        )

    def _predict(self, cuts: Iterable[Cut]) -> list[Prediction]:
        predictions = []
        for cut in cuts:
            while len(cut.starts):  # in parts, so that the model changes at the same windows however samples come
                part, cut = cut.split(self.learner.windows_to_check if self.learner else len(cut.starts))
                predictions += self.answer(part, *encoded([(self.current, part.windows)]))
                if self.learner:
                    self.learner.catch_up()
        for message in self.warnings:
            if message not in self._warned:
                self._warned.add(message)
                warn(message)
        return predictions
