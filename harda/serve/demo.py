"""`harda demo --live`: the embedded recordings of three people, played to the server as if they were being worn."""

import asyncio
import itertools
import time
from contextlib import suppress

import numpy as np

from harda.errors import HardaError
from harda.serve.hub import Hub
from harda.workflows.demo import WEARERS, exercises

_SAMPLES_EACH = 1000  # of an exercise, before the next: 20 s


def _signals() -> dict[str, np.ndarray]:
    """For three of the demo's new wearers: their exercises, one after another."""
    return {name: np.concatenate([each.signal[:_SAMPLES_EACH] for each in exercises(name)]) for name in WEARERS[-3:]}


async def play(hub: Hub) -> None:
    """A message a second from each of them, round and round. The first has the minute before, to fill the page."""
    signals, spec, began = _signals(), hub.model.spec_, time.time()
    assert spec.rate_hz and spec.channels
    rate, past = round(spec.rate_hz), 60
    for first, stop in itertools.pairwise(itertools.chain([0], itertools.count(past))):
        await asyncio.sleep(began + stop - past - time.time())
        rows = np.arange(first * rate, stop * rate)
        for name, signal in signals.items():
            message = dict(zip(spec.channels, signal[rows % len(signal)].T, strict=True))
            with suppress(HardaError):  # as where the wearer is being deleted
                await hub.take_samples(name, message | {"time": began - past + rows / rate})
