"""Games behind one small protocol, and what is known about particular games. Free of torch."""

from dataclasses import replace

from ..config import GameConfig
from .atari import Atari
from .game import Game


def make_game(config: GameConfig, seed: int) -> Game:
    """A game at its start. `config.game` is a name that `names.game_name` gave."""
    return Atari(config, seed)


def make_exact_game(config: GameConfig) -> Game:
    """The game with nothing random in it, as routes are found and replayed."""
    return make_game(replace(config, sticky=0, noops=0), 0)
