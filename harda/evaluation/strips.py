"""For a run's report: the target's recordings as strips of colour along their own time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from harda.data.recording import Split
from harda.data.store import Dataset

_MOST_PANELS = 8
_LONGEST_GAP = 30  # strides; after a longer one, a recording goes on in another panel
_MOST_WINDOWS = 500  # of one panel, which is about as many as a strip has pixels
_MOST_TICKS = 6
_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200)
_DAY = 86400

Bouts = dict[int, list[tuple[float, float]]]  # for each class, where each of its bouts begins and how long it is


@dataclass(frozen=True)
class Panel:
    """One stretch of a recording. Places and lengths are shares of its width."""

    name: str
    ticks: list[tuple[float, str]]
    strips: dict[str, Bouts]


def panels(
    dataset: Dataset, domain: str, split: Split, answers: Mapping[str, Callable[[np.ndarray], np.ndarray]]
) -> tuple[list[Panel], int]:
    """A few stretches from all over, and how many there are. Each of `answers` gives the classes of some rows.

    Ready-made windows have no time, so they stand in one panel, by their number.
    """
    spec = dataset.info.spec
    if spec.stride and spec.rate_hz:
        times, stride = dataset.times(domain, split), spec.stride / spec.rate_hz
        # A window speaks for the stride around its middle.
        begins = times["seconds"].to_numpy() + (spec.samples / spec.rate_hz - stride) / 2
        stretches = []
        for name, rows in times.groupby("recording", sort=False).indices.items():
            rows = rows[np.argsort(begins[rows], kind="stable")]
            gaps = np.flatnonzero(np.diff(begins[rows]) > _LONGEST_GAP * stride)
            short = "/".join(PurePath(name).parts[-2:])  # a whole path may be private
            stretches += [(short, part) for part in np.split(rows, gaps + 1)]
    else:
        begins, stride = np.arange(len(dataset.index(domain, split))), 1
        stretches = [("", begins)]
    drawn = []
    for place in np.linspace(0, len(stretches) - 1, min(len(stretches), _MOST_PANELS)).astype(int):
        name, rows = stretches[place]
        every = len(rows) // _MOST_WINDOWS + 1
        rows = rows[::every]
        first, last = begins[rows[0]], begins[rows[-1]] + every * stride
        places, width = (begins[rows] - first) / (last - first), every * stride / (last - first)
        ticks = _clock_ticks(first, last) if name else [(0.0, "1"), (1.0, str(len(begins)))]
        strips = {title: bouts_of(classes_of(rows), places, width) for title, classes_of in answers.items()}
        drawn.append(Panel(name, ticks, strips))
    return drawn, len(stretches)


def bouts_of(codes: np.ndarray, places: np.ndarray, width: float) -> Bouts:
    """A bout ends with its class, or at a gap in time. The class -1 is left blank."""
    firsts = np.flatnonzero(np.r_[True, (np.diff(codes) != 0) | (np.diff(places) > 1.5 * width)])
    bouts: Bouts = {}
    for first, last in zip(firsts, [*(firsts[1:] - 1), -1], strict=True):
        if codes[first] >= 0:
            bouts.setdefault(int(codes[first]), []).append((places[first], places[last] + width - places[first]))
    return bouts


def _clock_ticks(first: float, last: float) -> list[tuple[float, str]]:
    least = (last - first) / _MOST_TICKS
    step = next((each for each in _ROUND_SECONDS if each >= least), _DAY * int(np.ceil(least / _DAY)))
    ticks = range(int(np.ceil(first / step)) * step, int(last) + 1, step)
    return [((tick - first) / (last - first), _clock(tick, with_hours=last >= 3600)) for tick in ticks]


def _clock(seconds: int, with_hours: bool) -> str:
    minutes, seconds = divmod(seconds, 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if with_hours else f"{minutes}:{seconds:02}"
