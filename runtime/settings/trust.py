"""A checkpoint can name a user's modules, but only the command line can have them imported."""

import contextlib
import hashlib
import io
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path, PurePath
from types import CodeType
from typing import Any

import cloudpickle

from ...config import UserError, Values
from ...envs.plugins import SCRIPT, Given, load_module, load_named, module_in

NAME_CODE = ("game", "wrapper", "model", "profile", "cell_function", "method", "reward")


def _names_in(settings: Values) -> list[str]:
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
    return {k: v for k, v in own.items() if any(isinstance(n, Given) for n in _names_in({k: v}))}


def modules_in(settings: Values) -> list[str]:
    """That would have to be imported."""
    names = (name for name in _names_in(settings) if not isinstance(name, Given))
    return [module for name in names if (module := module_in(name))]


def allowed_by(given: Values) -> list[str]:
    """The modules that the user's own settings name."""
    return [*modules_in(given), *given.get("allow", ())]


def require_allowed(settings: Values, allowed: Iterable[str], source: str = "checkpoint") -> None:
    named = {_plain(module) for module in allowed}
    for setting in NAME_CODE:
        for module in modules_in({setting: settings.get(setting)}):
            if _plain(module) in named:
                continue
            if module == SCRIPT:
                raise UserError(
                    f"This run's {setting} came from a script or a notebook. Hand it over again "
                    f"from Python, as in joyride.load(run, {setting}=...)."
                )
            raise UserError(
                f"The {source} names the module {module}, and importing it would run its code. "
                f"If you trust it, add --allow {shlex.quote(module)}"
            )


def _plain(module: str) -> str:
    """The same for my_module, my_module.py and ./my_module.py."""
    return str(PurePath(module)).removesuffix(".py")


class _Describer(cloudpickle.Pickler):  # type: ignore[misc]
    """Writes the same bytes for the same code, whichever process or cell has defined it."""

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, CodeType):
            return tuple, ((obj.co_code, obj.co_consts, obj.co_names),)
        if isinstance(obj, type) and (obj.__module__ == SCRIPT or "<locals>" in obj.__qualname__):
            members = {k: v for k, v in vars(obj).items() if callable(v) or k[0] != "_"}
            return str, (obj.__name__,), (obj.__bases__, members)
        return super().reducer_override(obj)


def code_digest(settings: Values) -> str | None:
    """Tells apart runs whose user code has the same name. It covers modules loaded beside it."""
    names = [name for name in _names_in(settings) if module_in(name)]
    if not names:
        return None
    digest = hashlib.sha256()
    for name in names:
        if isinstance(name, Given) and module_in(name) == SCRIPT:
            described = io.BytesIO()
            with contextlib.suppress(Exception):  # a single process can use what cannot be pickled
                _Describer(described).dump(name.value)
            digest.update(described.getvalue())
    modules = {module_in(name) or SCRIPT for name in names} - {SCRIPT}
    named = [load_module(module) for module in sorted(modules)]
    packages = {module.__name__.partition(".")[0] for module in named}
    homes = {Path(module.__file__).parent for module in named if module.__file__}
    for name, module in sorted(sys.modules.copy().items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        package = name.partition(".")[0]
        own = package in packages or file.parent in homes
        if own and package not in ("joyride", SCRIPT, "__mp_main__") and file.is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()[:8]
