"""The life of an actor's process."""

import contextlib
import os
import selectors
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NamedTuple

from ..config import UserError
from ..envs import seeded_globals
from ..system.signals import exit_only_on_sigterm
from .actor import HEARTBEAT, Actor, Ends

MakeActor = Callable[[Ends, Callable[[object], None]], Actor]


class Gone(NamedTuple):
    """Event: the actor has crashed or exited."""

    cause: str


def run_actor(make: MakeActor, ends: Ends, control: Connection) -> None:
    """Serve until SIGTERM, or until the main process is gone."""
    os.nice(5)  # on a shared core the predictor and the trainer go first: every actor waits on them
    actor = make(ends, control.send)
    try:
        exit_only_on_sigterm()
        with seeded_globals(int(actor.seeds.generate_state(1)[0])):
            _serve(actor, control)
    except Exception as error:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        # If it was a pipe to the main process that failed, this one fails too, and nothing is said.
        with contextlib.suppress(ConnectionError):
            crash = Gone(f"crashed:\n{traceback.format_exc()}")
            control.send(UserError(str(error)) if isinstance(error, UserError) else crash)
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        actor.close()


def _serve(actor: Actor, control: Connection) -> None:
    selector = selectors.DefaultSelector()
    selector.register(actor.answers, selectors.EVENT_READ, actor.play)
    selector.register(control, selectors.EVENT_READ, lambda: actor.obey(control.recv()))
    while True:
        for key, _ in selector.select(HEARTBEAT):
            key.data()
        actor.beat()
