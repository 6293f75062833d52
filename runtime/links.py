"""The supervisor's hold on one actor, in a process of its own or in this one."""

import contextlib
import multiprocessing
import multiprocessing.resource_tracker
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import NamedTuple, Protocol

import numpy as np

from ..actors.actor import Actor, Brief
from ..actors.exchange import Line
from ..actors.process import run_actor
from .signals import ctrl_c_blocked

PROCESS_NAME = "joyride-actor"


class Gone(NamedTuple):
    """Event: the actor's process has ended."""

    exit_code: int | None


class Link(Protocol):
    index: int
    line: Line
    pid: int | None

    def send(self, command: object) -> None: ...

    def take_turn(self) -> None: ...

    def close(self) -> None: ...


Deliver = Callable[[Link, object], None]


class ProcessLink:
    """Two threads carry the commands and events, so that a frozen actor blocks nobody else."""

    def __init__(
        self,
        index: int,
        core: int | None,
        seeds: np.random.SeedSequence,
        brief: Brief,
        deliver: Deliver,
    ) -> None:
        context = multiprocessing.get_context("spawn")
        (requests, ask), (listen, answers) = context.Pipe(False), context.Pipe(False)
        self._control, control = context.Pipe()
        self.index, self.line = index, Line(requests, answers)
        self._process = context.Process(
            target=run_actor,
            args=(index, core, seeds, brief, (ask, listen), control),
            name=PROCESS_NAME,
            daemon=True,
        )
        multiprocessing.resource_tracker.ensure_running()  # starting it would undo the block
        with ctrl_c_blocked():
            self._process.start()
        self.pid = self._process.pid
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

    def close(self) -> None:
        self._outbox.put(None)
        self._process.kill()  # an actor holds nothing that needs saving
        self._process.join()


class InlineLink:
    def __init__(
        self, index: int, seeds: np.random.SeedSequence, brief: Brief, deliver: Deliver
    ) -> None:
        (requests, ask), (listen, answers) = (multiprocessing.Pipe(False) for _ in range(2))
        self.index, self.line = index, Line(requests, answers)
        self.pid: int | None = None
        self._actor = Actor(index, seeds, brief, (ask, listen), lambda event: deliver(self, event))

    def send(self, command: object) -> None:
        self._actor.obey(command)

    def take_turn(self) -> None:
        if self._actor.answers.poll():
            self._actor.play()

    def close(self) -> None:
        pass
