"""The signals that end a job. The main process saves first, and the actors leave it to do so."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator

# From a terminal, from `kill`, and the warnings that Slurm, LSF, PBS and Grid Engine send.
ENDING = {
    signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT,
    signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU, signal.SIGALRM,
}  # fmt: skip
ECHO = 0.5  # seconds in which a repeat is the same request: `timeout` sends every signal twice


@contextlib.contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """The event is set by any of the signals. A second Ctrl-C exits at once."""
    stop, asked = threading.Event(), list[float]()

    def handle(number: int, _frame: object) -> None:
        asked.append(time.monotonic())
        if asked[-1] - asked[0] > ECHO and number == signal.SIGINT:
            os._exit(130)
        stop.set()

    # `nohup` is respected, and so are handlers that the calling program has for other purposes.
    numbers = {n for n in ENDING if not callable(signal.getsignal(n))} | {
        signal.SIGINT,
        signal.SIGTERM,
    }
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)
    in_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handle) for number in numbers if in_main}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextlib.contextmanager
def signals_blocked() -> Iterator[None]:
    """A process started inside inherits the block, and so outlives a signal to the whole job."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def exit_only_on_sigterm() -> None:
    """For an actor. Handlers, unlike a block, do not pass to programs that its games start."""
    for number in ENDING:
        signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, ENDING)
