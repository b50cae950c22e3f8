"""Each channel's mean and standard deviation as a view of one target, which the source has had no part in shaping."""

from functools import partial

import numpy as np
import torch

from harda.adaptation.arithmetic import clusters, scale_of, squared_distances
from harda.data.windows import Windows, spread_sample
from harda.model.channel_classifier import channel_statistics
from harda.model.prototypes import ChannelSpace
from harda.networks.batches import over_batches
from harda.training.statistics import drawn_by


def statistics_of(windows: Windows) -> tuple[np.ndarray, torch.Tensor]:
    """(windows, 2, channels), and the floor under their standard deviations: a twentieth of the usual one."""
    floor = torch.from_numpy(spread_sample(windows, 256)).flatten(2).std(2, correction=0).mean(0) / 20 + 1e-12
    return over_batches(partial(channel_statistics, floor=floor), windows).numpy(), floor


def channel_space(
    windows: Windows, weights: np.ndarray, variance: float, inside: float, faded: float
) -> ChannelSpace | None:
    """One in which the windows have this `variance` in all, and the share `inside` of them lie within the radii."""
    statistics, floor = statistics_of(windows)
    statistics = statistics[np.unique(drawn_by(weights, len(weights)))]
    middle, scale = statistics.mean(axis=0), scale_of(statistics)
    scale *= np.sqrt((statistics / scale).var(axis=0).sum() / variance + 1e-12)
    means = ((statistics - middle) / scale)[:, 0]
    if not (groups := clusters(means, most=64)):
        return None
    centres = np.array([means[rows].mean(axis=0) for rows in groups])
    # Each cluster has its own scale, since a later day can lie closer to a still body's than two moving windows do.
    distances = squared_distances(means, centres)
    scatters = np.array([distances[rows, cluster].mean() for cluster, rows in enumerate(groups)]) + 1e-6
    radii = scatters * np.quantile((distances / scatters).min(axis=1), inside) + 1e-6
    return ChannelSpace(floor=floor, middle=middle, scale=scale, clusters=centres, radii=radii, faded=faded)
