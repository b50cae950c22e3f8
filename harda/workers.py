"""Doing work here, in local processes, or on a Dask cluster. Each yields an item with its result or its error."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

import torch

from harda.errors import HardaError

Item = TypeVar("Item")
Result = TypeVar("Result")
Outcomes = Iterator[tuple[Item, Result | BaseException]]


def run_locally(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> Outcomes[Item, Result]:
    """Share torch's threads among at most `jobs` processes, so that together they use no more cores than one would."""
    threads = torch.get_num_threads()
    jobs = min(jobs, threads)
    return _in_processes(work, items, jobs, threads // jobs) if jobs > 1 else _here(work, items)


def _here(work: Callable[[Item], Result], items: Sequence[Item]) -> Outcomes[Item, Result]:
    for item in items:
        try:
            yield item, work(item)
        except Exception as error:
            yield item, error


def _in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, threads: int
) -> Outcomes[Item, Result]:
    # A pool for each worker, since a shared pool loses every item when one process dies, as for lack of memory.
    def worker() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), torch.set_num_threads, (threads,))

    waiting, idle = list(reversed(items)), [worker() for _ in range(jobs)]
    running: dict[Future[Result], tuple[Item, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                item, pool = waiting.pop(), idle.pop()
                running[pool.submit(work, item)] = item, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                item, pool = running.pop(future)
                idle.append(worker() if isinstance(future.exception(), BrokenProcessPool) else pool)
                yield item, future.exception() or future.result()
    finally:
        for pool in idle + [pool for _, pool in running.values()]:
            pool.shutdown()


def run_on_cluster(work: Callable[[Item], Result], items: Sequence[Item], address: str) -> Outcomes[Item, Result]:
    """The workers need harda, and the files that the work reads and writes at the same paths as here."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise HardaError("A cluster needs Dask. Install it in harda's folder: pip install '.[cluster]'") from error
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HardaError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    with client:
        futures = {client.submit(work, item, pure=False): item for item in items}
        for future in as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except Exception as error:
                yield futures[future], error
