"""A user's own code: named as `module:Name` or `path/to/file.py:Name`, or handed over itself."""

import ast
import importlib
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, Self

import cloudpickle

from ..config import UserError

SCRIPT = "__main__"  # the module of a script or a notebook, which no other process can import
CALL = re.compile(r"(.*?)(?:(?<=:)(\w+)(\(.*\)))?", re.DOTALL)  # module:Name(arguments)


class Given(str):
    """The name of a function or class that a program has handed over, and that thing itself.

    Actors get a copy of the thing. Files get only the name.
    """

    value: Any

    def __new__(cls, name: str, value: Any) -> Self:
        given = super().__new__(cls, name)
        given.value = value
        return given

    @classmethod
    def of(cls, value: Any) -> Self:
        """Named so that it can be imported, or else as a part of the script."""
        module, name = getattr(value, "__module__", SCRIPT), getattr(value, "__name__", "")
        if getattr(sys.modules.get(module), name, None) is value:
            return cls(f"{module}:{name}", value)
        name = getattr(getattr(value, "func", value), "__name__", type(value).__name__)
        return cls(f"{SCRIPT}:<{name.strip('<>')}>", value)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return _unpack, (str(self), cloudpickle.dumps(self.value))
        except Exception as error:  # whatever the thing's own methods raise
            raise UserError(f"{self} cannot be sent to the actors: {error}") from error


def _unpack(name: str, pickled: bytes) -> Given:
    return Given(name, cloudpickle.loads(pickled))


def _split(name: str) -> tuple[str, str, str]:
    """The module, the name in it, and any arguments in their brackets."""
    match = CALL.fullmatch(name)
    assert match
    module, _, attribute = match[1].rpartition(":")
    return module, match[2] or attribute, match[3] or ""


def module_in(name: str) -> str | None:
    """The module that a setting names, if it names one."""
    return _split(name)[0] or None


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
    if isinstance(name, Given):
        return name.value
    module, attribute, arguments = _split(name)
    if not module:
        raise UserError(f"Name your own class as module:Class, not as {name!r}.")
    if not hasattr(loaded := load_module(module), attribute):
        raise UserError(f"{module} has no {attribute}.")
    found = getattr(loaded, attribute)
    return _with_arguments(found, arguments, name) if arguments else found


def _with_arguments(function: Callable[..., Any], arguments: str, name: str) -> Any:
    """They are read as literals, and never run."""
    try:
        call: Any = ast.parse(f"f{arguments}", mode="eval").body
        keywords = {word.arg: ast.literal_eval(word.value) for word in call.keywords}
        if call.args or not isinstance(call.func, ast.Name):
            raise ValueError
        return partial(function, **keywords)
    except (SyntaxError, ValueError, AttributeError, TypeError) as error:
        wanted = "names and plain values, as in module:Class(size=5, side='left')"
        raise UserError(f"The arguments in {name} must be {wanted}.") from error
