"""Running cells here, in local processes, or on a Dask cluster. Each yields a cell and its outcome or its error."""

import multiprocessing
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

import torch

from harda.errors import HardaError
from harda.evaluation.cells import Cell, Outcome, run_cell

Outcomes = Iterator[tuple[Cell, Outcome | BaseException]]


def run_locally(cells: Sequence[Cell], jobs: int) -> Outcomes:
    """Share torch's threads among at most `jobs` processes, so that together they use no more cores than one would."""
    threads = torch.get_num_threads()
    jobs = min(jobs, threads)
    return _in_processes(cells, jobs, threads // jobs) if jobs > 1 else _here(cells)


def _here(cells: Sequence[Cell]) -> Outcomes:
    for cell in cells:
        try:
            yield cell, run_cell(cell)
        except Exception as error:
            yield cell, error


def _in_processes(cells: Sequence[Cell], jobs: int, threads: int) -> Outcomes:
    # A pool for each worker, since a shared pool loses every cell when one process dies, as for lack of memory.
    def worker() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), torch.set_num_threads, (threads,))

    waiting, idle = list(reversed(cells)), [worker() for _ in range(jobs)]
    running: dict[Future[Outcome], tuple[Cell, ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                cell, pool = waiting.pop(), idle.pop()
                running[pool.submit(run_cell, cell)] = cell, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                cell, pool = running.pop(future)
                idle.append(worker() if isinstance(future.exception(), BrokenProcessPool) else pool)
                yield cell, future.exception() or future.result()
    finally:
        for pool in idle + [pool for _, pool in running.values()]:
            pool.shutdown()


def run_on_cluster(cells: Sequence[Cell], address: str) -> Outcomes:
    """The workers need harda, and the data set and the output folder at the same paths as here."""
    try:
        from distributed import Client, as_completed
    except ImportError as error:
        raise HardaError("--cluster needs Dask. Install it in harda's folder: pip install '.[cluster]'") from error
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HardaError(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from error
    with client:
        futures = {client.submit(run_cell, cell, pure=False): cell for cell in cells}
        for future in as_completed(futures, loop=client.loop):
            try:
                yield futures[future], future.result()
            except Exception as error:
                yield futures[future], error
