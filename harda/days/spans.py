"""What a wearer was doing at each moment, as a step function of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

NO_DATA, NOT_WORN = -1, -2  # any other state is an activity, by its place among the model's


@dataclass(frozen=True)
class Spans:
    """Each state lasts from its edge until the next edge. Before the first edge and after the last there is no data."""

    edges: np.ndarray  # (spans + 1,) in seconds, rising; or empty
    states: np.ndarray  # (spans,), of which no two neighbours are the same

    @classmethod
    def of(cls, starts: np.ndarray, ends: np.ndarray, states: np.ndarray | int) -> Self:
        """From intervals in order of time, with no data between them. One that reaches into the next ends there."""
        edges = np.column_stack([starts, np.minimum(ends, np.r_[starts[1:], np.inf][: len(starts)])]).ravel()
        with_gaps = np.column_stack([np.broadcast_to(states, len(starts)), np.full(len(starts), NO_DATA)]).ravel()
        return cls._tidied(edges, with_gaps[:-1])

    @classmethod
    def layered(cls, layers: Sequence["Spans"]) -> Self:
        """At each moment, the state of the first layer that has data then."""
        edges = np.unique(np.concatenate([np.empty(0), *(layer.edges for layer in layers)]))
        states = np.full(max(len(edges) - 1, 0), NO_DATA)
        for layer in layers:
            states = np.where(states == NO_DATA, layer.at(edges[:-1]), states)
        return cls._tidied(edges, states)

    @classmethod
    def _tidied(cls, edges: np.ndarray, states: np.ndarray) -> Self:
        lasting = np.flatnonzero(np.diff(edges) > 0)
        with_data = lasting[states[lasting] != NO_DATA]
        if not len(with_data):
            return cls(np.empty(0), np.empty(0, int))
        kept = lasting[(with_data[0] <= lasting) & (lasting <= with_data[-1])]
        firsts = kept[np.r_[True, np.diff(states[kept]) != 0]]
        return cls(np.r_[edges[firsts], edges[kept[-1] + 1]], states[firsts])

    def at(self, times: np.ndarray) -> np.ndarray:
        return np.r_[NO_DATA, self.states, NO_DATA][np.searchsorted(self.edges, times, side="right")]

    def next_with_data(self, moment: float) -> float:
        """This moment if it has data, and otherwise the next that has; infinite if there is none."""
        starts, ends = self.edges[:-1][self.states != NO_DATA], self.edges[1:][self.states != NO_DATA]
        return max(moment, float(np.r_[starts, np.inf][np.searchsorted(ends, moment, side="right")]))

    def during(self, other: "Spans") -> Self:
        """These states where the other has data, and no data elsewhere."""
        edges = np.union1d(self.edges, other.edges)
        return self._tidied(edges, np.where(other.at(edges[:-1]) == NO_DATA, NO_DATA, self.at(edges[:-1])))

    def only(self, wanted: np.ndarray) -> Self:
        """With no data in place of the spans that are not `wanted`."""
        return self._tidied(self.edges, np.where(wanted, self.states, NO_DATA))

    def seconds(self, state: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """How long the state lasts in each of these intervals."""
        so_far = np.r_[0, np.cumsum(np.diff(self.edges) * (self.states == state))]
        return np.interp(ends, self.edges, so_far) - np.interp(starts, self.edges, so_far)

    def bouts(self, state: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """How many of the state's spans reach into each of these intervals."""
        own = self.states == state
        return np.searchsorted(self.edges[:-1][own], ends) - np.searchsorted(self.edges[1:][own], starts, side="right")

    @property
    def seconds_with_data(self) -> float:
        return float(np.diff(self.edges)[self.states != NO_DATA].sum())


def between(start: float, end: float) -> Spans:
    """For `Spans.during`."""
    return Spans(np.array([start, end]), np.zeros(1, int))
