"""A raw recording to a table of activities over time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harda.data.recording import Recording
from harda.data.windows import Windows, follows
from harda.errors import HardaError
from harda.inference.inputs import sound_windows
from harda.inference.saved import ModelInfo
from harda.models.ensemble import NOVEL, UNKNOWN

_FEWEST_TO_DOUBT = 20  # windows; a shorter clip is expected to hold one activity


def labels_of(classes: Sequence[object], probabilities: np.ndarray, novelty: np.ndarray | None = None) -> np.ndarray:
    """Each window's likeliest class; or "unknown", where `novelty` is given and high."""
    labels = np.array(classes)[probabilities.argmax(axis=1)]
    if novelty is None:
        return labels
    return np.where(novelty > NOVEL, UNKNOWN, labels if labels.dtype.kind == "U" else labels.astype(object))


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
    """The tables have start and end in seconds, label, confidence and novelty; and of several, `recording`."""

    windows: pd.DataFrame
    segments: pd.DataFrame
    warnings: list[str]

    @property
    def seconds(self) -> pd.Series:
        """The time spent in each activity, the longest first."""
        lengths = self.segments["end"] - self.segments["start"]
        return lengths.groupby(self.segments["label"]).sum().sort_values(ascending=False)


def make_timeline(
    recordings: Iterable[Recording],
    info: ModelInfo,
    predict: Callable[[Windows], tuple[np.ndarray, np.ndarray]],
    warnings: list[str],
    unknown: bool = False,
) -> Timeline:
    """`predict` gives one recording's probabilities and novelty. What seems wrong is added to `warnings`."""
    spec, tables, links = info.spec, [], []
    assert spec.rate_hz
    for recording in recordings:
        windows, starts = sound_windows(recording, info, warnings)
        if not len(windows):
            continue
        probabilities, novelty = (each.astype(float) for each in predict(windows))
        columns = {"start": starts, "end": starts + spec.samples / spec.rate_hz}
        columns |= {
            "label": labels_of(info.classes, probabilities, novelty if unknown else None),
            "confidence": probabilities.max(axis=1),
        }
        tables.append(pd.DataFrame(columns).assign(recording=recording.name, novelty=novelty))
        links.append(follows(windows, spec.usual_stride))
    if not tables:
        raise HardaError(f"{warnings[-1]} Pass a longer recording, or raise --max-gap.")
    table = pd.concat(tables, ignore_index=True).drop(columns=[] if len(tables) > 1 else ["recording"])
    shares = table["label"].value_counts(normalize=True)
    if len(table) >= _FEWEST_TO_DOUBT and shares.iloc[0] > 0.98:
        warnings.append(
            f"One class, {shares.index[0]}, takes {shares.iloc[0]:.0%} of the windows. Unless that is all that "
            "was done, the model does not fit this wearer or device."
        )
    return Timeline(table, merge_windows(table, np.concatenate(links)), warnings)
