"""Where a player is along a route: a stage, and a node within it."""

from typing import NamedTuple

from ..config import SearchConfig
from .cells import PixelCells, digest
from .trail import Tracker, Trail


class Waypoint(NamedTuple):
    stage: int
    node: int


class Snapshot(NamedTuple):
    state: bytes
    trail: Trail


class Locator(NamedTuple):
    """With no `pixels`, a stage is a room with certain items and points, and a node a position.

    With them, a stage is a score, and a node a cell.
    """

    pixels: PixelCells | None

    def locate(self, t: Tracker) -> Waypoint | None:
        if self.pixels:
            stage, spot = b"%d" % t.score, b"%d" % self.pixels.key(t)
        elif t.bonus_steps:  # only time leads on from here
            stage, spot = b"%d bonus" % t.level, b"%d" % (t.bonus_steps // 4)
        elif t.position:
            stage = b"%d %d %d %d" % (t.level, t.room, t.items, t.points)
            spot = b"%d %d" % (t.position[0] // 2, t.position[1] // 2)
        else:
            return None
        return Waypoint(digest(stage), digest(stage + b" at " + spot))

    def dying(self, t: Tracker) -> bool:
        return t.life_lost if self.pixels else t.dying

    def in_air(self, t: Tracker) -> bool:
        return not (self.pixels or t.bonus_steps or t.position)

    def describe(self, t: Tracker) -> str:
        score = f"score {t.score:,.0f}"
        return score if self.pixels else f"level {t.level + 1}, room {t.room}, {score}"


def make_locator(config: SearchConfig) -> Locator:
    pixels = PixelCells(config.cell_width, config.cell_height, config.cell_depth)
    return Locator(pixels if config.cells == "pixels" else None)
