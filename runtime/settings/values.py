"""Settings from flags, TOML files and Python: one flat namespace, checked in one place."""

import ast
import contextlib
import difflib
import math
import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import Field, asdict, fields
from decimal import Decimal
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import tomlkit

from ...config import Config, Keywords, Names, Seconds, UserError, Values, section
from ...system.files import read_text, write_text

FORMAT_VERSION = 1
SECTIONS: dict[str, Any] = {f.name: f.type for f in fields(Config) if f.name != "method"}
ENGINE = {field.name for kind in SECTIONS.values() for field in fields(kind)}
NOUNS = {int: "a whole number", float: "a number", Seconds: "a time like 90s or 10m"}
NUMBER = r"\d+(?:\.\d*)?|\.\d+"
SIZES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}
DURATIONS = {"s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}


class Repeated(list[Any]):
    """All that a flag was given. Unless its setting is a list, the last counts."""


@cache
def value_types(section: Any) -> dict[str, Any]:
    """The type of each field, less `| None`."""
    hints = get_type_hints(section).items()
    return {k: get_args(t)[0] if get_origin(t) in (Union, UnionType) else t for k, t in hints}


@cache
def _fields_of(sections: tuple[Any, ...]) -> dict[str, tuple[Field[Any], Any]]:
    return {field.name: (field, kind) for kind in sections for field in fields(kind)}


def check(given: Mapping[str, Any], *sections: Any) -> Values:
    """Turn values, typed or written as text, into those of the sections' fields. None is unset.

    With no `sections` they are the engine's, and other names pass, to be checked with the method's.
    """
    known = _fields_of(sections or tuple(SECTIONS.values()))
    settings = {}
    for key, value in given.items():
        name = key.replace("-", "_")
        if name not in known and sections:
            nearest = difflib.get_close_matches(name.lower(), known, 1)
            hint = f" Did you mean {nearest[0]}?" if nearest else ""
            raise UserError(f"There is no setting called {key}.{hint}")
        if value is not None and name in known:
            settings[name] = _convert(known[name][0], value_types(known[name][1])[name], value)
        elif value is not None:
            settings[name] = value
    return settings


def _convert(field: Field[Any], kind: Any, value: Any) -> Any:
    low, high = field.metadata.get("low"), field.metadata.get("high")
    value = value[-1] if isinstance(value, Repeated) and kind not in (Names, Keywords) else value
    result: Any
    if kind is bool:
        wanted, result = "true or false", value if isinstance(value, bool) else None
    elif kind is str:
        wanted, result = "text", os.fspath(value) if isinstance(value, str | os.PathLike) else None
    elif kind == Names:
        names = value if isinstance(value, list | tuple) else [value]
        wanted = "a list of text"
        result = tuple(names) if all(isinstance(name, str) for name in names) else None
    elif kind is Keywords:
        wanted, result = "NAME=VALUE, or a table of values that TOML can hold", _keywords(value)
    elif get_origin(kind) is Literal:
        word, options = str(value).strip().lower(), {str(o).lower(): o for o in get_args(kind)}
        wanted, result = f"one of {', '.join(options)}", options.get(word)
    elif kind in NOUNS:
        bounds = [f"{word} {n:,}" for word, n in (("from", low), ("to", high)) if n is not None]
        wanted = ", ".join([NOUNS[kind], " ".join(bounds)][: 1 + bool(bounds)])
        wanted += " seconds" * (kind is Seconds and bool(bounds))
        number = _number(str(value).strip().lower(), kind)
        fits = (low is None or low <= number) and (high is None or number <= high)
        fits = fits and math.isfinite(number) and (kind is not int or number.is_integer())
        result = (int(number) if kind is int else number) if fits else None
    else:
        raise UserError(f"{field.name} must be declared as bool, int, float, str or a Literal.")
    if result is None:
        raise UserError(f"{field.name} must be {wanted}, not {value!r}.")
    return result


def _keywords(value: Any) -> Values | None:
    """As they will be read back from config.toml, so that a repeated run gets the same."""
    with contextlib.suppress(ValueError, TypeError, AttributeError):
        if not isinstance(value, Mapping):
            pairs = (word.split("=", 1) for word in ([value] if isinstance(value, str) else value))
            value = {name.strip(): _literal(text.strip()) for name, text in pairs}
        return tomllib.loads(tomlkit.dumps(dict(sorted(value.items()))))
    return None


def _literal(text: str) -> Any:
    """A value as TOML or Python writes it, or else the text itself."""
    with contextlib.suppress(ValueError):
        return tomllib.loads(f"value = {text}")["value"]
    with contextlib.suppress(ValueError, SyntaxError):
        return ast.literal_eval(text)
    return text


def _number(text: str, kind: Any) -> float:
    """NaN for what cannot be read."""
    duration = rf"({NUMBER})\s*(sec|min|[smhd])\s*"
    if kind is Seconds and re.fullmatch(f"({duration})+", text):
        return sum(float(n) * DURATIONS[unit] for n, unit in re.findall(duration, text))
    if kind is int and (size := re.fullmatch(rf"({NUMBER})\s*([kmgb]?)", text)):
        return float(Decimal(size[1]) * SIZES[size[2]])
    try:
        return float(text)
    except ValueError:
        return math.nan


def build(settings: Values) -> Config:
    """Checked settings over the defaults."""
    sections = {name: section(kind, settings) for name, kind in SECTIONS.items()}
    return Config(**sections, method={k: v for k, v in settings.items() if k not in ENGINE})


def settings_in(config: Config) -> Values:
    """Those that a run keeps."""
    kept = (part for name, part in asdict(config).items() if name != "launch")
    return {name: value for part in kept for name, value in part.items() if value not in (None, {})}


def flatten(config: Config) -> Values:
    """The same, fit to store: of code that was handed over, only the name is left."""
    return {name: _plain(value) for name, value in settings_in(config).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    return str(value) if isinstance(value, str) else value


def to_toml(settings: Values) -> str:
    return tomlkit.dumps({"format_version": FORMAT_VERSION, **settings})


def write_toml(path: Path, config: Config) -> None:
    """Changes only the values that differ, so that a user's comments and order stay."""
    wanted, stored = flatten(config), read_toml(path) if path.exists() else {}
    document = tomlkit.parse(read_text(path) if stored else "")
    document.setdefault("format_version", FORMAT_VERSION)
    keys = {key.replace("-", "_"): key for key in document}
    for name in stored.keys() - wanted.keys():
        del document[keys[name]]
    for name, value in wanted.items():
        if stored.get(name) != value:
            document[keys.get(name, name)] = value
    write_text(path, tomlkit.dumps(document))


def parse_toml(path: Path) -> Values:
    try:
        given = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path}: {error}") from None
    if (version := given.pop("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        readable = f"This Joyride reads format_version {FORMAT_VERSION}"
        raise UserError(f"{path}: {readable}, not {version!r}.")
    return given


def read_toml(path: Path) -> Values:
    given = parse_toml(path)
    try:
        return check(migrate(given))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def migrate(stored: Values) -> Values:
    return stored | {"device": "auto"} if stored.get("device") == "mps" else stored


def override(base: Values, given: Values) -> Values:
    """`given` over `base`. A budget is replaced whole, so no old bound cuts it short."""
    budget = {"steps", "time"}
    dropped = budget if budget & given.keys() else set()
    return {name: value for name, value in base.items() if name not in dropped} | given
