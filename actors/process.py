"""The life of an actor's process."""

import contextlib
import os
import selectors
import time
import traceback
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np
import psutil

from .actor import HEARTBEAT, Actor, Brief


class Crash(NamedTuple):
    traceback: str


def run_actor(
    index: int,
    core: int | None,
    seeds: np.random.SeedSequence,
    brief: Brief,
    pipes: tuple[Connection, Connection],
    control: Connection,
) -> None:
    """Serve until the main process is gone. It starts actors with Ctrl-C blocked."""
    try:
        if core is not None:
            psutil.Process().cpu_affinity([core])
        # On a shared core the predictor and the trainer go first: every actor waits on them.
        os.nice(5)
        _serve(Actor(index, seeds, brief, pipes, control.send), control)
    except (EOFError, ConnectionError):
        pass
    except Exception:
        with contextlib.suppress(ConnectionError):
            control.send(Crash(traceback.format_exc()))
        raise SystemExit(1) from None


def _serve(actor: Actor, control: Connection) -> None:
    selector = selectors.DefaultSelector()
    selector.register(actor.answers, selectors.EVENT_READ, actor.play)
    selector.register(control, selectors.EVENT_READ, lambda: actor.obey(control.recv()))
    beat = 0.0
    while True:
        for key, _ in selector.select(HEARTBEAT):
            key.data()
        if time.monotonic() - beat > HEARTBEAT:
            beat = time.monotonic()
            control.send(None)
