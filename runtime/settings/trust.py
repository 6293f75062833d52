"""A checkpoint can name a user's modules, but only the command line can have them imported."""

import hashlib
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path, PurePath

from ...config import UserError, Values
from ...envs.plugins import load_module, module_in

NAME_CODE = ("game", "model", "profile", "cell_function", "method")


def modules_in(settings: Values) -> list[str]:
    names = [settings.get(name) or "" for name in NAME_CODE]
    return [module for name in [*names, *settings.get("reward", ())] if (module := module_in(name))]


def allowed_by(given: Values) -> list[str]:
    """The modules that the user's own settings name."""
    return [*modules_in(given), *given.get("allow", ())]


def require_allowed(settings: Values, allowed: Iterable[str]) -> None:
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


def code_digest(settings: Values) -> str | None:
    """Tells apart runs whose user code has the same name. It covers modules loaded beside it."""
    named = [load_module(name) for name in modules_in(settings)]
    if not named:
        return None
    packages = {module.__name__.partition(".")[0] for module in named}
    homes = {Path(module.__file__).parent for module in named if module.__file__}
    digest = hashlib.sha256()
    for name, module in sorted(sys.modules.copy().items()):
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        package = name.partition(".")[0]
        own = package in packages or file.parent in homes
        if own and package not in ("joyride", "__main__", "__mp_main__") and file.is_file():
            digest.update(file.read_bytes())
    return digest.hexdigest()[:8]
