"""Gathers the windows that many wearers' messages complete, for one batch."""

import asyncio
from collections import deque

import numpy as np

from harda.inference.live_batches import Encoded, encoded
from harda.model.ensemble import Model

_MOST_WINDOWS = 256  # so that no batch keeps the server from its other work for long
_PAUSE_FOR_EACH, _LONGEST_PAUSE = 0.0005, 0.1  # in seconds


class Batches:
    """Each wearer asks for one cut at a time, so one with a long backlog takes turns with the others."""

    def __init__(self) -> None:
        self._queue: deque[tuple[Model, np.ndarray, asyncio.Future[Encoded]]] = deque()

    async def encode(self, model: Model, windows: np.ndarray, wearers: int) -> Encoded:
        """The more `wearers` there are, the longer it pays to wait for their windows."""
        loop = asyncio.get_running_loop()
        if not self._queue:
            loop.call_later(min(_PAUSE_FOR_EACH * wearers, _LONGEST_PAUSE), self._run)
        self._queue.append((model, windows, future := loop.create_future()))
        return await future

    def _run(self) -> None:
        taken, count = [], 0
        while self._queue and count < _MOST_WINDOWS:
            taken.append(self._queue.popleft())
            count += len(taken[-1][1])
        if self._queue:
            asyncio.get_running_loop().call_soon(self._run)
        try:
            answers = encoded([(model, windows) for model, windows, _ in taken])
            for (_, _, future), answer in zip(taken, answers, strict=True):
                if not future.done():
                    future.set_result(answer)
        except Exception as error:  # or they would wait for ever
            for future in (future for _, _, future in taken if not future.done()):
                future.set_exception(error)
