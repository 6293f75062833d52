"""Actors are forked from a server process, which loads their modules while this one loads torch.

They do not import the user's script. What they need of it is sent to them.
"""

import contextlib
import io
import multiprocessing.forkserver
import multiprocessing.resource_tracker
import os
import pickle
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from ..envs.names import family
from ..envs.plugins import SCRIPT
from ..system.signals import signals_blocked

CONTEXT = multiprocessing.get_context("forkserver")
PROCESS_NAME = "joyride-actor"
RETRIES = 5
_STARTING = threading.Lock()


def start_server() -> None:
    CONTEXT.set_forkserver_preload(["joyride.actors.preload"])
    # One at a time, because starting the tracker can undo the block.
    for helper in (multiprocessing.resource_tracker, multiprocessing.forkserver):
        with signals_blocked():
            helper.ensure_running()


class _Pickler(ForkingPickler):
    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, type | FunctionType) and obj.__module__ == SCRIPT:
            return cloudpickle.loads, (cloudpickle.dumps(obj),)
        return NotImplemented


class _Arguments(tuple[Any, ...]):
    def __reduce__(self) -> tuple[Any, ...]:
        """Called as the process starts, which is when pipes and shared memory can be pickled."""
        _Pickler(file := io.BytesIO()).dump(tuple(self))
        return pickle.loads, (file.getvalue(),)


def start_process(game: str, target: Callable[..., None], *arguments: Any) -> BaseProcess:
    """One that can make `game` as this process can."""
    registered = []
    if family(game) == "gym":
        from ..envs.gym_making import registrations

        registered = registrations()
    everything = dict(os.environ), registered, target, _Arguments(arguments)
    # Not a daemon, which may not start processes: some environments do.
    process = CONTEXT.Process(None, _enter, PROCESS_NAME, everything, daemon=False)
    start_server()
    # multiprocessing would have the new process run the script again, if it found one.
    with _STARTING:
        script, sys.modules[SCRIPT] = sys.modules[SCRIPT], ModuleType(SCRIPT)
        try:
            _start(process)
        finally:
            sys.modules[SCRIPT] = script
    return process


def _start(process: BaseProcess) -> None:
    """One that is killed before it has read its arguments breaks their pipe, and is tried again."""
    for _ in range(RETRIES):
        with contextlib.suppress(BrokenPipeError):
            return process.start()
    process.start()


def _enter(
    environment: dict[str, str], registered: list[bytes], target: Any, arguments: _Arguments
) -> None:
    os.setpgid(0, 0)  # so that any process that a game starts can be ended with this one
    os.environ.update(environment)  # the fork server may be older than this run
    if registered:
        from ..envs.gym_making import register

        register(registered)
    target(*arguments)


def end_process(process: BaseProcess, patience: float) -> None:
    """After waiting so many seconds for it to exit."""
    process.join(max(0, patience))
    process.kill()
    assert process.pid
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)  # whatever its games have started
    process.join()
