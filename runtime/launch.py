"""Starting a run: what can be checked at once is checked before anything heavy is loaded."""

import multiprocessing
import time
from pathlib import Path
from typing import Any

from ..actors.forking import PROCESS_NAME, start_server
from ..actors.signals import stop_on_signals
from ..config import UserError
from ..envs.names import game_name
from ..envs.plugins import module_in
from .settings import Settings, check, override, read_toml


def launch(given: dict[str, Any]) -> Path:
    """Run to the end of the budget, or until stopped. Returns the run's folder."""
    if multiprocessing.current_process().name == PROCESS_NAME:
        raise UserError('Call joyride.train() under `if __name__ == "__main__":`.')
    began = time.monotonic()
    with stop_on_signals() as stop:
        settings = _gather(given)
        if not settings.get("single_process"):
            start_server()
        from .assembly import run  # loads torch, which a mistyped setting should not wait for

        return run(settings, began, stop)


def _gather(given: dict[str, Any]) -> Settings:
    settings = check(given)
    if "config" in settings:
        in_file = read_toml(Path(settings["config"]).expanduser())
        settings = override(in_file, settings)
    if "game" in settings:
        settings["game"] = game_name(settings["game"])
    if "model" in settings and not module_in(settings["model"]):
        settings["model"] = settings["model"].strip().lower()
    return settings
