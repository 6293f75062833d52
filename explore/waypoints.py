"""Where a player is along a route: a stage, and a node within it."""

from typing import NamedTuple

from ..config import SearchConfig
from .cells import PixelCells, digest
from .trail import Tracker, Trail

Move = tuple[int, int, int]  # (from a node, to a node, steps)
NEAR = 40, 24  # pixels across and down, within which an enemy matters


class Waypoint(NamedTuple):
    stage: int
    node: int
    situation: int = 0  # how the player stands to what moves, or 0 if nothing does


class Snapshot(NamedTuple):
    state: bytes
    trail: Trail


class Locator(NamedTuple):
    """With no `pixels`, a stage is a room with certain items and points, and a node a position.

    With them, a stage is a score, and a node a cell.
    """

    pixels: PixelCells | None

    def locate(self, t: Tracker) -> Waypoint | None:
        hazard = b""
        if self.pixels:
            stage, spot = b"%d" % t.score, b"%d" % self.pixels.key(t)
        elif t.bonus_steps:  # only time leads on from here
            stage, spot = b"%d bonus" % t.level, b"%d" % (t.bonus_steps // 4)
        elif t.position:
            stage = b"%d %d %d %d" % (t.level, t.room, t.items, t.points)
            spot = b"%d %d" % (t.position[0] // 2, t.position[1] // 2)
            hazard = _hazard(t, *t.position)
        else:
            return None
        situation = digest(stage + hazard) if hazard else 0
        return Waypoint(digest(stage), digest(stage + b" at " + spot), situation)

    def dying(self, t: Tracker) -> bool:
        return t.life_lost if self.pixels else t.dying

    def in_air(self, t: Tracker) -> bool:
        return not (self.pixels or t.bonus_steps or t.position)

    def describe(self, t: Tracker) -> str:
        score = f"score {t.score:,.0f}"
        return score if self.pixels else f"level {t.level + 1}, room {t.room}, {score}"


def _hazard(t: Tracker, x: int, y: int) -> bytes:
    if t.enemy and t.heading:
        across, down = t.enemy[0] - x, t.enemy[1] - y
        if abs(across) < NEAR[0] and abs(down) < NEAR[1]:
            return b" enemy %d %d %d %d" % (y // 4, across // 2, down // 6, t.heading)
    return b"" if t.beat is None else b" beat %d %d %d" % (x // 2, y // 4, t.beat)


def make_locator(config: SearchConfig) -> Locator:
    pixels = PixelCells(config.cell_width, config.cell_height, config.cell_depth)
    return Locator(pixels if config.cells == "pixels" else None)
