"""Event scores on a data set's test windows."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from harda.data.store import Dataset
from harda.data.windows import follows
from harda.evaluation.predicted import Predicted
from harda.evaluation.verdict import event_verdict
from harda.model import operating_point
from harda.model.ensemble import Model
from harda.model.event_scores import Truth
from harda.model.events import of_events
from harda.scores import EVENT_METRICS


class EventTest:
    """The test windows of some domains, with their true events. Unlabelled windows take part, as they would in use.

    `rate_hz` is for a data set that states none.
    """

    def __init__(
        self, dataset: Dataset, domains: str | Sequence[str], classes: Sequence[str], rate_hz: float | None = None
    ) -> None:
        spec, self.windows = dataset.info.spec, dataset.windows(domains, "test")
        rate_hz = spec.rate_hz or rate_hz
        assert rate_hz
        lengths = (spec.stride or spec.samples) / rate_hz, spec.samples / rate_hz
        self.truth = Truth(dataset.labels(domains, "test"), follows(self.windows, spec.stride), classes, *lengths)

    def answers(self, model: Model, probabilities: np.ndarray) -> np.ndarray:
        """The events at the model's operating point; or where it has none, its labels, merged."""
        point = model.info.events
        if point is None or point.classes != self.truth.classes:
            return self.merged_labels(model, probabilities)
        return operating_point.answers(self.truth, self._of_events(model, probabilities), point)

    def merged_labels(self, model: Model, probabilities: np.ndarray) -> np.ndarray:
        return self.truth.spans_of(np.array(model.info.class_names)[probabilities.argmax(axis=1)])

    def curve(self, model: Model, probabilities: np.ndarray) -> list[dict[str, Any]]:
        assert model.info.events
        return operating_point.curve(self.truth, self._of_events(model, probabilities), model.info.events)

    def cell_scores(self, answers: np.ndarray) -> dict[str, float]:
        """For a benchmark: the metrics that are known."""
        return {
            name: value
            for name, value in self.truth.scores(answers).items()
            if name in EVENT_METRICS and value is not None
        }

    def _of_events(self, model: Model, probabilities: np.ndarray) -> np.ndarray:
        return of_events(probabilities, [model.info.class_names.index(name) for name in self.truth.classes])


def scored_classes(model: Model, dataset: Dataset) -> tuple[str, ...]:
    """The model's event classes; or else those of the data set, such as OPPORTUNITY's gestures."""
    return model.info.events.classes if model.info.events else dataset.info.events


def cell_scores(model: Model, dataset: Dataset, domains: str | Sequence[str]) -> dict[str, float]:
    """A model's event scores for a benchmark. It is empty where there are no event classes."""
    if not (classes := scored_classes(model, dataset)):
        return {}
    test = EventTest(dataset, domains, classes)
    return test.cell_scores(test.answers(model, model.outputs(test.windows).probabilities))


def run_facts(dataset: Dataset, target: str, tested: Mapping[str, Predicted]) -> dict[str, Any]:
    """The key `events` of a run's metrics; and for a model with an operating point, the `verdict` that rests on it."""
    model = tested["adapted"].model
    if not (classes := scored_classes(model.model_, dataset)):
        return {}
    test = EventTest(dataset, target, classes, model.spec_.rate_hz)
    models = {name: each.model.model_ for name, each in tested.items()}
    probabilities = {name: each.probabilities() for name, each in tested.items()}
    answers = {name: test.answers(each, probabilities[name]) for name, each in models.items()}
    facts: dict[str, Any] = {}
    curves = {}
    if model.info_.events:
        answers["merged_labels"] = test.merged_labels(model.model_, probabilities["adapted"])
        before = [name for name in ("uncalibrated", "source_only") if name in models][:1]
        if before:
            facts["verdict"] = event_verdict(test.truth, answers["adapted"], answers[before[0]])
        drawn = [name for name in ("adapted", *before) if models[name].info.events and len(test.truth.events)]
        curves = {name: test.curve(models[name], probabilities[name]) for name in drawn}
    scores = {name: test.truth.scores(each) for name, each in answers.items()}
    return facts | {"events": {"classes": list(classes), "scores": scores, "curves": curves}}
