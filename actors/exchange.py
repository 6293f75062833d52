"""The main process's end of the actors' pipes, and the keeper of the buffer's slots.

A slot goes round: free, filled by an actor, finished, trained on, free. An actor that is given no
slot waits, which is both the back-pressure and the way to take an actor out of work.
"""

import contextlib
import selectors
import threading
import time
from collections import deque
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NamedTuple

from . import wire


@dataclass(eq=False)
class Pipes:
    """One actor's two pipes."""

    requests: Connection
    answers: Connection
    parked: bool = False
    alive: bool = True


class Request(NamedTuple):
    pipes: Pipes
    group: int
    slot: int
    t: int


class Exchange:
    def __init__(self, slots: int, steps: int) -> None:
        self.slot_wait = 0.0  # seconds that groups have waited for a slot, in all
        self._steps = steps
        self._selector = selectors.DefaultSelector()
        self._reading = threading.Lock()
        self._changed = threading.Condition()
        self._free = deque(range(slots))
        self._finished: deque[int] = deque()
        self._owners: dict[int, Pipes] = {}  # slots with an actor, and not with a predictor
        self._wanting: list[tuple[Pipes, int, float]] = []  # (pipes, group, since when)

    def connect(self, pipes: Pipes) -> None:
        self._selector.register(pipes.requests, selectors.EVENT_READ, pipes)

    def park(self, pipes: Pipes, parked: bool) -> None:
        """A parked actor finishes the unrolls that it has begun, and keeps its games."""
        with self._changed:
            if pipes.parked and not parked:
                now = time.monotonic()
                self._wanting = [(w, g, now if w is pipes else t) for w, g, t in self._wanting]
            pipes.parked = parked
            self._grant()

    def gather(self, timeout: float) -> list[Request]:
        """The observations that wait for a prediction."""
        with self._reading:
            requests = []
            for key, _ in self._selector.select(timeout):
                try:
                    requests += [Request(key.data, *m) for m in wire.receive(key.data.requests)]
                except EOFError:
                    self._disconnect(key.data)
            with self._changed:
                for pipes, group, slot, _ in requests:
                    if slot == wire.NO_SLOT:
                        self._wanting.append((pipes, group, time.monotonic()))
                        self._grant()
                    else:
                        del self._owners[slot]
        return [request for request in requests if request.slot != wire.NO_SLOT]

    def answer(self, requests: list[Request]) -> None:
        """Hand predicted slots back to their actors or, if they are full, on to the trainers."""
        with self._changed:
            for pipes, group, slot, t in requests:
                if t == self._steps:
                    self._finished.append(slot)
                    self._wanting.append((pipes, group, time.monotonic()))
                    self._changed.notify()
                elif pipes.alive:
                    self._hand(pipes, group, slot, t)
                else:
                    self._free.append(slot)
            self._grant()

    def take(self, count: int, timeout: float) -> list[int]:
        """The oldest `count` finished slots, or none if there are not that many in time."""
        with self._changed:
            if not self._changed.wait_for(lambda: len(self._finished) >= count, timeout):
                return []
            return [self._finished.popleft() for _ in range(count)]

    def release(self, slots: list[int]) -> None:
        with self._changed:
            self._free += slots
            self._grant()

    def _disconnect(self, pipes: Pipes) -> None:
        self._selector.unregister(pipes.requests)
        with self._changed:
            pipes.alive = False
            held = [slot for slot, owner in self._owners.items() if owner is pipes]
            for slot in held:
                del self._owners[slot]
            self.release(held)

    def _grant(self) -> None:
        if not self._free:
            return
        waiting, self._wanting = self._wanting, []
        for pipes, group, since in waiting:
            if pipes.alive and not pipes.parked and self._free:
                self.slot_wait += time.monotonic() - since
                self._hand(pipes, group, self._free.popleft(), wire.EMPTY)
            elif pipes.alive:
                self._wanting.append((pipes, group, since))

    def _hand(self, pipes: Pipes, group: int, slot: int, t: int) -> None:
        self._owners[slot] = pipes
        with contextlib.suppress(BrokenPipeError):  # `gather` is about to see that it has died
            wire.send(pipes.answers, group, slot, t)
