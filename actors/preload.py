"""Imported by the fork server, so that an actor is born with its modules and compiled code."""

import gc

import numpy as np

from ..config import GameConfig
from ..envs import make_game
from . import process  # noqa: F401
from .group import sample

make_game(GameConfig("Pong"), 0)
sample(np.ones((1, 2), np.float32), np.ones(1), np.zeros(1))
gc.freeze()  # a collection in an actor would otherwise copy every page that it shares
