"""route.json: the actions that play a game from reset, when nothing in it is left to chance."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..config import RULES, GameConfig, UserError
from ..system.files import read_text, write_text
from .names import game_name
from .plugins import module_in

VERSION = 1


def write_route(path: Path, game: GameConfig, score: float, actions: Sequence[int]) -> None:
    rules = {name: getattr(game, name) for name in RULES}
    write_text(
        path, json.dumps({"version": VERSION, **rules, "score": score, "actions": [*actions]})
    )


def read_route(path: Path, game: GameConfig, choices: int) -> bytes:
    """Its actions, if it is a route for this game, which has that many `choices` of action."""
    try:
        route = json.loads(read_text(path))
        if route.get("version", VERSION) > VERSION:
            raise UserError(f"{path} is from a newer Joyride (format {route['version']}).")
        actions, its_game = bytes(list(route["actions"])), _id(route["game"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        wanted = 'JSON with a "game" and a list of "actions"'
        raise UserError(f"{path} is not a route, which is {wanted}.") from error
    if its_game != _id(game.game):
        raise UserError(f"{path} is a route for {route['game']}, not for {game.game}.")
    for name in RULES[1:]:
        theirs, ours = route.get(name, getattr(GameConfig, name)), getattr(game, name)
        if json.dumps(theirs, sort_keys=True) != json.dumps(ours, sort_keys=True):
            raise UserError(f"{name} is {theirs} in {path}, and cannot be {ours}.")
    if max(actions, default=0) >= choices:
        raise UserError(f"{path} has action {max(actions)}, and the game's are 0 to {choices - 1}.")
    return actions


def _id(game: str) -> str:
    """The same however the game's name, or the way to its module, is written."""
    return game.rpartition(":")[2] if module_in(game) else game_name(game)
