"""Giving a trained model its operating point, from parts of its source that other models hold out in turn.

Three more models each hold out a third of the source's people, or stretches of time where the events are all of one
such third. No test label takes part. By default the point has the best mean of event F1 and F1 by time. The least
length is tried at up to 0.8 times the median length of a class's events, and the gap at up to that median. Each point's
merit is averaged with its neighbours', since with few events the best single point is mostly luck. For a wanted rate of
false alarms those lengths stay, and the threshold is the one that finds most within that rate.
"""

import difflib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from scipy.ndimage import maximum_filter1d

from harda.configs.schema import Settings, as_rate
from harda.data.recording import class_key, natural_order
from harda.data.windows import WindowArray, Windows, WindowSpec, find_stride, follows
from harda.errors import HardaError
from harda.model import operating_point
from harda.model.ensemble import Model
from harda.model.event_scores import Truth
from harda.model.events import of_events
from harda.model.info import OperatingPoint
from harda.model.smoothing import come_in_bouts

ALL = "all"  # as the name of events: every class but Null
_FOLDS, _MOST_BLOCKS = 3, 30
_FEWEST_EXPECTED = 3  # the rule of three: no alarm in a time shows, at 95%, a rate of under three in that time

# From a fold's number and the rows to train on, to a model that has seen no others.
Fit = Callable[[int, np.ndarray], Model]


def event_classes(settings: Settings, classes: Sequence[Any], spec: WindowSpec) -> tuple[str, ...]:
    """The classes that the setting `events` names, as the source spells them and in its order."""
    if not settings.events:
        if settings.false_alarms is not None:
            raise HardaError("--false-alarms is a rate of false events. Name the event classes with --events.")
        return ()
    if not spec.rate_hz or spec.modality == "image":
        raise HardaError("Events lie in time, so they need a time series with a rate. Give it as rate_hz or --rate.")
    names = list(map(str, classes))
    known = {class_key(name): name for name in names} | {name: name for name in names}
    wanted = set()
    for name in settings.events:
        if found := known.get(name, known.get(class_key(name))):
            wanted.add(found)
        elif class_key(name) == ALL:
            wanted |= {each for each in names if class_key(each) != "null"}
        else:
            nearest = known[difflib.get_close_matches(class_key(name), list(known), n=1, cutoff=0)[0]]
            raise HardaError(f"The event {name!r} is no class of the source. The nearest is {nearest!r}.")
    if len(wanted) == len(names):
        raise HardaError(
            "Every class of the source would be an event. Name only the events, and label the time between them, "
            "for example as Null."
        )
    return tuple(name for name in names if name in wanted)


