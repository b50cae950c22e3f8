"""All the wearers of a server, and the way of a message from any transport to its answer."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Hashable, Iterable
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import PositiveInt

from harda.adapter import Adapter
from harda.configs import check
from harda.configs.schema import Pairs, Strict
from harda.data.reading.options import Rate
from harda.errors import HardaError
from harda.inference.folder import locked
from harda.inference.live_windows import Cut, Cutter
from harda.inference.stream import Prediction, Stream
from harda.serve.batches import Batches
from harda.serve.learning import Learning
from harda.serve.limits import MOST_WAITING, MOST_WEARERS, Refusal, checked_name, file_name
from harda.serve.ordering import Samples
from harda.serve.plain import Plain, Source
from harda.serve.recorder import Recorder
from harda.serve.sensor_logger import SHOWN_IN_THE_APP, SIGNS, Phone, is_test
from harda.serve.state import State, unusable
from harda.serve.wearer import Wearer

_TICK_SECONDS = 0.5
_SLOW_SECONDS = 1.0  # for an answer, beyond which the server does not keep up
_log = logging.getLogger("harda.serve")


class Choices(Strict):
    """The options of `harda serve` that say what is done with samples."""

    adapt: bool = True
    state: Path | None = None
    smooth: bool = False
    unknown: bool = False
    input_rate: Rate | None = None  # of plain messages with no times
    units: Pairs = {}  # noqa: RUF012 (of plain messages whose names state none)
    record: Path | None = None
    max_wearers: PositiveInt = MOST_WEARERS


class _Label(Strict):
    start: float
    end: float
    label: bool | int | float | str


class Hub:
    """It lives on one event loop. `listeners` get each new prediction, alarm or event: its wearer, kind and row."""

    def __init__(self, model: Adapter, choices: Choices) -> None:
        if not model.spec_.rate_hz:
            raise HardaError("This model does not know its rate, so it cannot be served. Train it with rate_hz.")
        self.model, self.choices = model, choices
        self.wearers: dict[str, Wearer] = {}
        self.listeners: list[Callable[[str, str, dict[str, Any]], None]] = []
        self._batches = Batches()
        self._delays: deque[tuple[float, float]] = deque(maxlen=4096)  # when each answer was given, and how late
        self._new_stream()  # so that a wrong option is named before the server starts
        self._plain()
        self._state = State(choices.state) if choices.state else None
        self._learning, self._held = Learning(self._state), ExitStack()
        if self._state:
            with ExitStack() as held:
                held.enter_context(locked(self._state.folder))
                self._restore(self._state)
                self._held = held.pop_all()

    def _restore(self, state: State) -> None:
        if not self.choices.adapt:
            raise HardaError("--state keeps what is learned, and with --no-adapt nothing is. Pass one of them.")
        for path, name, content in state.stored():
            self.wearers[name] = Wearer(name, stream := self._new_stream(), self._recorder(name))
            try:
                stream.restore(content)
            except HardaError as error:
                raise unusable(path, error) from error

    async def close(self) -> None:
        with self._held:
            await self._learning.close(list(self.wearers.values()))

    async def take_samples(self, name: str, message: dict[str, Any]) -> dict[str, Any]:
        """A plain message. With `"last": true`, it ends its recording."""
        return await self._take(name, message, Plain.recording, self._plain, message.get("last") is True)

    async def take_phone(self, message: dict[str, Any], signs: str | None = None) -> dict[str, Any]:
        """One of Sensor Logger's messages."""
        if signs not in (None, *SIGNS):
            raise HardaError(f"signs must be {' or '.join(SIGNS)}.")
        if is_test(message):
            return {"predictions": []}
        if "deviceId" not in message:
            raise HardaError("This is no message of Sensor Logger's, since it has no deviceId.")
        recording = (hash(str(message.get("sessionId"))), signs)
        return await self._take(
            message["deviceId"], message, recording, lambda: Phone(self.model.info_, recording, signs)
        )

    async def take_label(self, name: str, message: dict[str, Any]) -> dict[str, Any]:
        """It is answered once the wearer's model has learned from it, and that has been saved."""
        given, wearer = check(_Label, message, "The label"), self.find(name)
        async with self._turn(wearer):
            count = await self._learning.label(wearer, given.start, given.end, given.label)
            self._record(wearer, lambda recorder: recorder.label(given.start, given.end, str(given.label)))
        return {"windows": count}

    async def forget(self, name: str) -> None:
        """Drop the wearer, and erase all that was stored of them, by this server or an earlier one."""
        recorder = self._recorder(name)
        if name in self.wearers or not (recorder and recorder.folder.exists()):
            wearer = self.find(name)
            async with wearer.lock, wearer.learning:
                if self._state:
                    self._state.erase(name)
                self._drop(wearer)
        if recorder:
            recorder.erase()

    def _drop(self, wearer: Wearer) -> None:
        if not wearer.is_forgotten:
            wearer.is_forgotten = True
            del self.wearers[wearer.name]

    def find(self, name: str) -> Wearer:
        if name not in self.wearers:
            raise Refusal(404, "The server has no wearer of that name.")
        return self.wearers[name]

    def health(self) -> dict[str, Any]:
        """By the answers of the last ten seconds, and how late the server's own timer was."""
        delays = [delay for when, delay in self._delays if when > time.monotonic() - 10]
        slow = float(np.percentile(delays or [0], 99))
        waiting = sum(wearer.waiting for wearer in self.wearers.values())
        facts = {
            "wearers": len(self.wearers),
            "waiting": waiting,
            "updates_due": self._learning.waiting,
            "p99_seconds": round(slow, 3),
        }
        return {"keeps_up": slow < _SLOW_SECONDS, **facts}

    async def keep_time(self) -> None:
        """For as long as the server runs: begin the learning that is due, and stop waiting for lost messages."""
        async with asyncio.TaskGroup() as tasks:
            while True:
                due = time.monotonic() + _TICK_SECONDS
                await asyncio.sleep(_TICK_SECONDS)
                self._delays.append((now := time.monotonic(), now - due))
                self._learning.tick(list(self.wearers.values()))
                for wearer in self.wearers.values():
                    if wearer.source and wearer.source.due < now and not wearer.waiting:
                        tasks.create_task(self._release(wearer))

    async def _release(self, wearer: Wearer) -> None:
        try:
            async with self._turn(wearer):
                await self._push(wearer, wearer.source.release() if wearer.source else [])
        except HardaError as error:
            wearer.problem = str(error)
        except Exception:  # which must not end the others' timer
            _log.exception("A wearer's messages could not be taken.")

    async def _take(
        self,
        name: str,
        message: dict[str, Any],
        recording: Hashable,
        new_source: Callable[[], Source],
        is_last: bool = False,
    ) -> dict[str, Any]:
        began, is_new = time.monotonic(), checked_name(name) not in self.wearers
        wearer = self._admit(name) if is_new else self.wearers[name]
        async with self._turn(wearer):
            wearer.heard, wearer.problem = began, None
            try:
                source = wearer.source if wearer.source and wearer.source.recording == recording else new_source()
                await self._read(wearer, source, message)
            except HardaError as error:
                wearer.problem = str(error)
                is_phone = isinstance(error, Refusal) and error.status == SHOWN_IN_THE_APP
                if is_new and not (wearer.source or is_phone) and wearer.waiting == 1:  # nonsense takes no place
                    self._drop(wearer)
                raise
            if is_last:
                await self._end_recording(wearer)
            self._delays.append((now := time.monotonic(), now - began))
            answer = wearer.deliver()
            if source.notice:
                wearer.problem = source.notice
                raise Refusal(SHOWN_IN_THE_APP, source.notice)
            return answer

    async def _read(self, wearer: Wearer, source: Source, message: dict[str, Any]) -> None:
        ready = source.take(message)
        if source is not wearer.source:
            await self._end_recording(wearer)
            wearer.stream.cutter = Cutter(self.model.info_, input_rate=source.input_rate)
            wearer.stream.reset()
            wearer.source = source
        await self._push(wearer, ready)

    def _admit(self, name: str) -> Wearer:
        if len(self.wearers) >= self.choices.max_wearers:
            raise Refusal(429, f"The server has its limit of {self.choices.max_wearers:,} wearers. See --max-wearers.")
        self.wearers[name] = Wearer(name, self._new_stream(), self._recorder(name))
        return self.wearers[name]

    @asynccontextmanager
    async def _turn(self, wearer: Wearer) -> AsyncIterator[None]:
        """Wait until the wearer's earlier messages are done."""
        if wearer.waiting >= MOST_WAITING:
            raise Refusal(429, f"This wearer has {MOST_WAITING} messages waiting. Send the next when one is answered.")
        wearer.waiting += 1
        try:
            async with wearer.lock:
                if wearer.is_forgotten:
                    raise Refusal(409, "This wearer was deleted while the message waited.")
                yield
        finally:
            wearer.waiting -= 1

    async def _push(self, wearer: Wearer, ready: list[Samples]) -> None:
        for samples in ready:
            assert wearer.source
            try:
                await self._answer(wearer, wearer.stream.cutter.cut(samples.values, samples.times))
            except HardaError:  # its times are refused, so it is no start for the messages that follow
                wearer.source = None
                raise
            self._record(wearer, partial(Recorder.add, samples=samples, headings=wearer.source.columns.headings))

    def _record(self, wearer: Wearer, write: Callable[[Recorder], None]) -> None:
        try:
            if wearer.recorder:
                write(wearer.recorder)
        except (OSError, HardaError) as error:  # a full disk stops the recording, but not the answers
            wearer.problem = "The recording could not be written. The server's log has the reason."
            _log.warning("A recording could not be written: %s", error)

    async def _end_recording(self, wearer: Wearer) -> None:
        if wearer.source:
            await self._push(wearer, wearer.source.release())
        await self._answer(wearer, wearer.stream.cutter.flush())
        wearer.stream.end_events()
        self._announce(wearer, [])
        wearer.source = None
        if wearer.recorder:
            wearer.recorder.end()

    async def _answer(self, wearer: Wearer, cuts: Iterable[Cut]) -> None:
        for cut in cuts:
            encoded = await self._batches.encode(wearer.stream.current, cut.windows, len(self.wearers))
            self._announce(wearer, wearer.stream.answer(cut, encoded))
            self._learning.consider(wearer)

    def _announce(self, wearer: Wearer, predictions: list[Prediction]) -> None:
        for kind, row in wearer.note(predictions):
            for listener in self.listeners:
                listener(wearer.name, kind, row)

    def _new_stream(self) -> Stream:
        return self.model.stream(self.choices.smooth, unknown=self.choices.unknown, adapt=self.choices.adapt)

    def _plain(self) -> Plain:
        return Plain(self.model.info_, self.choices.units, self.choices.input_rate)

    def _recorder(self, name: str) -> Recorder | None:
        return Recorder(self.choices.record / file_name(name)) if self.choices.record else None
