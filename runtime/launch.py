"""Starting a run: what can be checked at once is checked before anything heavy is loaded."""

import time
from collections.abc import Callable
from pathlib import Path

from ..actors.forking import start_server
from ..config import Values
from ..envs.names import game_name
from ..envs.plugins import module_in
from ..system.extras import import_extra
from ..system.machine import no_garbage_collection
from ..system.signals import stop_on_signals
from .settings.user_code import handed_over, name_objects
from .settings.values import check, override, read_toml

# Is shown a run's evaluations after each but the last, and says whether it should go on.
type Promising = Callable[[list[Values]], bool]
# By the folders of this process's runs, the functions and classes that they were given.
HANDED_OVER: dict[Path, Values] = {}


def launch(given: Values, promising: Promising = lambda _: True) -> Path:
    """Run to the end of the budget, or until stopped. Returns the run's folder."""
    began = time.monotonic()
    with stop_on_signals() as stop:
        settings = _gather(given)
        if settings.get("track") == "wandb":
            import_extra("wandb", "wandb")
        if not settings.get("single_process"):
            start_server()
        with no_garbage_collection():  # which would take a fifth of torch's time to load
            from .assembly import run

        folder = run(settings, began, stop, promising)
    HANDED_OVER[folder.resolve()] = handed_over(settings)
    return folder


def _gather(given: Values) -> Values:
    settings = check(name_objects(given))
    if "config" in settings:
        in_file = read_toml(Path(settings["config"]).expanduser())
        settings = override(in_file, settings)
    if "game" in settings:
        settings["game"] = game_name(settings["game"])
    for name in settings.keys() & {"model", "method", "profile"}:
        if not module_in(settings[name]):
            settings[name] = settings[name].strip().lower()
    return settings
