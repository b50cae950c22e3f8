"""What an engineer would try first: scikit-learn's extra trees on ordinary features, with no adaptation."""

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier

from harda.data.windows import WindowArray
from harda.networks.batches import batches

_TREES, _BANDS, _MOST_PAIRED = 300, 6, 24


def forest_predictions(source: WindowArray, labels: np.ndarray, test: WindowArray, seed: int) -> np.ndarray:
    train, scored = (np.vstack([features(batch.numpy()) for batch in batches(each)]) for each in (source, test))
    return ExtraTreesClassifier(_TREES, random_state=seed).fit(train, labels).predict(scored)


def features(windows: np.ndarray) -> np.ndarray:
    """Each channel's mean, deviation, quantiles, mean step and power by band; and few channels' correlations."""
    signals = windows.reshape(*windows.shape[:2], -1)
    mean, deviation = signals.mean(axis=2), signals.std(axis=2)
    unit = (signals - mean[..., None]) / (deviation[..., None] + 1e-9)
    power = np.square(np.abs(np.fft.rfft(unit)))
    edges = np.unique(np.geomspace(1, power.shape[2], _BANDS, endpoint=False).astype(int) % power.shape[2])
    parts = [
        mean,
        deviation,
        *np.quantile(signals, [0, 0.25, 0.5, 0.75, 1], axis=2),
        np.abs(np.diff(signals, prepend=signals[..., :1])).mean(axis=2),
        np.add.reduceat(power, edges, axis=2),
    ]
    if (channels := signals.shape[1]) <= _MOST_PAIRED:
        parts.append((unit @ unit.mT)[:, *np.triu_indices(channels, 1)])
    return np.hstack([part.reshape(len(signals), -1) for part in parts])
