"""The actors of a run: started, pinned, watched and replaced."""

import contextlib
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from queue import Empty, SimpleQueue

import numpy as np
import psutil

from ..config import UserError
from ..system.machine import allowed_cores, claim_core, cores_to_pin
from .actor import Actor, ActorSetup
from .handles import ActorHandle, ProcessHandle
from .process import Gone

# A run ends after this many deaths in a row, of actors that each lived less than so many seconds.
HOPELESS = {5: 6.0, 15: 60.0}
CLOSING_TIME = 5.0  # seconds in which an actor may close its games


class Joined:
    """Event: this actor is new, and has had no command yet."""


@dataclass
class Member:
    """A place in the pool, which outlasts the actors that fill it."""

    actor: ActorHandle
    core: int | None
    lives: list[float] = field(default_factory=list)  # seconds, of the last that died here
    silence: float = 0.0
    born: float = field(default_factory=time.monotonic)


class ActorPool:
    def __init__(self, setup: ActorSetup, entropy: list[int], say: Callable[[str], None]) -> None:
        self.setup, self._config, self._say = setup, setup.workers, say
        self._seeds = np.random.SeedSequence(entropy)
        self._members: list[Member] = []
        self._inbox: SimpleQueue[tuple[ActorHandle, object]] = SimpleQueue()
        self._cores = cores_to_pin() if self._config.pin else []
        self._claims = contextlib.ExitStack()
        self._looked = time.monotonic()
        self._say_once = cache(say)

    @property
    def handles(self) -> list[ActorHandle]:
        return [member.actor for member in self._members]

    def grow(self, count: int) -> None:
        """Have at least `count` actors. They are never stopped, only left without work."""
        for index in range(len(self._members), count):
            core = claim_core(self._cores, self._claims) if self._cores else None
            self._members.append(Member(self._start(index, core), core))

    def _start(self, index: int, core: int | None) -> ActorHandle:
        make = partial(Actor, index, self._seeds.spawn(1)[0], self.setup)
        kind = ActorHandle if self._config.single_process else ProcessHandle
        actor = kind(index, self.setup.rules.game, make, lambda *event: self._inbox.put(event))
        if actor.pid and (cores := allowed_cores() if core is None else [core]):
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(actor.pid).cpu_affinity(cores)
        self._inbox.put((actor, Joined()))
        return actor

    def events(self, timeout: float) -> Iterator[tuple[ActorHandle, object]]:
        """What the actors have sent, waiting up to `timeout` for the first."""
        for actor in self.handles:
            actor.take_turn()
        waiting = []
        with contextlib.suppress(Empty):
            waiting.append(self._inbox.get(timeout=0 if self._config.single_process else timeout))
        waiting += [self._inbox.get() for _ in range(self._inbox.qsize())]
        for actor, event in waiting:
            member = self._members[actor.index]
            if member.actor is actor:
                member.silence = 0
                if isinstance(event, Gone):
                    self._replace(member, event.cause)
                elif isinstance(event, str):
                    self._say_once(event)
                elif isinstance(event, UserError):  # another actor would only meet it again
                    raise event
                elif event is not None:  # which is a heartbeat
                    yield actor, event
        self._look_for_frozen()

    def _look_for_frozen(self) -> None:
        now = time.monotonic()
        # A long gap means that this process was stopped or busy, which is not the actors' fault.
        passed, self._looked = min(now - self._looked, 1), now
        for member in self._members:
            member.silence += passed
            if member.actor.pid and member.silence > self._config.frozen_after:
                self._replace(member, f"froze for {member.silence:.0f} seconds")

    def _replace(self, member: Member, cause: str) -> None:
        index, pid = member.actor.index, member.actor.pid
        member.actor.dismiss()
        member.actor.close(time.monotonic() + CLOSING_TIME * (not member.silence))
        lives = [*member.lives, time.monotonic() - member.silence - member.born][-max(HOPELESS) :]
        for deaths, short in HOPELESS.items():
            if len(lives) >= deaths and max(lives[-deaths:]) < short:
                raise UserError(f"Actor {index} died {deaths} times in a row. The last one {cause}")
        self._say(f"Replacing actor {index} (process {pid}), which {cause}")
        self._members[index] = Member(self._start(index, member.core), member.core, lives)

    def close(self) -> None:
        for actor in self.handles:
            actor.dismiss()
        deadline = time.monotonic() + CLOSING_TIME
        for actor in self.handles:
            actor.close(deadline)
        self._claims.close()
