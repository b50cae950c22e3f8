"""The step that judges which of the target's windows are of no class."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from harda.adaptation.arithmetic import expected_shares, normalised, unit_length
from harda.adaptation.label_propagation import LabelPropagation
from harda.adaptation.step import Context, Outcome, Step
from harda.model.ensemble import Model
from harda.training.domains import Target


class NoveltyScores(Step):
    """Score each window by its distance rank to the class prototypes, and by its maximum softmax probability.

    All of a new wearer's windows lie away from the prototypes, so distance alone says little. A window is novel if it
    ranks far down for every class. This comes before any training, which would draw such windows into a class.
    """

    nearer: PositiveFloat = 0.85  # another window ranks before this one if its distance is under this share
    least_rank: PositiveFloat = 0.3  # added to each, in its class's expected share of the windows
    confidence_weight: NonNegativeFloat = 1.5
    alpha: Annotated[float, Field(ge=0, lt=1)] = 0.95  # of the label propagation that smooths the scores
    threshold: float = -0.2

    def __call__(self, model: Model, target: Target, context: Context) -> Outcome:
        embedding, weights = target.embedding(model), target.sample_weights
        # Weights would hide an unknown activity behind the class that it resembles. Only a lopsided target needs them.
        weights = normalised(weights ** (1 - 1 / np.square(weights).sum() / len(weights)))
        signs = np.stack(
            [self._log_rank(model, embedding.points, weights), embedding.probabilities.max(axis=1)], axis=1
        )
        rank, confidence = LabelPropagation().graph(model, target).propagate(signs, self.alpha).T
        doubt = np.quantile(confidence, 1 / 2, weights=weights, method="inverted_cdf") - confidence
        return Outcome(model, target.replace(novelty_scores=rank + self.confidence_weight * doubt - self.threshold))

    def _log_rank(self, model: Model, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Of the share of the target that is clearly nearer to a class's prototype, over its expected share."""
        centres = model.novelty.class_centres() if model.novelty else {}
        if not model.novelty or len(centres) < 2:
            return np.full(len(points), np.log(self.least_rank))
        table, expected = np.array([each.numpy() for each in centres.values()]), expected_shares(model)
        distances = 1 - unit_length(points - table.mean(axis=0)) @ unit_length(table - table.mean(axis=0)).T
        ranks = []
        for label, own in zip(centres, distances.T, strict=True):
            order = own.argsort()
            before = np.searchsorted(own[order], self.nearer * own - float(model.novelty.least_distance))
            ranks.append(np.r_[0, weights[order].cumsum()][before] / expected[label])
        return np.log(np.min(ranks, axis=0) + self.least_rank)
