"""Scripts for play.py: which policy or action plays, and for how long.

hop = RIGHT for 3, RIGHTFIRE    # a named sequence
hop for 2                       # twice
explorer for 200                # a policy, for 200 steps
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..config import UserError
from ..system.files import read_text

Turn = str | int  # a policy's name, or an action


class Item(NamedTuple):
    what: "Turn | list[Item]"
    times: int | None  # None for the rest of the game


def read_script(path: Path, policies: list[str], actions: tuple[str, ...]) -> list[Item]:
    lines = read_text(path).splitlines()
    known: dict[str, Turn | list[Item]] = {name.lower(): n for n, name in enumerate(actions)}
    known |= {name.lower(): name for name in policies}
    script: list[Item] = []
    for number, line in enumerate(lines, 1):
        name, defines, body = line.partition("#")[0].lower().rpartition("=")
        try:
            items = [_item(text.strip(), known) for text in body.split(",") if text.strip()]
            if not defines:
                script += items
            elif len(name.split()) != 1 or "=" in name or not items:
                raise UserError("Name a sequence as in: hop = RIGHT for 3, FIRE")
            elif name.strip() in known:
                raise UserError(f"{name.strip()} is taken.")
            else:
                known[name.strip()] = items
        except UserError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    if not script:
        raise UserError(f"{path} plays nothing.")
    return script


def _item(text: str, known: dict[str, Turn | list[Item]]) -> Item:
    if not (match := re.fullmatch(r"(\S+)(?:\s+for\s+([1-9]\d{0,8})(?:\s+steps?)?)?", text)):
        raise UserError(f"Expected NAME or NAME for 10, not {text!r}.")
    if match[1] not in known:
        raise UserError(f"There is no {match[1]!r}. There are: {', '.join(known)}.")
    what = known[match[1]]
    return Item(what, int(match[2]) if match[2] else None if isinstance(what, str) else 1)


def turns(items: list[Item]) -> Iterator[Turn]:
    for what, times in items:
        for _ in itertools.count() if times is None else range(times):
            yield from turns(what) if isinstance(what, list) else [what]
