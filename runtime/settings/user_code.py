"""The settings that name a user's code, and functions and classes that are handed over in them."""

import sys
from collections.abc import Callable
from typing import Any

from ...config import UserError, Values
from ...envs.plugins import SCRIPT, Given, load_named

NAME_CODE = ("game", "wrapper", "model", "profile", "cell_function", "method", "reward")


def names_in(settings: Values) -> list[str]:
    values = (settings.get(setting) or () for setting in NAME_CODE)
    return [name for value in values for name in ([value] if isinstance(value, str) else value)]


def _map_names(settings: Values, change: Callable[[Any], Any]) -> Values:
    return settings | {
        setting: tuple(map(change, value)) if isinstance(value, list | tuple) else change(value)
        for setting, value in settings.items()
        if setting in NAME_CODE
    }


def name_objects(settings: Values) -> Values:
    """With each function or class in them as a `Given`."""
    if hasattr(game := settings.get("game"), "step") and not callable(game):
        raise UserError("game must be a function that makes the environment: a run needs many.")
    return _map_names(settings, lambda value: Given.of(value) if callable(value) else value)


def carry_script(settings: Values) -> Values:
    """With what they name in the running script as a `Given`, since actors do not import that."""
    return _map_names(
        settings, lambda name: Given(name, load_named(name)) if _in_script(name) else name
    )


def _in_script(name: str) -> bool:
    module, _, attribute = name.partition(":")
    return module == SCRIPT and hasattr(sys.modules[SCRIPT], attribute.partition("(")[0])


def handed_over(settings: Values) -> Values:
    """Those that hold a `Given`."""
    own = {name: settings[name] for name in NAME_CODE if name in settings}
    return {k: v for k, v in own.items() if any(isinstance(n, Given) for n in names_in({k: v}))}
