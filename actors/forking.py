"""Actors are forked from a server process, which loads their modules while this one loads torch."""

import multiprocessing.forkserver
import multiprocessing.resource_tracker

from ..system.signals import signals_blocked

CONTEXT = multiprocessing.get_context("forkserver")
PROCESS_NAME = "joyride-actor"


def start_server() -> None:
    CONTEXT.set_forkserver_preload(["joyride.actors.preload"])
    # One at a time, because starting the tracker can undo the block.
    for helper in (multiprocessing.resource_tracker, multiprocessing.forkserver):
        with signals_blocked():
            helper.ensure_running()
