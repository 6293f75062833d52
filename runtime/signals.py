"""Ctrl-C and SIGTERM ask a run to save and stop. A second Ctrl-C does not wait."""

import contextlib
import os
import signal
import threading
import time
from collections.abc import Iterator

ECHO = 0.5  # seconds in which a repeat is the same request: `timeout` sends every signal twice


@contextlib.contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    stop, asked = threading.Event(), list[float]()

    def handle(number: int, _frame: object) -> None:
        asked.append(time.monotonic())
        if asked[-1] - asked[0] > ECHO and number == signal.SIGINT:
            os._exit(130)
        stop.set()

    in_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def ctrl_c_blocked() -> Iterator[None]:
    """A process started inside inherits the block, so that the terminal's Ctrl-C passes it by."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
