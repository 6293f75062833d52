"""Starting a run: what can be checked at once is checked before anything heavy is loaded."""

import multiprocessing
import time
from pathlib import Path
from typing import Any

from ..actors.forking import PROCESS_NAME, start_server
from ..config import UserError, Values
from ..envs.names import game_name
from ..envs.plugins import module_in
from ..system.machine import no_garbage_collection
from ..system.signals import stop_on_signals
from .settings.values import check, override, read_toml


def launch(given: dict[str, Any]) -> Path:
    """Run to the end of the budget, or until stopped. Returns the run's folder."""
    if multiprocessing.current_process().name == PROCESS_NAME:
        raise UserError('Call joyride.train() under `if __name__ == "__main__":`.')
    began = time.monotonic()
    with stop_on_signals() as stop:
        settings = _gather(given)
        if not settings.get("single_process"):
            start_server()
        with no_garbage_collection():  # which would take a fifth of torch's time to load
            from .assembly import run

        return run(settings, began, stop)


def _gather(given: dict[str, Any]) -> Values:
    settings = check(given)
    if "config" in settings:
        in_file = read_toml(Path(settings["config"]).expanduser())
        settings = override(in_file, settings)
    if "game" in settings:
        settings["game"] = game_name(settings["game"])
    for name in settings.keys() & {"model", "method", "profile"}:
        if not module_in(settings[name]):
            settings[name] = settings[name].strip().lower()
    return settings
