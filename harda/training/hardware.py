"""Choosing the device and the precision, and keeping torch's global random state the host's own."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch

from harda.errors import HardaError

_MOST_SIDE_BY_SIDE = 3  # more threads would only wait for Python's lock
_ONE_AT_A_TIME = threading.RLock()  # threads share that state, so two fits at once would not repeat
SEEDING = threading.RLock()  # held from a seed to the draws that need it, where members train side by side


def find_device(name: str) -> torch.device:
    """`auto` is CUDA, else the CPU. MPS must be asked for, since harda has never been run on it."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    present = [kind for kind, count in counts.items() if count]
    usual = "cuda" if counts["cuda"] else "cpu"
    kind, _, index = (usual if name == "auto" else name.lower()).partition(":")
    if kind not in present or (index and not (index.isdecimal() and int(index) < counts[kind])):
        raise HardaError(f"There is no device {name!r} here. Choose from auto, {', '.join(present)}.")
    return torch.device(kind, int(index)) if index else torch.device(kind)


def native_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def native_precision(device: torch.device) -> str:
    return "bfloat16" if native_bfloat16(device) else "float32"


def seed_torch(device: torch.device, rng: np.random.Generator) -> None:
    """Seed what modules draw from: initial weights, dropout and noise. Call it inside `own_torch_state`."""
    seed = int(rng.integers(2**63))
    with SEEDING:
        torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    elif device.type == "mps":
        torch.mps.manual_seed(seed)


@contextmanager
def own_torch_state(device: torch.device) -> Iterator[None]:
    """Turn gradients on, and afterwards put the host's random state back."""
    on_cpu = device.type == "cpu"
    forked = torch.random.fork_rng([] if on_cpu else [device], device_type="cuda" if on_cpu else device.type)
    with _ONE_AT_A_TIME, forked, torch.enable_grad():
        yield


def side_by_side(
    work: Callable[[int, Callable[[int], None]], None],
    items: Sequence[int],
    together: bool,
    report: Callable[[int, int], None],
) -> int:
    """Do each item's work, several at once with a core each if `together`, and return how many ran at once.

    `work` also gets a function to call with each step's number. It raises once another has failed, or after Ctrl-C.
    """
    threads, stop = torch.get_num_threads(), threading.Event()
    workers = min(threads, len(items), _MOST_SIDE_BY_SIDE) if together else 1

    def step_done(item: int, count: int) -> None:
        if stop.is_set():
            raise CancelledError
        report(item, count)

    if workers == 1:
        for item in items:
            work(item, partial(step_done, item))
        return 1
    try:
        with ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            try:
                for future in as_completed([pool.submit(work, item, partial(step_done, item)) for item in items]):
                    future.result()
            finally:
                stop.set()
                pool.shutdown(cancel_futures=True)
    finally:
        torch.set_num_threads(threads)
    return workers
