"""As much of a profile as a map needs, made from the bytes of RAM that a run has found itself."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.stats import theilslopes

from ....envs.game import Game
from ....envs.profiles import Profile
from ..routes import follow
from .ram_bytes import AXES, HOLD, PROBES, held

MOST_CHANGED = 0.02  # share of the screen: more is a change of room, and not the player


class Axis(NamedTuple):
    """A coordinate on the screen, as a line in one byte."""

    error: float
    address: int
    slope: float
    offset: float

    def of(self, ram: memoryview) -> int:
        return round(self.slope * ram[self.address] + self.offset)


class FoundProfile(Profile):
    def __init__(self, room: int, place: tuple[int, ...], game: Game, actions: bytes) -> None:
        """`game` is newly made, and `actions` are a route through it."""
        self._room = room
        rams, spots = _sightings(game, actions)
        self._axes = [
            min([Axis(np.inf, room, 0, side / 2), *(_fit(a, rams, along) for a in place if rams)])
            for side, along in zip(game.spec.screen, np.reshape(spots, (-1, 2)).T, strict=True)
        ]

    def room(self, ram: memoryview) -> int:
        return ram[self._room]

    def position(self, ram: memoryview) -> tuple[int, int]:
        down, across = self._axes
        return across.of(ram), down.of(ram)

    def dying(self, ram: memoryview) -> bool:
        return False

    def items(self, ram: memoryview) -> int:
        return 0


def _sightings(game: Game, actions: bytes) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """RAM, and the player's (y, x): where the screen differs after opposite actions."""
    every, rams, spots = 1 + len(actions) // PROBES, [], []
    states = [t.game.save() for t in follow(game, None, actions) if t.steps % every == 0]
    names = [name for pairs in AXES for name in pairs[0] if name in game.spec.actions]
    for state in states:
        ends = [(held(game, state, name)[HOLD - 1], game.gray_screen().copy()) for name in names]
        for (ram, screen), (other_ram, other_screen) in combinations(ends, 2):
            if 0 < (changed := screen != other_screen).mean() < MOST_CHANGED:
                rams.append(ram / 2 + other_ram / 2)
                spots.append(np.median(np.argwhere(changed), axis=0))
    return rams, spots


def _fit(address: int, rams: list[np.ndarray], coordinates: np.ndarray) -> Axis:
    values = np.array(rams)[:, address]
    slope = theilslopes(coordinates, values).slope if np.ptp(values) else 0.0
    offset = float(np.median(coordinates - slope * values))
    return Axis(float(abs(coordinates - slope * values - offset).mean()), address, slope, offset)
