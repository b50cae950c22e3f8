"""A raw recording to a table of activities over time."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harda.data.recording import Recording
from harda.data.windows import follows
from harda.errors import HardaError, Message
from harda.inference.input_warnings import staleness
from harda.inference.inputs import sound_windows
from harda.model.decoding import Decoder
from harda.model.ensemble import Model
from harda.model.events import event_table

_FEWEST_TO_DOUBT = 20  # windows; a shorter clip is expected to hold one activity


def as_clock(seconds: float) -> str:
    """1:02:03 for 3723."""
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def merge_windows(table: pd.DataFrame, follows: np.ndarray) -> pd.DataFrame:
    """Join neighbouring windows of one label. Two segments meet in the middle of their windows' overlap."""
    start, end, label = (table[column].to_numpy(copy=True) for column in ("start", "end", "label"))
    joined = np.flatnonzero(follows)
    start[joined] = end[joined - 1] = (start[joined] + end[joined - 1]) / 2
    segment = np.cumsum(~follows | (label != np.roll(label, 1)))
    rules = (
        dict.fromkeys(table, "first") | {"end": "last"} | dict.fromkeys({"confidence", "novelty"} & {*table}, "mean")
    )
    return table.assign(start=start, end=end).groupby(segment).agg(rules).reset_index(drop=True)


@dataclass(frozen=True)
class Timeline:
    """The labels of raw recordings. Get one from `Adapter.timeline`.

    Attributes
    ----------
    windows : DataFrame
        A row for each window: `start`, `end`, `label`, `confidence` and `novelty`; and of several, `recording`.
    segments : DataFrame
        The same, with neighbouring windows of one activity merged.
    warnings : list of str
        What seems wrong with the input. Each has a `kind`.
    events : DataFrame
        A row for each event, with no novelty. It is empty for a model with no events.
    """

    windows: pd.DataFrame
    segments: pd.DataFrame
    warnings: list[Message]
    events: pd.DataFrame

    @property
    def seconds(self) -> pd.Series:
        """The time spent in each activity, the longest first."""
        lengths = self.segments["end"] - self.segments["start"]
        return lengths.groupby(self.segments["label"]).sum().sort_values(ascending=False)


def make_timeline(recordings: Iterable[Recording], model: Model, decoder: Decoder, warnings: list[Message]) -> Timeline:
    """What seems wrong is added to `warnings`."""
    spec, tables, links, events = model.info.spec, [], [], []
    assert spec.rate_hz
    for recording in recordings:
        windows, starts = sound_windows(recording, model.info, warnings)
        if not len(windows):
            continue
        links.append(follows(windows, spec.usual_stride))
        outputs = model.outputs(windows)
        warnings += staleness(recording.name, outputs.familiarity)
        predictions = decoder.decode(outputs, links[-1])
        events.append(event_table(model.info, starts, outputs.probabilities).assign(recording=recording.name))
        columns = {
            "start": starts,
            "end": starts + spec.samples / spec.rate_hz,
            "label": predictions.labels,
            "confidence": predictions.confidence.astype(float),
            "recording": recording.name,
            "novelty": predictions.novelty.astype(float),
        }
        tables.append(pd.DataFrame(columns))
    if not tables:
        raise HardaError(f"{warnings[-1]} Pass a longer recording, or raise --max-gap.")
    unused = [] if len(tables) > 1 else ["recording"]
    table, found = (pd.concat(each, ignore_index=True).drop(columns=unused) for each in (tables, events))
    shares = table["label"].value_counts(normalize=True)
    is_expected = model.info.events and str(shares.index[0]) not in model.info.events.classes  # events are rare
    if len(table) >= _FEWEST_TO_DOUBT and shares.iloc[0] > 0.98 and not is_expected:
        sentence = (
            f"One class, {shares.index[0]}, takes {shares.iloc[0]:.0%} of the windows. Unless that is all that "
            "was done, the model does not fit this wearer or device."
        )
        warnings.append(Message(sentence, "one-class"))
    return Timeline(table, merge_windows(table, np.concatenate(links)), warnings, found)
