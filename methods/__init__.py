"""The training methods. Each is one file or package, which is loaded only if it is used."""

import importlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..config import UserError

if TYPE_CHECKING:
    from .base import Method

# By module, each method's name and class.
REGISTERED = {
    "ppo": {"ppo": "PPO"},
    "replay": {"replay": "Replay"},
    "a3c": {"a3c": "A3C"},
    "rnd": {"rnd": "RND"},
    "preferences.method": {"preferences": "Preferences"},
    "go_explore.method": {"search": "Search", "go-explore": "GoExplore"},
}
MODULES = {name: module for module, classes in REGISTERED.items() for name in classes}


def method_named(name: str) -> "type[Method]":
    # Only now: these load the emulator and torch, which `--help` should not wait for.
    from ..envs.plugins import load_named, module_in
    from .base import Method

    if module := MODULES.get(name):
        return getattr(importlib.import_module(f".{module}", __name__), REGISTERED[module][name])
    if not module_in(name):
        raise UserError(f"method must be auto, {', '.join(MODULES)} or file:Class, not {name!r}.")
    if not (isinstance(kind := load_named(name), type) and issubclass(kind, Method)):
        raise UserError(f"method: {name} is not a subclass of PPO or of Method.")
    return kind


def built_in() -> Iterator[tuple[str, "type[Method]"]]:
    return ((name, method_named(name)) for name in MODULES)
