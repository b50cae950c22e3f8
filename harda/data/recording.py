"""A signal at a steady rate, which every reader produces."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np

UNLABELLED = -1
Split = Literal["train", "test"]


@dataclass(frozen=True)
class FileReport:
    """How one of a user's files was read."""

    file: str
    rate_hz: float | None  # its own
    rows_read: int
    rows_used: int
    dropped: dict[str, int]  # rows, by reason
    notes: tuple[str, ...]  # what was inferred
    clipping: dict[str, float]  # for channels that stick at an end of their range: the share of samples there


@dataclass(frozen=True)
class Recording:
    name: str
    signal: np.ndarray  # (samples, channels)
    channels: tuple[str, ...] | None = None
    units: tuple[str, ...] | None = None  # one a channel; "" where it is not known
    rate_hz: float | None = None
    labels: np.ndarray | None = None  # (samples,): an index into `classes`, or UNLABELLED
    classes: tuple[str, ...] = ()
    # The first row of each stretch without a gap, and its time in seconds.
    stretches: dict[int, float] = field(default_factory=lambda: {0: 0.0})
    # Set when the data arrived as windows, which then lie end to end in `signal`: the shape of one, channels first.
    window_shape: tuple[int, ...] | None = None
    reports: tuple[FileReport, ...] = ()
    # Where it was made, as Europe/Berlin or +02:00. With a zone, dates are Unix time; with none, they are as written.
    zone: str | None = None

    @classmethod
    def from_windows(
        cls,
        name: str,
        windows: np.ndarray,
        labels: np.ndarray,
        classes: Sequence[str],
        channels: tuple[str, ...] | None = None,
        units: tuple[str, ...] | None = None,
        rate_hz: float | None = None,
    ) -> Self:
        """Lay ready-made windows, (windows, channels, time) or (images, channels, height, width), end to end."""
        signal = np.moveaxis(windows, 1, -1).reshape(-1, windows.shape[1])
        per_sample = np.repeat(labels.astype(np.int32), np.prod(windows.shape[2:]))
        return cls(name, signal, channels, units, rate_hz, per_sample, tuple(classes), window_shape=windows.shape[1:])

    def spans(self) -> Iterator[tuple[int, int, float]]:
        """Each stretch without a gap: its first row, the row after its last, and its start in seconds."""
        firsts = list(self.stretches)
        return zip(firsts, [*firsts[1:], len(self.signal)], self.stretches.values(), strict=True)

    def rows_at(self, times: np.ndarray) -> np.ndarray:
        """For each time in seconds, the first row from then on."""
        firsts, stops, seconds = map(np.array, zip(*self.spans(), strict=True))
        span = (np.searchsorted(seconds, times, side="right") - 1).clip(min=0)
        inside = np.ceil((times - seconds[span]) * self.rate_hz - 1e-3).clip(0, stops[span] - firsts[span])
        return firsts[span] + inside.astype(int)

    def cut(self, first: int, stop: int) -> Self:
        """Rows `first` to `stop`, which keep their times."""
        stretches = {
            max(start - first, 0): seconds + max(first - start, 0) / (self.rate_hz or 1.0)
            for start, end, seconds in self.spans()
            if start < stop and end > first
        }
        labels = None if self.labels is None else self.labels[first:stop]
        return replace(self, signal=self.signal[first:stop], labels=labels, stretches=stretches)


@dataclass(frozen=True)
class Part:
    """A recording and its place in a data set. Splits are given here, before any window is cut."""

    recording: Recording
    domain: str
    split: Split


def natural_order(name: str) -> list[int | str]:
    """A sort key that puts subject2 before subject10."""
    return [int(piece) if place % 2 else piece for place, piece in enumerate(re.split(r"([0-9]+)", name))]


def plain_name(cell: object) -> str:
    """A cell as a name: with single spaces, 7 for a spreadsheet's 7.0, and =A for the '=A that keeps it text there."""
    name = " ".join(unicodedata.normalize("NFC", str(cell)).replace("\0", "").split())
    name = re.sub(r"^' ?(?=[=+\-@])", "", name)
    return re.sub(r"^(-?\d+)[.,]0*$", r"\1", name)


def class_key(label: object) -> str:
    """The same for all spellings of one class."""
    return unicodedata.normalize("NFKC", plain_name(label)).casefold()
