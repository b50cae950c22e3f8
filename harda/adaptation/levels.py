"""The levels of the target's channels as a second view of it, which the source has had no part in shaping."""

from functools import partial

import numpy as np
import torch
from sklearn.linear_model import Ridge

from harda.data.windows import WindowArray, spread_sample
from harda.model.channel_classifier import ChannelClassifier, channel_statistics, direction_of
from harda.networks.batches import over_batches

_FLOOR = 0.05  # of a channel's usual spread
_STEADYING = 0.3  # of the usual scale, added to each, so that a level that hardly changes is not blown up
_BLUNT, _KEEN = 0.05, 3e-4  # ridges: one that only finds what most windows of a class share, and one that is to vote
_SHRINKAGE, _MOST, _FOLDS, _BLOCKS = 1e-3, 0.9, 4, 20


class LevelView:
    def __init__(self, windows: WindowArray) -> None:
        self.floor = _FLOOR * torch.from_numpy(spread_sample(windows, 256)).flatten(2).std(2, correction=0).mean(0)
        self.levels = over_batches(partial(channel_statistics, floor=self.floor), windows)
        self.centre_on(slice(None))

    def centre_on(self, rows: slice | np.ndarray) -> None:
        """Standardise all the windows' levels as these rows'."""
        self.middle, spread = self.levels[rows].mean(dim=0), self.levels[rows].std(dim=0, correction=0)
        self.scale = spread + _STEADYING * spread.mean(dim=1, keepdim=True) + 1e-6
        self.standardised = (self.levels - self.middle) / self.scale
        self.points = direction_of(self.standardised).numpy()

    def second_opinion(self, guesses: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """For each window, the guesses of those with like levels, as positive weights for the classes."""
        return self._regression(guesses, chances, _BLUNT).predict(self.points).clip(0.005)

    def vote(self, guesses: np.ndarray, chances: np.ndarray, say: float) -> ChannelClassifier:
        regression = self._regression(guesses, chances, _KEEN)
        return ChannelClassifier(
            floor=self.floor,
            middle=self.middle,
            scale=self.scale,
            weight=torch.tensor(regression.coef_.T, dtype=torch.float32),
            bias=torch.tensor(regression.intercept_, dtype=torch.float32),
            whitening=torch.from_numpy(_whitening(self.standardised[:, 0].double().numpy(), chances)).float(),
            ensemble_weight=torch.tensor(say),
            logit_scale=torch.tensor(6.0),
            faded=torch.tensor(1.3),
        )

    def _regression(self, guesses: np.ndarray, chances: np.ndarray, ridge: float) -> Ridge:
        return Ridge(ridge).fit(self.points.astype(float), guesses, chances)


def _whitening(means: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """For Mahalanobis's distance, in units of that within which most windows lie that had no part in the estimate.

    Windows count by their chances, since hours of rest would otherwise make every other activity seem far.
    """

    def estimate(weights: np.ndarray) -> np.ndarray:
        variances, directions = np.linalg.eigh((means.T * weights) @ means / weights.sum())
        return directions / np.sqrt(variances.clip(0) + _SHRINKAGE * variances.mean() + 1e-12)

    folds, unseen = np.arange(len(means)) * _BLOCKS // len(means) % _FOLDS, np.empty(len(means))
    for held in (folds == fold for fold in range(_FOLDS)):
        unseen[held] = np.linalg.norm(means[held] @ estimate(chances * ~held), axis=1)
    return estimate(chances) / (np.quantile(unseen, _MOST, weights=chances, method="inverted_cdf") + 1e-6)
