"""Games behind one small protocol, and what is known about particular games. Free of torch."""

import importlib
from dataclasses import replace

from ..config import GameConfig
from .game import Game
from .names import family

# By the module that holds it, which is loaded only for a game of that family.
FAMILIES = {"atari": "Atari", "retro": "Retro", "gym": "Gym"}


def make_game(config: GameConfig, seed: int) -> Game:
    """A game at its start. `config.game` is a name that `names.game_name` gave."""
    kind = family(config.game)
    return getattr(importlib.import_module(f".{kind}", __name__), FAMILIES[kind])(config, seed)


def make_exact_game(config: GameConfig) -> Game:
    """The game with nothing random in it, as routes are found and replayed."""
    return make_game(replace(config, sticky=0, noops=0), 0)
