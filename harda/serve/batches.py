"""The windows of many wearers through the members at once, since a batch costs little more than one window."""

import asyncio
from collections import deque

import numpy as np
from torch import Tensor

from harda.inference.stream import encode
from harda.model.ensemble import Model

_MOST_WINDOWS = 256  # so that no batch keeps the server from its other work for long
_PAUSE_FOR_EACH, _LONGEST_PAUSE = 0.0005, 0.1  # in seconds


class Batches:
    """Each wearer asks for one cut at a time, so one with a long backlog takes turns with the others."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._queue: deque[tuple[np.ndarray, asyncio.Future[tuple[Tensor, Tensor]]]] = deque()

    async def encode(self, windows: np.ndarray, wearers: int) -> tuple[Tensor, Tensor]:
        """As `Model.encode`. The more `wearers` there are, the longer it pays to wait for their windows."""
        loop = asyncio.get_running_loop()
        if not self._queue:
            loop.call_later(min(_PAUSE_FOR_EACH * wearers, _LONGEST_PAUSE), self._run)
        self._queue.append((windows, future := loop.create_future()))
        return await future

    def _run(self) -> None:
        taken, count = [], 0
        while self._queue and count < _MOST_WINDOWS:
            taken.append(self._queue.popleft())
            count += len(taken[-1][0])
        if self._queue:
            asyncio.get_running_loop().call_soon(self._run)
        try:
            points, probabilities = encode(self._model, np.concatenate([windows for windows, _ in taken]))
            first = 0
            for windows, future in taken:
                rows, first = slice(first, first + len(windows)), first + len(windows)
                if not future.done():
                    future.set_result((points[rows], probabilities[rows]))
        except Exception as error:  # or they would wait for ever
            for future in (future for _, future in taken if not future.done()):
                future.set_exception(error)
