"""A summary of the windows that a model was adapted to, for telling when new input is unlike them."""

import math
from typing import Self

import numpy as np

from harda.configs.schema import Strict
from harda.data.windows import WindowArray, spread_sample

_FAR = np.log(3)  # between two sizes
_LEAST_ROUGHNESS = 0.05  # that of a channel that never changes
_ABSURD = 1e5  # times the largest usual value: beyond any mix-up of units
SMALLEST_GROUP = 5  # windows, so that a model file holds no single window's values
_MOST_MEANS, _FEWEST_MEANS, _VALUES_IN_MEANS = 200, 50, 2000

Table = tuple[tuple[float, ...], ...]


def measures_of(windows: WindowArray) -> np.ndarray:
    """(windows, 4, channels): each channel's mean, and the logs of its spread, its roughness and the window's size."""
    sample = spread_sample(windows).astype(np.float64)
    sample = sample.reshape(*sample.shape[:2], -1)
    mean, size = sample.mean(axis=2), np.sqrt(np.square(sample).mean(axis=(1, 2)))[:, None] + 1e-30
    spread = sample.std(axis=2) + 1e-3 * size.mean()
    roughness = np.diff(sample, prepend=sample[..., :1]).std(axis=2) / spread + _LEAST_ROUGHNESS
    return np.stack([mean, np.log(spread), np.log(roughness), np.log(np.broadcast_to(size, mean.shape))], axis=1)


def never_change(log_roughness: np.ndarray) -> np.ndarray:
    return log_roughness < np.log(_LEAST_ROUGHNESS) + 1e-6


def _centres(points: np.ndarray, fewest: int) -> list[np.ndarray]:
    """The means of groups of like points, found by halving along the widest axis. No group is smaller than `fewest`."""
    if len(points) < 2 * fewest:
        return [points.mean(axis=0)] if len(points) >= fewest else []
    ordered = points[np.argsort(points[:, points.std(axis=0).argmax()], kind="stable")]
    half = len(points) // fewest // 2 * fewest
    return _centres(ordered[:half], fewest) + _centres(ordered[half:], fewest)


class Profile(Strict):
    """For each measure of a window, (4, channels): its 1st and 99th percentile, and its standard deviation."""

    low: Table
    high: Table
    deviation: Table
    # Of groups of like windows, (groups, channels), which show how a device is worn. Files of 0.1.0 have none.
    means: Table | None = None

    @classmethod
    def of(cls, windows: WindowArray) -> Self:
        measures = measures_of(windows)
        low, high = np.percentile(measures, [1, 99], axis=0).tolist()
        count = np.clip(_VALUES_IN_MEANS // measures.shape[2], _FEWEST_MEANS, _MOST_MEANS)
        centres = _centres(measures[:, 0], max(SMALLEST_GROUP, math.ceil(len(measures) / count)))
        means = np.strings.mod("%.3g", centres).astype(float).tolist() if centres else None
        return cls(low=low, high=high, deviation=measures.std(axis=0).tolist(), means=means)

    @property
    def reach(self) -> np.ndarray:
        """For each channel, the size of its larger values."""
        return np.max([np.abs(self.low[0]), np.abs(self.high[0]), np.exp(self.high[1])], axis=0)

    @property
    def ceiling(self) -> float:
        """A larger value is no reading, but damage or a code for an error."""
        return _ABSURD * max(float(self.reach.max()), 1.0)

    def share_outside(self, windows: WindowArray) -> float:
        return float(self.outside(measures_of(windows)).mean())

    def outside(self, measures: np.ndarray) -> np.ndarray:
        """For each window, whether these first channels lie well outside the profile. Stillness is never strange."""
        low, high = (np.array(each)[:, : measures.shape[2]] for each in (self.low, self.high))
        excess, shortfall = measures - high, low - measures
        moved = np.maximum(excess, shortfall)[:, 0] > np.maximum(high[0] - low[0], np.exp(high[1]))
        resized = (excess[:, 1] > _FAR) | (np.maximum(excess, shortfall)[:, 3] > _FAR)
        return (moved | resized).any(axis=1)

    def examples(self, count: int, shape: tuple[int, ...]) -> np.ndarray:
        """Noise at the profile's levels, (count, *shape): no activity, but input of the right size."""
        rng = np.random.default_rng(0)
        levels = rng.uniform(self.low, self.high, (count, *np.shape(self.low)))[..., None]
        noise = rng.normal(levels[:, 0], np.exp(levels[:, 1]), (count, shape[0], np.prod(shape[1:])))
        return noise.reshape(count, *shape).astype(np.float32)
