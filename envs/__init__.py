"""Games behind one small protocol, and what is known about particular games. Free of torch."""

import contextlib
import importlib
import random
import traceback
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..config import GameConfig, UserError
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


def try_game(config: GameConfig) -> Game:
    """A game that has made one step and is closed. If it cannot, the error is one line."""
    with seeded_globals(0), blaming(config.game), contextlib.closing(make_game(config, 0)) as game:
        game.step(np.zeros(*game.spec.action).tolist())
    return game


@contextlib.contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Turns an exception in other people's code into one line that says where it was raised."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        text = f"{type(error).__name__}: {' '.join(str(error).split())}"
        if "expected 5, got 4" in text:
            text += ". step() must return (observation, reward, terminated, truncated, info)"
        raise UserError(f"{culprit} raised {text} ({where.filename}:{where.lineno})") from error


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seeds `random` and `np.random`, which many environments use, and then restores them."""
    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])
