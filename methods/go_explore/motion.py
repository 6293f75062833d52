"""Finds the nearest enemy on the screen, for a profile that cannot tell: it is whatever moves."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from ...envs.game import Pixels
from ...system.compiled import compiled

REACH = 44, 28  # pixels across and down, within which to look
BODY = 6, 12  # the same, of the player's own
SCENERY, MEMORY = 0.2, 0.02  # a pixel that changes this often is no enemy; the rate of that mean
Point = tuple[int, int]


class MotionSensor:
    def __init__(self) -> None:
        self._last: tuple[Pixels, Point] | None = None

    def forget(self) -> None:
        """The next screen does not follow from the last."""
        self._last = None

    def nearest(self, screen: Pixels, room: int, player: Point) -> Point | None:
        last, self._last = self._last, (screen.copy(), player)
        found = last and _nearest(screen, player, *last, _restlessness(room, screen.shape))
        return None if found == (-1, -1) else found


@cache
def _restlessness(room: int, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """How often each pixel of a room changes. All the games of an actor count in one table."""
    return np.zeros(shape, np.float32)


@compiled
def _nearest(
    screen: Pixels, player: Point, before: Pixels, was: Point, restless: NDArray[np.float32]
) -> Point:
    (px, py), (height, width) = player, screen.shape
    least, found = 10**9, (-1, -1)
    for y in range(max(0, py - REACH[1]), min(height, py + REACH[1])):
        for x in range(max(0, px - REACH[0]), min(width, px + REACH[0])):
            beside = min(abs(x - px), abs(x - was[0])) > BODY[0]
            if beside or min(abs(y - py), abs(y - was[1])) > BODY[1]:
                changed = screen[y, x] != before[y, x]
                restless[y, x] += MEMORY * (changed - restless[y, x])
                distance = (x - px) ** 2 + (y - py) ** 2
                if changed and restless[y, x] < SCENERY and distance < least:
                    least, found = distance, (x, y)
    return found
