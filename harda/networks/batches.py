"""Sending many windows through a network in batches that keep memory small."""

import math
from collections.abc import Callable, Iterator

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


def batches(windows: WindowArray, rows: np.ndarray | None = None, most: int = 256) -> Iterator[Tensor]:
    """All the windows or these rows, in order, in batches of even size that keep memory small."""
    rows = np.arange(len(windows)) if rows is None else rows
    size = min(max(_VALUES_A_BATCH // math.prod(windows.shape[1:]), 32), most)
    for part in np.array_split(rows, math.ceil(len(rows) / size)):
        yield torch.from_numpy(windows[part]).contiguous()


def over_batches(function: Callable[[Tensor], Tensor], windows: WindowArray) -> Tensor:
    """Its rows for all the windows, in one block. Small results in a list would each pin a batch's freed memory."""
    results, done = torch.empty(0), 0
    for result in map(function, batches(windows)):
        results = results if done else result.new_empty(len(windows), *result.shape[1:])
        results[done : done + len(result)] = result
        done += len(result)
    return results


@torch.no_grad()
def embedded(network: Network, windows: WindowArray) -> tuple[np.ndarray, np.ndarray]:
    """The backbone's features, (windows, features), and the probabilities, (windows, classes)."""
    keep_freed_memory()
    features = over_batches(lambda x: network.encode(network.standardise(x.to(network.mean.device))), windows)
    return features.cpu().numpy(), network.classify(features).softmax(dim=-1).cpu().numpy()
