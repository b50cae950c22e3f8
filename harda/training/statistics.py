"""A domain's own statistics: each channel's mean and spread, and batch norm's."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor
from torch.nn.modules.batchnorm import _BatchNorm

from harda.data.windows import WindowArray
from harda.models.ensemble import batches
from harda.models.network import Network

_MOST_WINDOWS, _MOST_VALUES = 8192, 2**27  # more would not move the estimates
_DRAWN = 1024


def _sample(windows: WindowArray, rows: np.ndarray) -> np.ndarray:
    """Rows in a fixed random order, so that every batch is a fair sample of the domain."""
    most = min(_MOST_WINDOWS, max(_MOST_VALUES // math.prod(windows.shape[1:]), 64))
    return np.random.default_rng(0).permutation(rows)[:most]


def moments(inputs: Iterable[Tensor]) -> tuple[Tensor, Tensor]:
    """Each channel's mean and spread over some batches, shaped to standardise one."""
    count, total, squares = 0, torch.zeros((), dtype=torch.float64), torch.zeros((), dtype=torch.float64)
    for batch in inputs:
        values = batch.cpu().double().transpose(0, 1).flatten(1)
        count, total, squares = count + values.shape[1], total + values.sum(1), squares + values.square().sum(1)
    mean = total / count
    spread = (squares / count - mean.square()).clamp_min(0).sqrt()
    # A constant channel is only centred: dividing by its rounding error would turn that into a signal.
    spread = torch.where(spread > 1e-6 * mean.abs(), spread, mean.abs().clamp_min(1.0))
    shape = (-1,) + (1,) * (batch.ndim - 2)
    return mean.to(batch).view(shape), spread.to(batch).view(shape)


@torch.no_grad()
def channel_statistics(network: Network, windows: WindowArray, rows: np.ndarray) -> tuple[Tensor, Tensor]:
    """The mean and the spread of each channel that the front end gives for these rows."""
    return moments(
        network.frontend(batch.to(network.mean.device)) for batch in batches(windows, _sample(windows, rows))
    )


@torch.no_grad()
def adopt_statistics(network: Network, windows: WindowArray, chances: np.ndarray | None = None) -> None:
    """Give the network the normalisation and the batch-norm statistics of these windows, drawn by `chances`."""
    rows = np.arange(len(windows))
    if chances is not None and chances.max() > 1.2 * chances.min():
        count = max(len(rows), _DRAWN)
        rows = np.searchsorted(np.cumsum(chances)[:-1], (np.arange(count) + 0.5) / count * chances.sum())
    network.mean, network.spread = channel_statistics(network, windows, rows)
    norms = {layer: layer.momentum for layer in network.modules() if isinstance(layer, _BatchNorm)}
    network.eval()  # dropout and noise stay off, as they will be in use
    if not norms:
        return
    for layer in norms:
        layer.reset_running_stats()
        layer.momentum = None  # an even average over the batches
        layer.train()
    for batch in batches(windows, _sample(windows, rows)):
        network(batch.to(network.mean.device))
    for layer, momentum in norms.items():
        layer.momentum = momentum
    network.eval()
