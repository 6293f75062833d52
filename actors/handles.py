"""The supervisor's hold on one actor, in a process of its own or in this one."""

import contextlib
import signal
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue

from .actor import Actor, Ends
from .exchange import Pipes
from .forking import CONTEXT, end_process, start_process
from .process import Gone, MakeActor, run_actor

Deliver = Callable[["ActorHandle", object], None]


class ActorHandle:
    """Of an actor that takes its turns in this process."""

    pid = 0  # of a process of its own

    def __init__(self, index: int, game: str, make: MakeActor, deliver: Deliver) -> None:
        (requests, ask), (listen, answers) = CONTEXT.Pipe(False), CONTEXT.Pipe(False)
        self.index, self.pipes, self._deliver = index, Pipes(requests, answers), deliver
        self._start(game, make, (ask, listen))

    def _start(self, game: str, make: MakeActor, ends: Ends) -> None:
        self._actor: Actor = make(ends, lambda event: self._deliver(self, event))

    def send(self, command: object) -> None:
        self._actor.obey(command)

    def take_turn(self) -> None:
        if not self.pid and self._actor.answers.poll():
            self._actor.play()

    def dismiss(self) -> None:
        """Ask it to close its games and exit."""
        self._actor.close()

    def close(self, deadline: float) -> None:
        """Wait for that until `deadline`, on the monotonic clock, and then end it."""


class ProcessHandle(ActorHandle):
    """Two threads carry the commands and events, so that a frozen actor blocks nobody else."""

    def _start(self, game: str, make: MakeActor, ends: Ends) -> None:
        self._control, control = CONTEXT.Pipe()
        self._process = start_process(game, run_actor, make, ends, control)
        assert self._process.pid
        self.pid = self._process.pid
        for end in (*ends, control):
            end.close()
        self._outbox: SimpleQueue[object] = SimpleQueue()
        for carry in (self._write, self._read):
            threading.Thread(target=carry, daemon=True).start()

    def send(self, command: object) -> None:
        self._outbox.put(command)

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while (command := self._outbox.get()) is not None:
                self._control.send(command)

    def _read(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                self._deliver(self, self._control.recv())
        self._process.join()
        code = self._process.exitcode or 0
        by_signal = code < 0 and f"was ended by signal {-code} ({signal.strsignal(-code)})"
        self._deliver(self, Gone(by_signal or f"exited with status {code}"))

    def dismiss(self) -> None:
        self._outbox.put(None)
        self._process.terminate()

    def close(self, deadline: float) -> None:
        end_process(self._process, deadline - time.monotonic())
