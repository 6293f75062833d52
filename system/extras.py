"""Libraries that only some users need, and so install themselves."""

import importlib
from typing import Any

from ..config import UserError


def import_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"This needs {error.name}, which is not installed. "
            f"In Joyride's folder, run: pip install '.[{extra}]'"
        ) from None
