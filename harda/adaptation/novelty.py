"""The step that stores novelty scores in the model."""

from typing import Annotated

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt

from harda.adaptation.arithmetic import clusters, some_of_each
from harda.adaptation.step import Context, Outcome, Step
from harda.data.windows import Windows
from harda.model.ensemble import Model
from harda.model.novelty import NoveltyPrototypes
from harda.model.profile import SMALLEST_GROUP
from harda.training.domains import Source, Target

Centres = dict[int, np.ndarray]  # by the class's place


class Novelty(Step):
    """Vector quantisation: keep the mean and the novelty score of each k-means cluster of the target.

    A new window gets the scores of the prototypes near it, and is also novel if none is near. A cluster that holds a
    given label is not novel.
    """

    most_clusters: PositiveInt = 128
    axes: PositiveInt = 40  # along which the prototypes are stored
    familiar: float = -0.8  # the score of what is surely of a class
    far: PositiveFloat = 2.2  # times the distance within which most windows have a prototype; twice that with no target
    inside: Annotated[float, Field(gt=0, lt=1)] = 0.9  # what counts as most windows
    least_far: PositiveFloat = 1 / 3  # of the usual squared distance between two classes
    temperature: PositiveFloat = 0.15  # of the weights of the prototypes near a window
    least_distance: PositiveFloat = 0.01

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        points, scores = target.embedding(model).points, target.novelty_scores
        scores = np.full(len(points), self.familiar) if scores is None else scores
        labels = np.full(len(points), -1) if target.labels is None else target.labels
        predicted = target.embedding(model).probabilities.argmax(axis=1)
        centres = _centres(points, np.where(labels >= 0, labels, np.where(scores < 0, predicted, -1)))
        centres |= (
            {label: each.numpy() for label, each in model.novelty.class_centres().items()} if model.novelty else {}
        )
        if not (groups := clusters(points, self.most_clusters)):
            return Outcome(model, target)
        means = [points[rows].mean(axis=0) for rows in groups]
        own = [self.familiar if labels[rows].max() >= 0 else scores[rows].mean() for rows in groups]
        return Outcome(model.replace(novelty=self._prototypes(centres, means, own, points, self.far)), target)

    def of_source(self, model: Model, source: Source) -> NoveltyPrototypes | None:
        """One prototype for each class, for a model with no target. A new person lies further from those."""
        rows = some_of_each(source.labels, self.axes)
        points = model.replace(turn=None).embed(Windows.of(source.windows).select(rows)).points
        centres = _centres(points, source.labels[rows])
        return self._prototypes(centres, [], [], points, 2 * self.far) if centres else None

    def _prototypes(
        self, centres: Centres, means: list[np.ndarray], scores: list[float], points: np.ndarray, far: float
    ) -> NoveltyPrototypes:
        table = torch.from_numpy(np.array([*centres.values(), *means], np.float32))
        middle = table.mean(dim=0)
        axes = torch.linalg.svd(table - middle, full_matrices=False).Vh[: self.axes].T
        prototypes = NoveltyPrototypes(
            middle=middle,
            axes=axes,
            centres=(table - middle) @ axes,
            scores=np.array([self.familiar] * len(centres) + scores, float),
            classes=np.array(list(centres), np.int64),
            far=1.0,
            temperature=self.temperature,
            least_distance=self.least_distance,
        )
        usual = prototypes.distances(torch.from_numpy(points)).amin(dim=1).quantile(self.inside)
        # One sitting's windows are far more alike than the next day's, so the distance between classes sets a floor.
        between = torch.pdist(table[: len(centres)]).square().median() if len(centres) > 1 else usual
        return prototypes.replace(far=torch.maximum(far * usual, self.least_far * between))


def _centres(points: np.ndarray, labels: np.ndarray) -> Centres:
    """Of the classes that have enough windows. A label of -1 is of none."""
    found, counts = np.unique(labels[labels >= 0], return_counts=True)
    return {int(label): points[labels == label].mean(axis=0) for label in found[counts >= SMALLEST_GROUP]}
