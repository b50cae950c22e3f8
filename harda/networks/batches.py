"""Sending many windows through a network in batches that keep memory small."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from harda.data.windows import WindowArray
from harda.networks.network import Network

_VALUES_A_BATCH = 2**19


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses smaller ones instead of handing them back to the system.

    That saves page faults at every batch. The block is never touched, so elsewhere this is harmless.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


def batch_count(windows: int, shape: tuple[int, ...], most: int = 256) -> int:
    return math.ceil(windows / min(max(_VALUES_A_BATCH // math.prod(shape), 32), most))


def batches(windows: WindowArray, rows: np.ndarray | None = None, most: int = 256) -> Iterator[Tensor]:
    """All the windows or these rows, in order, in batches of even size that keep memory small."""
    rows = np.arange(len(windows)) if rows is None else rows
    for part in np.array_split(rows, batch_count(len(rows), windows.shape[1:], most)):
        yield torch.from_numpy(windows[part]).contiguous()


def each_over_batches(
    function: Callable[[Tensor], Sequence[Tensor]], windows: WindowArray, device: torch.device | None = None
) -> list[Tensor]:
    """Each of its results for all the windows, in one block. Small ones in a list would pin a batch's freed memory."""
    blocks, done = list[Tensor](), 0
    for batch in batches(windows):
        results = function(batch.to(device))
        blocks = blocks or [result.new_empty(len(windows), *result.shape[1:]) for result in results]
        for block, result in zip(blocks, results, strict=True):
            block[done : done + len(batch)] = result
        done += len(batch)
    return blocks


def over_batches(
    function: Callable[[Tensor], Tensor], windows: WindowArray, device: torch.device | None = None
) -> Tensor:
    """The same for a function with one result."""
    return each_over_batches(lambda batch: [function(batch)], windows, device)[0]


def features_of(network: Network, inputs: np.ndarray) -> Tensor:
    """(windows, features), from what the network's front end gave."""
    return over_batches(lambda batch: network.encode(network.scaled(batch)), inputs, network.mean.device)


@torch.inference_mode()
def embedded(network: Network, windows: WindowArray) -> np.ndarray:
    """The backbone's features, (windows, features)."""
    features = over_batches(lambda batch: network.encode(network.standardise(batch)), windows, network.mean.device)
    return features.cpu().numpy()
