"""Finds the bytes of RAM that hold the room and the player's place, in a game with no profile.

Rooms and places can look alike, and pixel cells would join them into shortcuts that do not exist.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d

from ....envs.game import Game
from ..routes import follow
from ..trail import Tracker
from .waypoints import Locator

CUT, LEAST_CUT = 4, 0.02  # a cut changes this many times the usual share of pixels, and this share
LAG = 1  # steps by which the screen may lead or follow the byte
PROBES, HOLD = 60, 4  # places along the route at which to steer, and steps for which to
FASTEST = 16  # the most that two opposite moves part by in a step
LEAST_STEERED = 0.1  # share of the probes: the player is often in the air, or has no ladder
AXES = [("LEFT", "RIGHT")], [("UP", "DOWN"), ("FIRE", "NOOP")]  # some players only jump
LATE_SCORE = 2  # steps by which points may be counted after they were won


def with_ram_bytes(locator: Locator, game: Game, actions: bytes) -> Locator:
    """`game` is newly made, and is left so."""
    start = game.save()
    locator = locator._replace(room_byte=room_byte(follow(game, None, actions)))
    game.restore(start)
    locator = locator._replace(place_bytes=place_bytes(game, actions))
    game.restore(start)
    fleeting = _fleeting(locator, follow(game, None, actions))
    game.restore(start)
    return locator._replace(fleeting=fleeting)


def _fleeting(locator: Locator, route: Iterable[Tracker]) -> frozenset[int]:
    """Stages of a room that is entered just before points from the last one are counted.

    One that the route also stays in, on its way out, is a real stage.
    """
    marks = ((here.stage, t.points) for t in route if (here := locator.locate(t)))
    runs = [(*mark, len(list(steps))) for mark, steps in groupby(marks)]
    brief = frozenset(
        stage
        for before, (stage, points, steps), after in zip(runs, runs[1:], runs[2:], strict=False)
        if steps <= LATE_SCORE and before[1] == points < after[1]
    )
    return brief - {stage for stage, _, steps in runs if steps > LATE_SCORE}


def room_byte(route: Iterable[Tracker]) -> int | None:
    """The address that changes at most of the screen's cuts, and at few other times."""
    views = ((t.game.gray_screen().copy(), np.array(t.game.ram(), np.int16)) for t in route)
    moved, changed = [], []
    score_table: Counter[int] = Counter()
    for (screen, ram), (next_screen, next_ram) in pairwise(views):
        moved.append(np.mean(screen != next_screen))
        changed.append(np.flatnonzero(ram != next_ram))
        # Much else changes with the room, such as the walls' colour, but its number counts in ones.
        score_table.update(np.flatnonzero(abs(ram - next_ram) == 1).tolist())
    least = max(LEAST_CUT, CUT * float(np.median(moved or 0)))
    cuts = maximum_filter1d(np.array(moved) > least, 2 * LAG + 1)
    for addresses, cut in zip(changed, cuts, strict=True):
        score_table.update(dict.fromkeys(addresses.tolist(), 1 if cut else -2))
    return max(+score_table, key=score_table.__getitem__, default=None)


def place_bytes(game: Game, actions: bytes) -> tuple[int, ...]:
    """The addresses of the player's x and y, as far as there are any. `game` is newly made."""
    every, names = 1 + len(actions) // PROBES, set(game.spec.actions)
    states = [t.game.save() for t in follow(game, None, actions) if t.steps % every == 0]
    addresses = []
    for pairs in AXES if states else ():
        for pair in filter(names.issuperset, pairs):
            steered = abs(np.mean([_parting(game, state, *pair) for state in states], 0))
            if steered.max() >= LEAST_STEERED:
                addresses.append(int(steered.argmax()))
                break
    return tuple(addresses)


def _parting(game: Game, state: bytes, action: str, opposite: str) -> NDArray[np.int8]:
    """For each byte, 1 or -1 if holding the two actions draws it steadily apart, else 0."""
    gaps = held(game, state, action) - held(game, state, opposite)
    growth = np.diff(gaps, axis=0).view(np.int8)
    signs = np.sign(growth) * (abs(growth) <= FASTEST)
    return signs[0] * (signs == signs[0]).all(0)


def held(game: Game, state: bytes, action: str) -> NDArray[np.uint8]:
    """The RAM after each step."""
    game.restore(state)
    rams = []
    for _ in range(HOLD):
        game.advance(game.spec.actions.index(action))
        rams.append(np.array(game.ram()))
    return np.array(rams)
