"""Each wearer's updates, run beside the event loop so that they hold up nobody's answers."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harda.adaptation.online import Learner
from harda.adaptation.schedule import Schedule
from harda.errors import HardaError
from harda.inference.live_state import dumped
from harda.serve.limits import Refusal
from harda.serve.state import State
from harda.serve.wearer import Wearer

UPDATE_SECONDS = Schedule().update_seconds
_MOST_BUSY = 0.5  # the share of a core that the server may be using for it to have time to spare
_log = logging.getLogger("harda.serve")


class Learning:
    """Updates take milliseconds, and run one at a time, with labels first. A search for the turn takes about a second,
    so it has a thread of its own. Searches, and updates beyond one a minute, wait until the server has time to spare.
    """

    def __init__(self, state: State | None) -> None:
        self._state = state
        self._updates, self._searches = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._in_line = asyncio.Lock()  # which all updates wait for but those of labels
        self._tasks: dict[Wearer, asyncio.Task[None]] = {}
        self._search: asyncio.Task[None] | None = None
        self._clocks = time.monotonic(), time.process_time()
        self._has_time = True

    @property
    def waiting(self) -> int:
        """Wearers whose update is due and not yet done."""
        return len(self._tasks)

    def consider(self, wearer: Wearer) -> None:
        """Begin an update if one is due, or if windows have waited a minute for one."""
        if not (learner := wearer.stream.learner) or wearer in self._tasks:
            return
        is_overdue = time.monotonic() - wearer.learned_at > UPDATE_SECONDS - 1
        is_idle = self._has_time and not self._tasks  # a long line of updates would use up the time to spare
        if (learner.is_update_due and (is_idle or is_overdue)) or (learner.has_unlearned and is_overdue):
            self._tasks[wearer] = asyncio.create_task(self._in_turn(wearer, learner))

    def tick(self, wearers: list[Wearer]) -> None:
        before, self._clocks = self._clocks, (time.monotonic(), time.process_time())
        self._has_time = self._clocks[1] - before[1] < _MOST_BUSY * (self._clocks[0] - before[0])
        for wearer in wearers:
            self.consider(wearer)
        if self._has_time and (not self._search or self._search.done()):
            due = [(each, own) for each in wearers if (own := each.stream.learner) and own.is_search_due]
            if wearer_and_learner := min(due, key=lambda pair: pair[0].searched_at, default=None):
                self._search = asyncio.create_task(self._searched(*wearer_and_learner))

    async def label(self, wearer: Wearer, start: float, end: float, label: Any) -> int:
        """When this returns, the model has learned from the label, and that has been saved."""
        if not (learner := wearer.stream.learner):
            raise Refusal(409, "This server does not learn, since it was started with --no-adapt.")
        async with wearer.learning:
            count = learner.label(start, end, label)
            await self._update(wearer, learner)
        return count

    async def close(self, wearers: list[Wearer]) -> None:
        """Learn and save what is left."""
        await asyncio.gather(*self._tasks.values())
        for wearer in wearers:
            if self._state and (learner := wearer.stream.learner):
                await self._in_turn(wearer, learner)
        self._updates.shutdown()
        self._searches.shutdown(wait=False)

    async def _in_turn(self, wearer: Wearer, learner: Learner) -> None:
        try:
            async with self._in_line, wearer.learning:
                if (learner.is_update_due or learner.has_unlearned) and not wearer.is_forgotten:
                    await self._update(wearer, learner)
        except HardaError as error:
            wearer.problem = str(error)
        except Exception:  # the wearer keeps the model that they have
            _log.exception("A wearer's model could not be updated.")
        finally:
            self._tasks.pop(wearer, None)

    async def _update(self, wearer: Wearer, learner: Learner) -> None:
        loop, wearer.learned_at = asyncio.get_running_loop(), time.monotonic()
        learner.adopt(await loop.run_in_executor(self._updates, learner.update()))
        wearer.updates += 1
        if self._state:
            try:
                content = dumped(learner.model, learner.windows_learned, wearer.name)
                await asyncio.to_thread(self._state.save, wearer.name, content)
            except (OSError, HardaError) as error:
                _log.warning("What was learned could not be saved: %s", error)
                raise Refusal(507, "What was learned could not be saved. The server's log has the reason.") from error

    async def _searched(self, wearer: Wearer, learner: Learner) -> None:
        wearer.searched_at = time.monotonic()
        try:
            learner.adopt_turn(await asyncio.get_running_loop().run_in_executor(self._searches, learner.search()))
        except Exception:
            _log.exception("The search for a wearer's turn failed.")
