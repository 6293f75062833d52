"""The supervisor's hold on one actor, in a process of its own or in this one."""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple, Protocol

import numpy as np

from .actor import Actor, ActorSetup
from .exchange import Pipes
from .forking import CONTEXT, PROCESS_NAME, start_server
from .process import run_actor


class Gone(NamedTuple):
    """Event: the actor's process has ended."""

    exit_code: int | None


class ActorHandle(Protocol):
    index: int
    pipes: Pipes
    pid: int | None

    def send(self, command: object) -> None: ...

    def take_turn(self) -> None: ...

    def dismiss(self) -> None:
        """Ask it to close its games and exit."""

    def close(self, deadline: float) -> None:
        """Wait for that until `deadline`, on the monotonic clock, and then end it."""


Deliver = Callable[[ActorHandle, object], None]


class ProcessHandle:
    """Two threads carry the commands and events, so that a frozen actor blocks nobody else."""

    def __init__(
        self,
        index: int,
        cores: list[int] | None,
        seeds: np.random.SeedSequence,
        setup: ActorSetup,
        deliver: Deliver,
    ) -> None:
        (requests, ask), (listen, answers) = CONTEXT.Pipe(False), CONTEXT.Pipe(False)
        self._control, control = CONTEXT.Pipe()
        self.index, self.pipes = index, Pipes(requests, answers)
        self._process = CONTEXT.Process(
            target=run_actor,
            args=(index, cores, dict(os.environ), seeds, setup, (ask, listen), control),
            name=PROCESS_NAME,
            daemon=False,  # a daemon may not start processes, and some environments do
        )
        start_server()
        self._process.start()
        assert self._process.pid
        self.pid: int | None = self._process.pid
        self._group = self._process.pid
        for end in (ask, listen, control):
            end.close()
        self._outbox: SimpleQueue[object] = SimpleQueue()
        threading.Thread(target=self._write, daemon=True).start()
        threading.Thread(target=self._read, args=(deliver,), daemon=True).start()

    def send(self, command: object) -> None:
        self._outbox.put(command)

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while (command := self._outbox.get()) is not None:
                self._control.send(command)

    def _read(self, deliver: Deliver) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                deliver(self, self._control.recv())
        self._process.join()
        deliver(self, Gone(self._process.exitcode))

    def take_turn(self) -> None:
        pass

    def dismiss(self) -> None:
        self._outbox.put(None)
        self._process.terminate()

    def close(self, deadline: float) -> None:
        self._process.join(max(0, deadline - time.monotonic()))
        self._process.kill()
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._group, signal.SIGKILL)  # whatever its games have started
        self._process.join()


class InlineHandle:
    def __init__(
        self, index: int, seeds: np.random.SeedSequence, setup: ActorSetup, deliver: Deliver
    ) -> None:
        (requests, ask), (listen, answers) = (multiprocessing.Pipe(False) for _ in range(2))
        self.index, self.pipes = index, Pipes(requests, answers)
        self.pid: int | None = None
        self._actor = Actor(index, seeds, setup, (ask, listen), lambda event: deliver(self, event))

    def send(self, command: object) -> None:
        self._actor.obey(command)

    def take_turn(self) -> None:
        if self._actor.answers.poll():
            self._actor.play()

    def dismiss(self) -> None:
        self._actor.close()

    def close(self, deadline: float) -> None:
        pass
