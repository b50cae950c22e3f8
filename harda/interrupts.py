"""Ctrl-C that a library cannot swallow, so that work which it broke off is never taken for whole."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def watching_ctrl_c(waits: Callable[[FrameType | None], bool] = lambda _: False) -> Iterator[Callable[[], None]]:
    """Yield a function that raises KeyboardInterrupt if Ctrl-C has come. So does the end of the block.

    Compiled code may drop that exception, or turn it into an error of its own. Where
    `waits` is true of the frame that Ctrl-C finds running, it is only noted there.
    """
    usual = signal.getsignal(signal.SIGINT)
    if not callable(usual) or threading.current_thread() is not threading.main_thread():
        yield lambda: None
        return
    has_come = False

    def deliver() -> None:
        nonlocal has_come
        if has_come:
            usual(signal.SIGINT, None)
            has_come = False  # a program's own handler need not raise

    def note(_: int, frame: FrameType | None) -> None:
        nonlocal has_come
        has_come = True
        if not waits(frame):
            deliver()

    signal.signal(signal.SIGINT, note)
    try:
        yield deliver
    finally:
        signal.signal(signal.SIGINT, usual)
        deliver()
