"""Finds which byte of RAM numbers the rooms, in a game that has no profile.

Rooms can look alike, and pixel cells would join them into shortcuts that do not exist.
"""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from scipy.ndimage import maximum_filter1d

from .trail import Tracker

CUT, LEAST_CUT = 4, 0.02  # a cut changes this many times the usual share of pixels, and this share
LAG = 1  # steps by which the screen may lead or follow the byte


def room_byte(route: Iterable[Tracker]) -> int | None:
    """The address that changes at most of the screen's cuts, and at few other times."""
    views = ((t.game.gray_screen().copy(), np.array(t.game.ram(), np.int16)) for t in route)
    moved, changed = [], []
    merits: Counter[int] = Counter()
    for (screen, ram), (next_screen, next_ram) in pairwise(views):
        moved.append(np.mean(screen != next_screen))
        changed.append(np.flatnonzero(ram != next_ram))
        # Much else changes with the room, such as the walls' colour, but its number counts in ones.
        merits.update(np.flatnonzero(abs(ram - next_ram) == 1).tolist())
    least = max(LEAST_CUT, CUT * float(np.median(moved or 0)))
    cuts = maximum_filter1d(np.array(moved) > least, 2 * LAG + 1)
    for addresses, cut in zip(changed, cuts, strict=True):
        merits.update(dict.fromkeys(addresses.tolist(), 1 if cut else -2))
    return max(+merits, key=merits.__getitem__, default=None)
