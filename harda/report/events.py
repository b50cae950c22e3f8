"""Event scores in words, as tables and as a curve, for a run's page and for the terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from harda.model.event_scores import TOLERANCE_SECONDS
from harda.model.info import OperatingPoint
from harda.report import figures
from harda.scores import EVENT_METRICS

_FORMS = {"share_found": "{:.0%}", "false_alarms_per_hour": "{:.1f}", "delay_seconds": "{:.1f} s"}
_MOST_NAMED = 4
RULE = (
    f"An answer within {TOLERANCE_SECONDS:g} s of a true event finds it, and any other is a false alarm. The delay is "
    "the median time from an event's start to its alarm. An alarm that is always on finds every event, and only the "
    "F1 by time shows that."
)
_HELD_OUT = {"people": "held-out people", "stretches": "held-out stretches"}


@dataclass(frozen=True)
class EventScores:
    """One table of event scores. `scores` and `curves` are by the title of a row."""

    heading: str
    scores: Mapping[str, Mapping[str, Any]]
    curves: Mapping[str, Sequence[Mapping[str, float]]] = field(default_factory=dict)

    @property
    def grid(self) -> list[list[str]]:
        rows = [[title, *event_cells(row)] for title, row in self.scores.items()]
        return [["model", *EVENT_METRICS.values()], *rows]

    @property
    def plot(self) -> str:
        """The curves as a data URL, with a dot at each one's operating point."""
        dots = [_place(self.scores[title]) for title in self.curves]
        lines = [np.array([_place(each) for each in curve]) for curve in self.curves.values()]
        return figures.found_against_false_alarms(lines, np.array(dots))


def event_cells(scores: Mapping[str, Any]) -> list[str]:
    """The text of each of `EVENT_METRICS`."""
    values = {metric: scores.get(metric) for metric in EVENT_METRICS}
    return ["-" if value is None else _FORMS.get(key, "{:.3f}").format(value) for key, value in values.items()]


def event_scores(metrics: Mapping[str, Any], titles: Mapping[str, str]) -> EventScores | None:
    """Those on a run's test data; or with none, those on the parts of the source that were held out."""
    if tested := metrics.get("events"):
        scores, curves = ({titles[name]: each for name, each in tested[key].items()} for key in ("scores", "curves"))
        return EventScores(
            f"The test data has {_amount(tested['scores']['adapted'], tested['classes'])}.", scores, curves
        )
    if chosen := metrics.get("operating_point"):
        title = _HELD_OUT[chosen["held_out"]]
        heading = (
            f"The source has {_amount(chosen['scores'], chosen['classes'])}. These scores are on {title}. "
            "The operating point was chosen on them, so expect less on a new person."
        )
        return EventScores(heading, {title: chosen["scores"]}, {title: chosen["curve"]})
    return None


def point_in_words(point: OperatingPoint | None) -> str:
    if point is None:
        return "Here an event is a run of windows with one label. With --events, harda chooses an operating point."
    length = f" for {_seconds(point.least_seconds)}" if any(point.least_seconds) else ""
    merging = f", and gaps of up to {_seconds(point.gap_seconds)} are merged" if any(point.gap_seconds) else ""
    return f"The operating point: an event needs a probability of {point.threshold:.2f}{length}{merging}."


def _seconds(by_class: Sequence[float]) -> str:
    low, high = min(by_class), max(by_class)
    return f"{low:.3g} s" if low == high else f"{low:.3g} to {high:.3g} s (by class)"


def _amount(scores: Mapping[str, Any], classes: Sequence[str]) -> str:
    names = ", ".join(classes) if len(classes) <= _MOST_NAMED else f"{len(classes)} classes"
    hours = scores["hours"]
    time = f"{hours:.1f} labelled hours" if hours >= 1 else f"{60 * hours:.1f} labelled minutes"
    return f"{scores['events']} {'event' if scores['events'] == 1 else 'events'} ({names}) in {time}"


def _place(scores: Mapping[str, float]) -> tuple[float, float]:
    return scores["false_alarms_per_hour"], scores["share_found"]
