"""One recording to its spans of activity and non-wear. This is the work that is shared among processes, and resumed."""

import io
import json
import sys
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from harda.adapter import Adapter, load
from harda.data.diagnosis import ACCELERATIONS
from harda.data.recording import Recording
from harda.data.sensors import UNITS, plain_unit, triads
from harda.days import wear
from harda.days.cohort import Source
from harda.days.pieces import Piece, read_days, with_data
from harda.days.spans import NO_DATA, NOT_WORN, Spans, between
from harda.errors import HardaError, Message
from harda.inference.inputs import model_units, options_for_model
from harda.inference.timeline import make_timeline
from harda.model.decoding import UNKNOWN, Decoder
from harda.model.events import event_table
from harda.model.info import ModelInfo
from harda.training.hardware import side_by_side

_MOST_GAPS = 20  # of a day that gets no warning


@dataclass(frozen=True)
class Job:
    source: Source
    run: Path
    backbone: str | None
    reading: dict[str, Any]
    unknown: bool
    still_minutes: float
    verbose: bool = False  # whether it counts its days on standard error


@dataclass(frozen=True)
class Labelled:
    """Times are Unix time, or count from 0 where the recording has no dates."""

    spans: Spans
    zone: str | None
    events: pd.DataFrame
    warnings: list[tuple[float | None, str]]  # each with a moment of the day that it is about, or None for all days

    def to_bytes(self) -> bytes:
        facts = {"zone": self.zone, "events": self.events.to_dict("list"), "warnings": self.warnings}
        np.savez_compressed(
            file := io.BytesIO(), edges=self.spans.edges, states=self.spans.states, facts=json.dumps(facts)
        )
        return file.getvalue()

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as stored:
            spans, facts = Spans(stored["edges"], stored["states"]), json.loads(stored["facts"].item())
        return cls(
            spans,
            facts["zone"],
            pd.DataFrame(facts["events"]).astype({"label": str}),
            list(map(tuple, facts["warnings"])),
        )

    @classmethod
    def is_sound(cls, path: Path) -> bool:
        """Whether the file is there and undamaged. If not, its recording is labelled again."""
        try:
            cls.load(path)
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            return False
        return True


def activities_of(info: ModelInfo, unknown: bool) -> list[str]:
    """By their states in `Spans`."""
    return list(dict.fromkeys([*info.class_names, *([UNKNOWN] if unknown else [])]))


def label_recording(job: Job) -> Labelled:
    """The days are read one after the other, and labelled side by side."""
    labelling = _Labelling(job, load(job.run, job.backbone))
    days, reading = labelling.worn_days(), threading.Lock()

    def work(_: int, day_done: Callable[[int], None]) -> None:
        while True:
            with reading:
                piece = next(days, None)
            if piece is None:
                return
            labelling.label(piece)
            del piece
            day_done(0)

    side_by_side(work, range(torch.get_num_threads()), True, lambda *_: None)
    return labelling.result()


