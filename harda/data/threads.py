"""Work on a few items ahead of the one in use, for code whose libraries release Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import pyarrow

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_THREADS = 4  # each holds an item and its result in memory


def in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`, with a thread for each core that the process may use. `items` is read by the caller's thread alone."""
    threads = min(pyarrow.cpu_count(), _MOST_THREADS)
    if threads == 1:
        yield from map(work, items)
        return
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
