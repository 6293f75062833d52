"""A digest of the user's code that a run's settings name."""

import contextlib
import hashlib
import io
import sys
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from ...config import Values
from ...envs.plugins import SCRIPT, Given, load_module, module_in
from .user_code import names_in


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
    names = [name for name in names_in(settings) if module_in(name)]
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
