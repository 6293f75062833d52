"""What a sweep is to run: lists of settings to cross, and ranges to search."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import fields
from functools import cache
from typing import Any, NamedTuple

from ..config import Keywords, LaunchConfig, Names, UserError, Values
from ..envs.names import game_name
from ..methods import built_in, method_named
from ..runtime.settings.values import ENGINE, SECTIONS, check, value_types

RANGE = re.compile(r"\s*(log:)?(-?\.?\d[\w.+-]*?)\.\.(-?\.?\d[\w.+-]*)\s*")
PLURALS = {"games": "game", "seeds": "seed", "methods": "method"}
KINDS = {name: kind for part in SECTIONS.values() for name, kind in value_types(part).items()}


class Range(NamedTuple):
    low: Any
    high: Any
    log: bool


def standard_names(given: Values) -> Values:
    named = ((name.replace("-", "_"), value) for name, value in given.items())
    return {PLURALS.get(name, name): value for name, value in named}


def from_words(flags: dict[str, list[str | bool]]) -> Values:
    """The words after each flag, as a file would have them."""
    given: Values = {}
    for name, words in standard_names(flags).items():
        if KINDS.get(name) is Keywords:  # a name that is given several times is swept
            groups: dict[str, list[str]] = {}
            for word in words:
                groups.setdefault(str(word).partition("=")[0], []).append(word)
            given[name] = [list(one) for one in itertools.product(*groups.values())]
        else:
            given[name] = [{"true": True, "false": False}.get(str(w).lower(), w) for w in words]
    return given


def digest(settings: Values) -> str:
    kept = {name: value for name, value in settings.items() if name != "allow"}
    return hashlib.sha256(json.dumps(kept, sort_keys=True).encode()).hexdigest()[:8]


class Plan:
    def __init__(self, given: Values) -> None:
        if mine := given.keys() & {field.name for field in fields(LaunchConfig)} - {"allow"}:
            raise UserError(f"A sweep takes no {min(mine)}. It keeps its runs in --sweep-dir.")
        if "game" not in given:
            raise UserError("Name a game or several, as in --game Pong Breakout.")
        # Seeds come first, so that an unfinished sweep has some of everything.
        self.lists: dict[str, list[Any]] = {"seed": [0], "game": [], "method": ["auto"]}
        self.lists |= {name: values_of(name, value) for name, value in given.items()}
        self.lists["game"] = [game_name(check({"game": g})["game"]) for g in self.lists["game"]]
        self.lists["seed"] = [seed for value in self.lists["seed"] for seed in _seeds(value)]
        self.lists["method"] = [check({"method": m})["method"] for m in self.lists["method"]]
        self.ranges: dict[str, Range] = {}
        for name, values in list(self.lists.items()):
            if len(values) == 1 and (match := RANGE.fullmatch(str(values[0]))):
                self.ranges[name] = self._range(name, match)
                del self.lists[name]
            else:
                checked = [self._checked(name, value) for value in values]
                self.lists[name] = [v for n, v in enumerate(checked) if v not in checked[:n]]
        self.varied = [*(name for name, own in self.lists.items() if len(own) > 1), *self.ranges]

    def _checked(self, name: str, value: Any) -> Any:
        own = () if name in ENGINE else [s for m in self.lists["method"] for s in _settings_of(m)]
        return check({name: value}, *SECTIONS.values(), *own)[name]

    def _range(self, name: str, match: re.Match[str]) -> Range:
        low, high = (self._checked(name, end) for end in (match[2], match[3]))
        if isinstance(low, str) or not low < high or (match[1] and low <= 0):
            raise UserError(f"{name}: a range must rise, and a log: range from above 0.")
        return Range(low, high, bool(match[1]))

    def runs(self, chosen: Values) -> Iterator[Values]:
        """Each crossing of the lists that are not `chosen`. A method gets only its own settings."""
        seen = set()
        lists = self.lists | {name: [value] for name, value in chosen.items()}
        for values in itertools.product(*lists.values()):
            settings = dict(zip(lists, values, strict=True))
            if strange := settings.keys() - ENGINE:
                strange -= {f.name for s in _settings_of(settings["method"]) for f in fields(s)}
            settings = {name: value for name, value in settings.items() if name not in strange}
            if (key := digest(settings)) not in seen:
                seen.add(key)
                yield settings


@cache
def _settings_of(method: str) -> list[Any]:
    """Only a sweep that names a method's own setting waits for this to load torch."""
    kinds = [kind for _, kind in built_in()] if method == "auto" else [method_named(method)]
    return [kind.Settings for kind in kinds]


def values_of(name: str, value: Any) -> list[Any]:
    """For a setting that takes a list itself, only a list of lists or of tables is swept."""
    if not isinstance(value, list):
        return [value]
    if KINDS.get(name) in (Names, Keywords) and all(isinstance(item, str) for item in value):
        return [value]
    if not value:
        raise UserError(f"{name} has no value.")
    return value


def _seeds(value: Any) -> list[Any]:
    if not (match := RANGE.fullmatch(str(value))):
        return [value]
    first, last = (check({"seed": end})["seed"] for end in (match[2], match[3]))
    return list(range(min(first, last), max(first, last) + 1))
