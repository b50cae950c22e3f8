"""`harda demo --live`: the embedded recordings of three people, played to the server as if they were being worn."""

import asyncio
import itertools
import time
from contextlib import suppress

import numpy as np

from harda.data_prep import watch
from harda.errors import HardaError
from harda.serve.hub import Hub

_SECONDS_EACH = 20  # of an exercise, before the next


def _signals() -> dict[str, np.ndarray]:
    """For each person whom the demo's model has not seen: their right arm's exercises, one after another."""
    parts: dict[str, list[np.ndarray]] = {}
    for part in watch.read(None, by="arm").parts:
        if (part.domain, part.split) == ("right", "test"):
            recording = part.recording
            assert recording.rate_hz
            length = round(_SECONDS_EACH * recording.rate_hz)
            parts.setdefault(recording.name.partition("-")[0], []).append(recording.signal[:length])
    return {name: np.concatenate(own) for name, own in parts.items()}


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
