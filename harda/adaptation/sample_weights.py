"""The step that evens out a lopsided target."""

import numpy as np
from pydantic import PositiveFloat

from harda.adaptation.arithmetic import expected_shares, normalised
from harda.adaptation.step import Context, Outcome, Step
from harda.model.ensemble import Model
from harda.training.domains import Target


class SampleWeights(Step):
    """Cluster-based undersampling: no crowded cluster, such as hours of rest, outweighs a large class.

    There is a cluster for each class. They come from farthest-point traversal (Gonzalez 1985),
    which gives a crowd no more of them than a few windows would get. They need no right predictions.
    """

    cap: PositiveFloat = 1.2  # a cluster's greatest weight, in the share that the largest class is expected to have

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        weights = self.weights(model, target)
        effective_share = 1 / np.square(weights).sum() / len(weights)
        return Outcome(model, target.replace(weights=weights), {"evenness": round(float(effective_share), 3)})

    def weights(self, model: Model, target: Target) -> np.ndarray:
        points, expected = target.embedding(model).points, expected_shares(model)
        centre, cluster = (points @ points.mean(axis=0)).argmax(), np.zeros(len(points), int)
        nearness = np.full(len(points), -np.inf)
        for number in range(len(expected)):
            similarity = points @ points[centre]
            cluster[similarity > nearness] = number
            nearness = np.maximum(nearness, similarity)
            centre = nearness.argmin()
        sizes = np.bincount(cluster)
        limits = np.arange(sizes.max(), 0, -1)
        fits = limits <= self.cap * expected.max() * np.minimum(sizes, limits[:, None]).sum(axis=1)
        return normalised(np.minimum(limits[fits.argmax()] / sizes[cluster], 1))
