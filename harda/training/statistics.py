"""A domain's own statistics: each channel's mean and spread, and batch norm's."""

import math
from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from harda.data.windows import WindowArray, Windows
from harda.networks.batches import batch_count, batches, over_batches
from harda.networks.network import Network

_MOST_WINDOWS, _MOST_VALUES = 2048, 2**25  # of the front end's. More would not move the estimates
MOST_DRAWN, _MOST_VALUES_DRAWN = 512, 2**21  # for statistics that are taken in one batch
_STEADYING = 0.1  # of the old variance, added to both, so that a channel that is quiet in the target is not blown up


def drawn_by(weights: np.ndarray, count: int) -> np.ndarray:
    """Rows in proportion to their weights, evenly spread and with no randomness."""
    return np.searchsorted(np.cumsum(weights)[:-1], (np.arange(count) + 0.5) / count * weights.sum())


def _sample(network: Network, windows: WindowArray, rows: np.ndarray) -> tuple[Windows, np.ndarray]:
    """A fixed random choice of the rows' windows, in the order in which they are fastest read; and a shuffled order."""
    most = min(_MOST_WINDOWS, max(_MOST_VALUES // math.prod(network.input_shape), 64))
    rows, places = np.unique(np.random.default_rng(0).permutation(rows)[:most], return_inverse=True)
    return Windows.of(windows).select(rows), places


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
    sample, _ = _sample(network, windows, rows)
    return moments(network.frontend(batch.to(network.mean.device)) for batch in batches(sample))


@torch.no_grad()
def adopt_statistics(network: Network, windows: WindowArray) -> None:
    """Give the network the normalisation and the batch-norm statistics of these windows."""
    sample, shuffled = _sample(network, windows, np.arange(len(windows)))
    inputs = over_batches(network.frontend, sample, network.mean.device)
    count = batch_count(len(sample), sample.shape[1:])
    network.mean, network.std = moments(inputs.tensor_split(count))
    norms = {layer: layer.momentum for layer in network.modules() if isinstance(layer, _BatchNorm)}
    network.eval()  # dropout and noise stay off, as they will be in use
    if not norms:
        return
    for layer in norms:
        layer.reset_running_stats()
        layer.momentum = None  # an even average over the batches
        layer.train()
    for rows in np.array_split(shuffled, count):  # each batch is a fair sample
        network.encode(network.scaled(inputs[rows]))
    for layer, momentum in norms.items():
        layer.momentum = momentum
    network.eval()


@torch.no_grad()
def shift_statistics(
    network: Network,
    windows: WindowArray,
    sample_weights: np.ndarray,
    share: float,
    offsets: tuple[float, float],
    known_inputs: np.ndarray | None = None,
) -> None:
    """Move the network's statistics by `share` of the way to those of these weighted windows.

    An input whose mean is off by the first of the `offsets`, in standard deviations, begins to move further, and at
    the second it moves all the way. `known_inputs` are what the front end gives for the windows.
    """
    count = int(np.clip(_MOST_VALUES_DRAWN // math.prod(network.input_shape), 64, MOST_DRAWN))
    rows, repeats = np.unique(drawn_by(sample_weights, count), return_counts=True)
    weights = network.mean.new_tensor(repeats / count)

    def moved(values: Tensor, mean: Tensor, variance: Tensor, part: float | Tensor) -> tuple[Tensor, Tensor]:
        values = values.reshape(*values.shape[:2], -1)
        own_mean = weights @ values.mean(dim=2)
        own_variance = weights @ (values - own_mean[:, None]).square_().mean(dim=2)
        ratio = (own_variance / (variance + 1e-12) + _STEADYING) / (1 + _STEADYING)
        return mean.lerp(own_mean, part), variance * ratio**part

    def move_norm(layer: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        mean, variance = layer.get_buffer("running_mean"), layer.get_buffer("running_var")
        for old, new in zip((mean, variance), moved(inputs[0], mean, variance + 1e-5, share), strict=True):
            old.copy_(new)

    if known_inputs is None:
        inputs = torch.cat([network.frontend(batch.to(network.mean.device)) for batch in batches(windows, rows)])
    else:
        inputs = torch.from_numpy(known_inputs[rows]).to(network.mean.device)
    mean, std = network.mean.flatten(), network.std.flatten()
    distance = (moved(inputs, mean, std.square(), 1.0)[0] - mean).abs() / std
    parts = ((distance - offsets[0]) / (offsets[1] - offsets[0])).clamp(share, 1)
    mean, variance = moved(inputs, mean, std.square(), parts)
    network.mean, network.std = mean.view_as(network.mean), variance.sqrt().view_as(network.std)
    # Each layer moves before it is used, so that the next one sees what it will see in use.
    norms = (layer for layer in network.modules() if isinstance(layer, _BatchNorm) and layer.track_running_stats)
    hooks = [layer.register_forward_pre_hook(move_norm) for layer in norms]
    if hooks:
        network.eval().encode((inputs - network.mean) / network.std)
    for hook in hooks:
        hook.remove()
