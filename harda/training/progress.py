"""Progress on standard error: a bar on a terminal, and now and then a plain line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

_SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bar(title: str, total: int, shown: bool) -> Iterator[Callable[[int, int], None]]:
    """Yield a function that takes the number of a part of the work, and how much of that part is done."""
    if not shown:
        yield lambda part, done: None
        return
    console = Console(stderr=True, highlight=False, markup=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    time_left = TimeRemainingColumn(elapsed_when_finished=True)
    # The speed is that of the last hour, since one cell of a benchmark can take many minutes.
    with Progress(
        *columns, time_left, console=console, refresh_per_second=4, speed_estimate_period=3600, redirect_stdout=False
    ) as bar:
        task, logged = bar.add_task(title, total=total), time.monotonic()

        parts: dict[int, int] = {}

        def report(part: int, count: int) -> None:
            nonlocal logged
            # A part's first count is what a checkpoint restored, which says nothing of the speed.
            restored = part not in parts and count > 0
            parts[part] = count
            done = sum(parts.copy().values())  # other threads report too
            (bar.reset if restored else bar.update)(task, completed=done)
            if not console.is_terminal and time.monotonic() - logged > _SECONDS_BETWEEN_LINES:
                logged, left = time.monotonic(), bar.tasks[0].time_remaining
                console.print(f"{title} {done}/{total}" + (f", {timedelta(seconds=left)} left" if left else ""))

        yield report
