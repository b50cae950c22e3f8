"""A domain's own statistics: each channel's mean and spread, and batch norm's."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from harda.data.windows import WindowArray
from harda.inference.model import batches
from harda.models.network import Network

_MOST_WINDOWS = 8192  # more would not move the estimates


def _sample(rows: np.ndarray) -> np.ndarray:
    """Rows in a fixed random order, so that every batch is a fair sample of the domain."""
    return np.random.default_rng(0).permutation(rows)[:_MOST_WINDOWS]


@torch.no_grad()
def channel_statistics(network: Network, windows: WindowArray, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """The mean and the spread of each channel that the front end gives for these rows."""
    count, total, squares = 0, torch.zeros((), dtype=torch.float64), torch.zeros((), dtype=torch.float64)
    for batch in batches(windows, _sample(rows)):
        values = network.frontend(batch.to(network.mean.device)).cpu().double().transpose(0, 1).flatten(1)
        count, total, squares = count + values.shape[1], total + values.sum(1), squares + values.square().sum(1)
    mean = total / count
    spread = (squares / count - mean.square()).clamp_min(0).sqrt()
    # A constant channel is only centred: dividing by its rounding error would turn that into a signal.
    spread = torch.where(spread > 1e-6 * mean.abs(), spread, mean.abs().clamp_min(1.0))
    return mean.to(network.mean).view_as(network.mean), spread.to(network.mean).view_as(network.mean)


@torch.no_grad()
def adopt_statistics(network: Network, windows: WindowArray) -> None:
    """Give the network the normalisation and the batch-norm statistics of these windows."""
    rows = np.arange(len(windows))
    network.mean, network.spread = channel_statistics(network, windows, rows)
    estimate_batch_norm(network, windows, _sample(rows))


@torch.no_grad()
def estimate_batch_norm(network: Network, windows: WindowArray, rows: np.ndarray) -> None:
    norms = {layer: layer.momentum for layer in network.modules() if isinstance(layer, _BatchNorm)}
    network.eval()  # dropout and noise stay off, as they will be in use
    if not norms:
        return
    for layer in norms:
        layer.reset_running_stats()
        layer.momentum = None  # an even average over the batches
        nn.Module.train(layer)
    for batch in batches(windows, rows):
        network(batch.to(network.mean.device))
    for layer, momentum in norms.items():
        layer.momentum = momentum
    network.eval()
