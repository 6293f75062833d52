"""A user's own code, named as `module:Name` or `path/to/file.py:Name`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ..config import UserError


def module_in(name: str) -> str | None:
    """The module that a setting names, if it names one."""
    return name.rpartition(":")[0] or None


def load_module(name: str) -> ModuleType:
    """From the working directory, which comes before anything else of that name."""
    folder = Path.cwd()
    if name.endswith(".py"):
        path = Path(name).expanduser().resolve()
        folder, name = path.parent, path.stem
    if sys.path[0] != str(folder):
        sys.path.insert(0, str(folder))
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise  # the module is there, and one of its own imports is not
        raise UserError(f"There is no module {name} in {folder}, or installed.") from None


def load_named(name: str) -> Any:
    module, _, attribute = name.rpartition(":")
    if not module:
        raise UserError(f"Name your own class as module:Class, not as {name!r}.")
    if not hasattr(loaded := load_module(module), attribute):
        raise UserError(f"{module} has no {attribute}.")
    return getattr(loaded, attribute)
