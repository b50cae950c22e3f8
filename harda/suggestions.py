"""Which of a target's windows are most worth a label."""

import math

import numpy as np
import torch

from harda.adaptation.adabn import AdaBN
from harda.adaptation.arithmetic import Graph, normalised, unit_length
from harda.adaptation.label_propagation import LabelPropagation
from harda.adaptation.sample_weights import SampleWeights
from harda.adaptation.subsample import Subsample
from harda.model.ensemble import Model
from harda.networks.batches import over_batches
from harda.training.domains import Target
from harda.training.statistics import drawn_by

_MOST_CANDIDATES = 2048
_STATISTICS_SHARE = 0.25  # of partial AdaBN, with which the members tell a new wearer's activities apart better
_SMOOTHING = LabelPropagation()  # of features and predictions
_WIDTH = 0.3  # of cosine distance, over which the similarity of two windows falls by e
_LEAST_UNCERTAINTY = 0.1  # a model can be sure and wrong


def suggestions(model: Model, target: Target, count: int) -> np.ndarray:
    """Up to `count` rows that share no sample, the best first: by greedy facility location, weighted by uncertainty."""
    target = target.select(sampled := Subsample().rows(model, target))
    target = target.replace(weights=(weights := SampleWeights().weights(model, target)))
    model = AdaBN().moved(model, target, _STATISTICS_SHARE)
    views = [*target.embedding(model).features, *2 * _hand_crafted_features(model, target)]
    graph = Graph(views, target.follows, _SMOOTHING.neighbours)
    points = unit_length(graph.propagate(graph.points, _SMOOTHING.alpha))
    probabilities = normalised(graph.propagate(target.embedding(model).probabilities, _SMOOTHING.alpha) ** 2)
    best = probabilities.argmax(axis=1)
    worth = weights * (1 - probabilities.max(axis=1) + _LEAST_UNCERTAINTY) / np.sqrt(np.bincount(best, weights)[best])
    rows = np.arange(len(points))
    if len(rows) > _MOST_CANDIDATES:
        rows, worth = np.unique(drawn_by(worth, _MOST_CANDIDATES), return_counts=True)

    candidates, demand = torch.from_numpy(points[rows]).float(), torch.from_numpy(worth).float()
    similarity = ((candidates @ candidates.T - 1) / _WIDTH).exp()
    samples = model.info.spec.samples
    overlap = math.ceil(samples / (target.stride or samples)) - 1
    stretch, is_free = np.cumsum(~target.follows)[rows], np.ones(len(rows), bool)
    covered, chosen = torch.zeros(len(rows)), list[int]()
    while len(chosen) < count and is_free.any():
        gains = ((similarity - covered).clamp_min_(0) @ demand).numpy()
        pick = int(np.where(is_free, gains, -1).argmax())
        chosen.append(rows[pick])
        covered = torch.maximum(covered, similarity[pick])
        is_free &= (stretch != stretch[pick]) | (np.abs(rows - rows[pick]) > overlap)
    return sampled[chosen]


@torch.no_grad()
def _hand_crafted_features(model: Model, target: Target) -> list[np.ndarray]:
    """Those of the first front end that has no time, if any. They keep differences that the source had no use for."""
    networks = [network for network in model.networks if network.input_shape[1:] == (1,)][:1]
    return [over_batches(each.standardise, model.turned(target.windows)).flatten(1).numpy() for each in networks]