def with_operating_point(
    model: Model, summary: dict[str, Any], windows: WindowArray, labels: Any, domains: Any, fit: Fit
) -> tuple[Model, dict[str, Any]]:
    """The model with its operating point, and its `summary` of training with what that scored on held-out data.

    `windows` are the source's, in order of time, and `labels` has "" for those that are unlabelled.
    """
    spec, settings = model.info.spec, model.info.settings
    assert spec.rate_hz
    events, labels = event_classes(settings, model.info.classes, spec), np.ravel(labels).astype(str)
    stride = spec.stride or find_stride(windows) or spec.samples
    people = np.zeros(len(labels), str) if domains is None else np.ravel(domains).astype(str)
    folds = _folds_of_people(people)
    of_people = len(np.unique(folds[np.isin(labels, events)])) > 1
    overlapping = 0 if of_people else math.ceil(spec.samples / stride) - 1
    if not of_people:
        folds = _folds_of_stretches(len(labels), overlapping)

    probabilities, scored = np.zeros((len(labels), len(events))), np.full_like(labels, "")
    for held, other in _held_out(folds, labels, overlapping, fit):
        names = other.info.class_names
        outputs = other.outputs(Windows.of(windows).select(held)).probabilities
        known = [place for place, name in enumerate(events) if name in names]
        probabilities[held[:, None], known] = of_events(outputs, [names.index(events[place]) for place in known])
        scored[held] = np.where(np.isin(labels[held], names), labels[held], "")

    linked = follows(windows, stride, come_in_bouts(np.unique(labels, return_inverse=True)[1]))
    linked[1:] &= people[1:] == people[:-1]
    truth = Truth(scored, linked, events, stride / spec.rate_hz, spec.samples / spec.rate_hz)
    if not len(truth.events):
        sentence = "The source has too few events to hold any out. The threshold is 0.5, and its rate is not known."
        return model.with_info(events=OperatingPoint.plain(events)), _with_remarks(summary, [sentence])
    point = operating_point.choose(truth, probabilities, settings.false_alarms)
    doubts = []
    if not linked.any():  # recordings will be cut at a stride that says nothing of these lengths
        point = OperatingPoint.plain(events).model_copy(update={"threshold": point.threshold})
        doubts.append("The source's windows have no order in time, so each counts as one event or one false alarm.")
    scores = truth.scores(operating_point.answers(truth, probabilities, point))
    facts = point.model_dump(mode="json") | {
        "held_out": "people" if of_people else "stretches",
        "scores": scores,
        "curve": operating_point.curve(truth, probabilities, point),
    }
    if settings.false_alarms is not None:
        doubts += _doubts(settings.false_alarms, scores, of_people)
    return model.with_info(events=point), _with_remarks(summary | {"operating_point": facts}, doubts)


def _with_remarks(summary: dict[str, Any], sentences: Iterable[str]) -> dict[str, Any]:
    return summary | {"remarks": [*summary.get("remarks", ()), *sentences]}


def _folds_of_people(people: np.ndarray) -> np.ndarray:
    """People are dealt out in turn, as for the estimate of `harda train`, so that both can use the same models."""
    names, places = np.unique(people, return_inverse=True)
    in_turn = {name: place for place, name in enumerate(sorted(names.tolist(), key=natural_order))}
    return np.array([in_turn[name] % _FOLDS for name in names])[places]


def _folds_of_stretches(count: int, overlapping: int) -> np.ndarray:
    """Blocks in turn, so that each fold has some of every part of a session. A block is several windows long."""
    blocks = np.clip(count // (4 * (overlapping + 1)), _FOLDS, _MOST_BLOCKS)
    return np.arange(count) * blocks // count % _FOLDS


def _held_out(folds: np.ndarray, labels: np.ndarray, overlapping: int, fit: Fit) -> Iterator[tuple[np.ndarray, Model]]:
    """The rows of each fold, with a model that trained neither on them nor on the `overlapping` ones at each side."""
    for fold in np.unique(folds).tolist():
        is_near = maximum_filter1d(folds == fold, 2 * overlapping + 1)
        rows = np.flatnonzero(~is_near & (labels != ""))
        if len(np.unique(labels[rows])) > 1:
            yield np.flatnonzero(folds == fold), fit(fold, rows)


def _doubts(rate: float, scores: dict[str, Any], of_people: bool) -> Iterator[str]:
    asked, hours = as_rate(rate), scores["hours"]
    if rate * hours < _FEWEST_EXPECTED:
        yield (
            f"The source is too short to show a rate as low as {asked}: that takes {_FEWEST_EXPECTED / rate:,.1f} "
            f"labelled hours, and it has {hours:.2f}. "
            f"The lowest that it can show is {as_rate(_FEWEST_EXPECTED / hours)}."
        )
    if scores["false_alarms_per_hour"] > rate:
        reached = as_rate(scores["false_alarms_per_hour"])
        yield f"No threshold keeps the false alarms to {asked}. The highest one gives {reached}."
    elif not scores["found"]:
        yield f"With false alarms kept to {asked}, no held-out event was found. Allow more, or record more events."
    if not of_people:
        yield "The rate of false alarms was set on people whom the model has seen. Expect more on a new person."