class _Labelling:
    def __init__(self, job: Job, model: Adapter) -> None:
        self.job, self.model = job, model
        self.activities = activities_of(model.info_, job.unknown)
        self.zone: str | None = None
        self.warnings: list[tuple[float | None, str]] = []
        self.recorded = Spans.layered([])
        self.moving: list[np.ndarray] = []
        self.active: list[Spans] = []
        self.events = [event_table(model.info_, np.empty(0), np.empty(0))]

    def worn_days(self) -> Iterator[Piece]:
        """Less the non-wear that is known by the day's end, which would cost time and raise false warnings."""
        info, general = self.model.info_, list[Message]()
        options = options_for_model(info, self.job.reading)
        for number, piece in enumerate(read_days(self.job.source.entry(options), options, info, general), 1):
            recording, self.zone = piece.recording, piece.recording.zone
            self.warnings += [(piece.start, each) for each in piece.warnings]
            recorded = with_data(recording).during(between(piece.start, piece.end))
            self.recorded = Spans.layered([self.recorded, recorded])
            self.warnings += [(piece.start, each) for each in _many_gaps(self.job.source.name, recorded)]
            if accelerometers := _g_a_unit(recording, info):
                self.moving.append(wear.moving_epochs(recording, accelerometers, piece.start, piece.end))
            worn = Spans.layered([self._non_wear(), with_data(recording)])
            worn = worn.only(worn.states != NOT_WORN).during(with_data(recording))
            if self.job.verbose:
                print(f"{self.job.source.name}: day {number}", file=sys.stderr)
            if kept := _stretches_during(recording, worn, info.spec.samples):
                yield replace(piece, recording=kept)
        if not self.moving:
            sentence = "has no acceleration in a known unit, so non-wear cannot be told: all its time counts as worn."
            general.append(Message(f"{self.job.source.name} {sentence}", "unit"))
        self.warnings += [(None, each) for each in general]

    def _non_wear(self) -> Spans:
        recorded = self.recorded
        if not self.moving or not len(recorded.states):
            return Spans.layered([])
        start, end = recorded.edges[[0, -1]]
        return wear.non_wear(np.concatenate(self.moving), start, end, 60 * self.job.still_minutes).during(recorded)

    def label(self, piece: Piece) -> None:
        model = self.model.model_
        decoder = Decoder(model, smooth=model.info.transitions is not None, unknown=self.job.unknown)
        timeline = make_timeline([piece.recording], model, decoder, [])
        events = timeline.events
        self.events.append(events[(events["end"] > piece.start) & (events["start"] < piece.end)])
        segments = timeline.segments
        states = pd.Index(self.activities).get_indexer(segments["label"].astype(str))
        spans = Spans.of(segments["start"].to_numpy(), segments["end"].to_numpy(), states)
        self.active.append(spans.during(between(piece.start, piece.end)))
        self.warnings.extend([(piece.start, each) for each in timeline.warnings])

    def result(self) -> Labelled:
        spans = Spans.layered([self._non_wear(), *self.active])
        if not len(spans.states):
            raise HardaError(f"{self.job.source.name} has no stretch as long as one window. Raise --max-gap.")
        events = pd.concat(self.events)
        is_worn = spans.at((events["start"] + events["end"]).to_numpy() / 2) != NOT_WORN
        return Labelled(spans, self.zone, events[is_worn], self.warnings)


def _many_gaps(name: str, recorded: Spans) -> Iterator[str]:
    """A strip shows a long gap, but not many short ones."""
    gaps = np.diff(recorded.edges)[recorded.states == NO_DATA]
    if len(gaps) > _MOST_GAPS:
        yield (
            f"{name} has {len(gaps)} gaps, of {gaps.sum() / 60:.0f} minutes in all, which count as no data. "
            "A device that sleeps while it is still, or loses its link, leaves such gaps."
        )


def _g_a_unit(recording: Recording, info: ModelInfo) -> dict[int, float]:
    """For each channel of an accelerometer whose unit is known, the factor that gives g."""
    assert recording.units
    models = model_units(info.spec.model_copy(update={"channels": recording.channels}), info.profile)
    units = [own or plain_unit(stated) for own, stated in zip(models, recording.units, strict=True)]
    sensors = triads(recording.channels).items()
    axes = [axis for sensor, own in sensors if sensor.kind in ACCELERATIONS for axis in own]
    return {axis: UNITS["acc"][units[axis]] for axis in axes if units[axis] in UNITS["acc"]}


def _stretches_during(recording: Recording, spans: Spans, fewest_rows: int) -> Recording | None:
    """Its rows at the times when the spans have data, less the stretches that are too short."""
    rows = recording.rows_at(spans.edges)
    bounds = np.column_stack([rows[:-1], rows[1:]])[spans.states != NO_DATA]
    assert recording.rate_hz
    firsts, _, starts = map(np.array, zip(*recording.spans(), strict=True))
    if not len(bounds := bounds[bounds[:, 1] - bounds[:, 0] >= fewest_rows]):
        return None
    own = np.searchsorted(firsts, bounds[:, 0], side="right") - 1
    times = starts[own] + (bounds[:, 0] - firsts[own]) / recording.rate_hz
    places = np.cumsum(np.r_[0, bounds[:-1, 1] - bounds[:-1, 0]])
    signal = np.concatenate([recording.signal[first:stop] for first, stop in bounds])
    return replace(
        recording, signal=signal, labels=None, stretches=dict(zip(places.tolist(), times.tolist(), strict=True))
    )
