"""The actors of a run: started, pinned, watched and replaced."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from queue import Empty, SimpleQueue

import numpy as np

from ..actors.actor import Brief
from ..actors.process import Crash
from ..config import UserError
from ..envs.game import RenderError
from .links import Gone, InlineLink, Link, ProcessLink
from .machine import allowed_cores, claim_core, cores_to_pin

# A run ends after this many deaths in a row, of actors that each lived less than so many seconds.
HOPELESS = {5: 6.0, 15: 60.0}
CLOSING_TIME = 5.0  # seconds in which an actor may close its games


class Joined:
    """Event: this actor is new, and has had no command yet."""


@dataclass
class Post:
    """A place in the fleet, which outlasts the actors that fill it."""

    link: Link
    core: int | None
    lives: list[float] = field(default_factory=list)  # seconds, of the last that died here
    silence: float = 0.0
    born: float = field(default_factory=time.monotonic)


class Fleet:
    def __init__(self, brief: Brief, entropy: list[int], say: Callable[[str], None]) -> None:
        self._brief, self._config, self._say = brief, brief.config.workers, say
        self._seeds = np.random.SeedSequence(entropy)
        self._posts: list[Post] = []
        self._inbox: SimpleQueue[tuple[Link, object]] = SimpleQueue()
        self._cores = cores_to_pin() if self._config.pin else []
        self._claims = contextlib.ExitStack()
        self._looked = time.monotonic()
        self._warned = False

    @property
    def links(self) -> list[Link]:
        return [post.link for post in self._posts]

    def grow(self, count: int) -> None:
        """Have at least `count` actors. They are never stopped, only left without work."""
        for index in range(len(self._posts), count):
            core = claim_core(self._cores, self._claims) if self._cores else None
            self._posts.append(Post(self._start(index, core), core))

    def _start(self, index: int, core: int | None) -> Link:
        (seeds,) = self._seeds.spawn(1)
        link: Link
        if self._config.single_process:
            link = InlineLink(index, seeds, self._brief, self._deliver)
        else:
            cores = allowed_cores() if core is None else [core]
            link = ProcessLink(index, cores, seeds, self._brief, self._deliver)
        self._deliver(link, Joined())
        return link

    def _deliver(self, link: Link, event: object) -> None:
        self._inbox.put((link, event))

    def events(self, timeout: float) -> Iterator[tuple[Link, object]]:
        """What the actors have sent, waiting up to `timeout` for the first."""
        for link in self.links:
            link.take_turn()
        waiting = []
        with contextlib.suppress(Empty):
            waiting.append(self._inbox.get(timeout=0 if self._config.single_process else timeout))
        waiting += [self._inbox.get() for _ in range(self._inbox.qsize())]
        for link, event in waiting:
            post = self._posts[link.index]
            if post.link is link:
                post.silence = 0
                if isinstance(event, Crash | Gone):
                    self._replace(post, _cause(event))
                elif isinstance(event, RenderError):
                    if not self._warned:
                        self._say(f"{event}. Training goes on with no clips.")
                    self._warned = True
                elif isinstance(event, UserError):  # another actor would only meet it again
                    raise event
                elif event is not None:  # which is a heartbeat
                    yield link, event
        self._look_for_frozen()

    def _look_for_frozen(self) -> None:
        now = time.monotonic()
        # A long gap means that this process was stopped or busy, which is not the actors' fault.
        passed, self._looked = min(now - self._looked, 1), now
        for post in self._posts:
            post.silence += passed
            if post.link.pid and post.silence > self._config.frozen_after:
                self._replace(post, f"froze for {post.silence:.0f} seconds")

    def _replace(self, post: Post, cause: str) -> None:
        index, pid = post.link.index, post.link.pid
        post.link.dismiss()
        post.link.close(time.monotonic() + CLOSING_TIME * (not post.silence))
        lives = [*post.lives, time.monotonic() - post.silence - post.born][-max(HOPELESS) :]
        for deaths, short in HOPELESS.items():
            if len(lives) >= deaths and max(lives[-deaths:]) < short:
                raise UserError(f"Actor {index} died {deaths} times in a row. The last one {cause}")
        self._say(f"Replacing actor {index} (process {pid}), which {cause}")
        self._posts[index] = Post(self._start(index, post.core), post.core, lives)

    def close(self) -> None:
        for link in self.links:
            link.dismiss()
        deadline = time.monotonic() + CLOSING_TIME
        for link in self.links:
            link.close(deadline)
        self._claims.close()


def _cause(event: Crash | Gone) -> str:
    if isinstance(event, Crash):
        return f"crashed:\n{event.traceback}"
    if event.exit_code and event.exit_code < 0:
        return f"was ended by signal {-event.exit_code} ({signal.strsignal(-event.exit_code)})"
    return f"exited with status {event.exit_code}"
