"""Cells: which states count as the same. A new kind is a class with `Cells`' members."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numba
import numpy as np

from ..envs.game import Pixels
from .trail import Tracker


class Region(NamedTuple):
    """Cells that are explored together. Selection favours regions with more progress."""

    progress: float
    area: int  # the same for one room, whatever the player has done
    variant: int  # tells apart regions that are otherwise alike


class Cells(Protocol):
    @property
    def margin(self) -> int:
        """Steps that the player must live on for a state to count as not dying."""

    def dying(self, tracker: Tracker) -> bool: ...

    def key(self, tracker: Tracker) -> int | None:
        """The cell that the game is in, or None if this is no state to return to."""

    def region(self, tracker: Tracker) -> Region: ...


def digest(data: bytes) -> int:
    """A 63-bit key that is the same in every process, unlike `hash`."""
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest()) >> 1


@dataclass(frozen=True)
class RamCells:
    """The square that the player stands on, with what it carries and where it found things."""

    margin = 0

    def dying(self, t: Tracker) -> bool:
        return t.dying

    def key(self, t: Tracker) -> int | None:
        if t.position is None:
            return None
        x, y = t.position
        clock = t.bonus_steps // 16  # scores in a bonus room only compare at equal times
        return digest(b"%d %d %d %d %d %d %d" % (t.level, t.room, t.items, t.finds, x // 8, y // 8, clock))

    def region(self, t: Tracker) -> Region:
        # An item still in hand is worth more than one spent, which may have been wasted.
        progress = 1000 * t.level + 2 * t.finds.bit_count() + t.items.bit_count()
        return Region(progress, 1000 * t.level + t.room, digest(b"%d %d" % (t.items, t.finds)))


@dataclass(frozen=True)
class PixelCells:
    """The screen, shrunk to a few squares of a few grays."""

    width: int
    height: int
    depth: int
    margin = 4

    def dying(self, t: Tracker) -> bool:
        return t.life_lost

    def key(self, t: Tracker) -> int:
        return digest(_shrink(t.game.gray_screen(), self.height, self.width, self.depth).tobytes())

    def region(self, t: Tracker) -> Region:
        return Region(t.score, 0, 0)

    def scaled(self, notches: int) -> "PixelCells":
        """Finer cells for positive `notches`, coarser for negative."""
        factor = 1.2**notches
        width, height = (min(80, max(1, round(n * factor))) for n in (self.width, self.height))
        return PixelCells(width, height, min(256, max(2, round(self.depth * factor))))


@numba.njit(cache=True)
def _shrink(gray: Pixels, height: int, width: int, depth: int) -> Pixels:
    rows, columns = gray.shape
    small = np.empty((height, width), np.uint8)
    band = np.empty(columns, np.uint16)
    for i in range(height):
        top, bottom = i * rows // height, (i + 1) * rows // height
        band[:] = 0
        for y in range(top, bottom):
            for x in range(columns):
                band[x] += gray[y, x]
        for j in range(width):
            left, right = j * columns // width, (j + 1) * columns // width
            area = (bottom - top) * (right - left)
            small[i, j] = np.int64(band[left:right].sum()) * depth // (256 * area)
    return small
