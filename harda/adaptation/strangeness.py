"""Which of the target's windows seem to be of no class. It is judged before training draws them into one.

A new person moves every window away from its class's centre, so distance alone says little. But a window of a class
has few others between it and that centre, and one of an unknown activity has the whole class in front of it.
"""

import numpy as np
import torch

from harda.adaptation.guesses import Neighbours
from harda.adaptation.thinning import at_unit_length
from harda.data.windows import WindowArray
from harda.model.ensemble import Model
from harda.model.novelty import NoveltyPrototypes, joined_features
from harda.networks.batches import over_batches

FAMILIAR = -0.8  # the score of what is surely of a class
FEWEST_IN_A_GROUP = 5  # windows, so that a model file holds nothing of a single one
_CLEARLY_NEARER = 0.85  # of the distance
_FROM_NEIGHBOURS, _SWEEPS = 0.97, 30
_EVEN, _LOPSIDED = 0.72, 0.55  # of the chances, from 0 to 1
# Of crowding by features and by measures, of faint features and of doubt. They were chosen on development pairs.
_WEIGHTS, _THRESHOLD = np.array([0.75, 0.45, 1.0, 0.5]), -0.51

Centres = dict[int, np.ndarray]  # by the class's place


@torch.no_grad()
def measured(model: Model, windows: WindowArray) -> np.ndarray:
    """(windows, measures): the standardised inputs of the first member whose front end has no time, if there is one."""
    if network := next((each for each in model.networks if each.input_shape[1:] == (1,)), None):
        inputs = over_batches(lambda x: network.standardise(x.to(network.mean.device)), model.turned(windows))
        return inputs.flatten(1).cpu().numpy()
    return np.zeros((len(windows), 0), np.float32)


def one_point(features: list[np.ndarray]) -> np.ndarray:
    return joined_features([torch.from_numpy(each) for each in features]).numpy()


def centres_of(points: np.ndarray, labels: np.ndarray) -> Centres:
    """Of the classes that have enough windows. A label of -1 is of none."""
    found, counts = np.unique(labels[labels >= 0], return_counts=True)
    return {int(label): points[labels == label].mean(axis=0) for label in found[counts >= FEWEST_IN_A_GROUP]}


def centres_in(landmarks: NoveltyPrototypes) -> tuple[Centres, Centres]:
    """Those that a model keeps: among its features, and among its measures."""
    by_features = {label: centre.cpu().numpy() for label, centre in landmarks.class_centres().items()}
    return by_features, dict(zip(by_features, landmarks.measures.cpu().numpy(), strict=True))


def strangeness_of(
    features: list[np.ndarray],
    measures: np.ndarray,
    probabilities: np.ndarray,
    chances: np.ndarray,
    neighbours: Neighbours,
    landmarks: NoveltyPrototypes | None,
    shares: np.ndarray,
) -> np.ndarray:
    """For each window; above 0, it seems to be of no class. `shares` are those of the classes in the source."""
    # Thinning would hide an unknown activity behind the class that it resembles. Only hours of one kind call for it.
    evenness = 1 / np.square(chances).sum() / len(chances)
    chances = chances ** np.clip((_EVEN - evenness) / (_EVEN - _LOPSIDED), 0, 1)
    chances, points = chances / chances.sum(), one_point(features)
    if landmarks is not None and len(landmarks.classes) > 1:
        by_features, by_measures = centres_in(landmarks)
    else:
        by_features, by_measures = (centres_of(each, _surest(probabilities)) for each in (points, measures))
    crowding = _crowding(points, by_features, chances, shares)
    # A network's features are fainter where it has nothing to answer to.
    strength = np.mean([np.log(np.linalg.norm(each, axis=1) + 1e-6) for each in features], axis=0)
    signs = [crowding, _crowding(measures, by_measures, chances, shares) if measures.size else crowding]
    table = np.stack([*signs, -strength, -probabilities.max(axis=1)], axis=1)
    table = neighbours.spread(table, _FROM_NEIGHBOURS, _SWEEPS)
    table[:, 2:] -= np.quantile(table[:, 2:], 0.4, axis=0, weights=chances, method="inverted_cdf")
    return table @ _WEIGHTS - _THRESHOLD


def _surest(probabilities: np.ndarray) -> np.ndarray:
    """For a model that has no centres of its own: the answers for the surer half of each class, and -1 elsewhere."""
    answers, sureness = probabilities.argmax(axis=1), probabilities.max(axis=1)
    middles = {label: np.median(sureness[answers == label]) for label in np.unique(answers)}
    return np.where(sureness >= [middles[label] for label in answers], answers, -1)


def _crowding(points: np.ndarray, centres: Centres, chances: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The log of how much of the target lies clearly nearer to a class's centre, in that class's usual share."""
    if len(centres) < 2:
        return np.full(len(points), -1.0)
    table = np.array(list(centres.values()))
    distances = 1 - at_unit_length(points - table.mean(axis=0)) @ at_unit_length(table - table.mean(axis=0)).T
    least = np.full(len(points), np.inf)
    for label, own in zip(centres, distances.T, strict=True):
        order = own.argsort()
        nearer = np.r_[0, chances[order].cumsum()][np.searchsorted(own[order], _CLEARLY_NEARER * own - 0.01)]
        least = np.minimum(least, nearer / np.sqrt(shares[label] / len(shares)))
    return np.log(least + 0.3)
