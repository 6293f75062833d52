"""A checkpoint can name a user's modules, but only the command line can have them imported."""

import shlex
from collections.abc import Iterable
from pathlib import PurePath

from ..config import UserError
from ..envs.plugins import module_in
from .settings import Settings


def modules_in(settings: Settings) -> list[str]:
    names = [settings.get(name) or "" for name in ("game", "model", "profile")]
    return [module for name in [*names, *settings.get("reward", ())] if (module := module_in(name))]


def allowed_by(given: Settings) -> list[str]:
    """The modules that the user's own settings name."""
    return [*modules_in(given), *given.get("allow", ())]


def require_allowed(settings: Settings, allowed: Iterable[str]) -> None:
    named = {_plain(module) for module in allowed}
    for module in modules_in(settings):
        if _plain(module) not in named:
            raise UserError(
                f"The checkpoint names the module {module}, and importing it would run its code. "
                f"If you trust it, add --allow {shlex.quote(module)}"
            )


def _plain(module: str) -> str:
    """The same for my_module, my_module.py and ./my_module.py."""
    return str(PurePath(module)).removesuffix(".py")
