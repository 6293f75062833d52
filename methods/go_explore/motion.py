"""Finds the nearest enemy on the screen, for a profile that cannot tell: it is whatever moves."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from ...envs.game import Pixels
from ...system.compiled import compiled

REACH = 44, 28  # pixels across and down, within which to look
BODY = 6, 12  # the same, of the player's own
SCENERY, MEMORY = 0.2, 0.02  # a pixel that changes this often is no enemy; the rate of that mean
Point = tuple[int, int]


class MotionSensor:
    def __init__(self, screen: tuple[int, int]) -> None:
        self._restless: dict[int, NDArray[np.float32]] = defaultdict(
            lambda: np.zeros(screen, np.float32)
        )
        self._before = np.zeros(screen, np.uint8)
        self._player: Point | None = None

    def forget(self) -> None:
        """The next screen does not follow from the last."""
        self._player = None

    def nearest(self, screen: Pixels, room: int, player: Point) -> Point | None:
        found = None
        if self._player:
            found = _nearest(screen, self._before, self._restless[room], player, self._player)
        self._before[:], self._player = screen, player
        return found if found != (-1, -1) else None


@compiled
def _nearest(
    screen: Pixels, before: Pixels, restless: NDArray[np.float32], player: Point, was: Point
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
