"""A checkpoint can name a user's modules, but only the command line can have them imported."""

import shlex
from collections.abc import Iterable
from pathlib import PurePath

from ...config import UserError, Values
from ...envs.plugins import SCRIPT, Given, module_in
from .user_code import NAME_CODE, names_in


def modules_in(settings: Values) -> list[str]:
    """That would have to be imported."""
    names = (name for name in names_in(settings) if not isinstance(name, Given))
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
