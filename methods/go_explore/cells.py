"""Cells: which states count as the same. A new kind is a class with `Cells`' members."""

import hashlib
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from ...envs.game import Pixels
from ...system.compiled import compiled
from .novelty import Buckets, NoveltyTable, scene_of, squares_of
from .settings import SearchSettings
from .trail import Tracker

NOVEL = 1  # the bit of a pixel cell's area that says that it showed a new feature, its key less 1
END = 2**62  # the key of the cell in which a game has ended with a gain. Nothing starts there
COUNT_EVERY = 8  # steps: a feature is counted about once for each time that the player passes it


class Look(NamedTuple):
    key: int | None  # of the cell that the game is in; None if this is no state to return to
    scene: int = 0
    news: Buckets = np.empty(0, np.uint32)  # new features, which make it a cell of its own


class Cells(Protocol):
    @property
    def margin(self) -> int:
        """Steps that the player must live on for a state to count as not dying."""

    def dying(self, tracker: Tracker) -> bool: ...

    def standing(self, tracker: Tracker, scene: int) -> tuple[float, int]:
        """How far along in the game this is, and its area: a spot or a scene, with any items."""

    def look(self, tracker: Tracker, novelty: NoveltyTable) -> Look: ...


def digest(data: bytes) -> int:
    """A 63-bit key that is the same in every process, unlike `hash`."""
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest()) >> 1


def _phase(t: Tracker) -> int:
    """Gates and floors come and go, and the quickest arrival is seldom the well-timed one."""
    # A gate may leave only three steps in which to set off.
    return t.steps // 8 % 4 if t.clock is None else t.clock // 2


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
        # In a bonus room, scores only compare at equal times.
        time = t.bonus_steps // 16 if t.bonus_steps else _phase(t)
        # With the loot, opening one of two doors does not hide the other.
        where = t.level, t.room, x // 8, y // 8
        return digest(b"%d " * 8 % (*where, t.items, t.finds, t.loot(), time))

    def standing(self, t: Tracker, scene: int) -> tuple[float, int]:
        # An item still in hand is worth more than one spent, which may have been wasted.
        progress = 1000 * t.level + 2 * t.finds.bit_count() + t.items.bit_count()
        x, y = t.position or (0, 0)
        return progress, digest(b"%d " * 4 % (t.level, t.room, x // 16, y // 16))

    def look(self, t: Tracker, novelty: NoveltyTable) -> Look:
        return Look(self.key(t))


@dataclass(frozen=True)
class PlaceCells:
    """The square that the player stands on, by a found profile. Points tell the progress."""

    room_bytes: tuple[int, ...]  # every candidate, so that no new room is taken for a known one
    margin = 4

    def dying(self, t: Tracker) -> bool:
        return t.life_lost

    def standing(self, t: Tracker, scene: int) -> tuple[float, int]:
        return t.points, scene

    def look(self, t: Tracker, novelty: NoveltyTable) -> Look:
        if t.position is None:
            return Look(None)
        ram, (x, y) = t.game.ram(), t.position
        room = digest(bytes(ram[address] for address in self.room_bytes)) & ~NOVEL
        return Look(digest(b"%d " * 5 % (t.points, room, x // 8, y // 8, _phase(t))), room)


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
        return self._key(t.game.gray_screen())

    def _key(self, gray: Pixels) -> int:
        height, width = min(self.height, len(gray)), min(self.width, gray.shape[1])
        return digest(_shrink(gray, height, width, self.depth).tobytes())

    def standing(self, t: Tracker, scene: int) -> tuple[float, int]:
        return t.score, scene

    def look(self, t: Tracker, novelty: NoveltyTable) -> Look:
        gray = t.game.gray_screen()
        squares = squares_of(gray)
        scene = scene_of(squares)
        news = novelty.new_in(
            squares, scene ^ _phase(t) << 32, t.score, count=t.steps % COUNT_EVERY == 0
        )
        return Look(self._key(gray), scene, news)

    def scaled(self, notches: int) -> Self:
        """Finer cells for positive `notches`, coarser for negative."""
        # Mostly by depth: more grays show a small player, more squares mostly show more enemies.
        factor = 1.25 ** int(notches / 3)
        width, height = (min(80, max(1, round(n * factor))) for n in (self.width, self.height))
        depth = min(256, max(2, round(self.depth * 2 ** (notches / 2))))
        return replace(self, width=width, height=height, depth=depth)


@dataclass(frozen=True)
class ObservationCells(PixelCells):
    """For a Gymnasium environment: its own cells or, for a picture that has none, pixel cells."""

    margin = 0

    def key(self, t: Tracker) -> int:
        game: Any = t.game
        return super().key(t) if (own := game.cell(self.depth)) is None else digest(own)

    def standing(self, t: Tracker, scene: int) -> tuple[float, int]:
        return t.points, scene  # by the score, a cost for each step would put the start first

    def look(self, t: Tracker, novelty: NoveltyTable) -> Look:
        return Look(self.key(t))


def sized_cells(config: SearchSettings) -> PixelCells:
    """Those that need no profile, at the size that the settings give."""
    kind = ObservationCells if config.cells == "observation" else PixelCells
    return kind(config.cell_width, config.cell_height, config.cell_depth)


@compiled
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
