"""Where a player is along a route: a stage, and a node within it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.game import Spec
from ....envs.profiles import Profile
from ..cells import PixelCells, digest, sized_cells
from ..settings import SearchSettings
from ..trail import Tracker, Trail

FAILED = 0  # in place of a node or a state
SPARE_ACTION = 0.02  # how much an action is liked if the profile says that others are enough
NEAR, CLOSE = 40, 24  # pixels within which an enemy matters: across; down, or beside a clock


class Waypoint(NamedTuple):
    stage: int
    node: int
    state: int  # its situation: how the player stands to what moves. If nothing does, the node
    view: int  # the same, as far as a few frames can show it


DEATH = Waypoint(-1, FAILED, FAILED, FAILED)


class Stop(NamedTuple):
    waypoint: Waypoint
    step: int


class Result(NamedTuple):
    """What came of one action."""

    node: int
    state: int
    view: int
    end: int
    end_state: int
    end_view: int
    action: int
    steps: int

    @classmethod
    def of(cls, start: Stop, action: int, end: Stop) -> "Result":
        return cls(*start.waypoint[1:], *end.waypoint[1:], action, end.step - start.step)


class Snapshot(NamedTuple):
    state: bytes
    trail: Trail

    @classmethod
    def of(cls, tracker: Tracker) -> "Snapshot":
        return cls(tracker.game.save(), tracker.trail())

    def resume(self, tracker: Tracker) -> None:
        tracker.game.restore(self.state)
        tracker.game.reseed()
        tracker.begin(self.trail)


class Locator(NamedTuple):
    """With a profile, a stage is a room with certain items and points, and a node a position.

    With none, a stage is the points alone, and a node one of the `pixels`.
    """

    pixels: PixelCells | None
    found: Profile | None = None  # in place of a profile that the actors have

    def stage(self, t: Tracker) -> int:
        return digest(self._stage(t))

    def _stage(self, t: Tracker) -> bytes:
        if self.pixels:
            return b"%d" % t.points
        if t.bonus_steps:
            return b"%d bonus" % t.level
        return b"%d %d %d %d" % (t.level, t.room, t.items, t.points)

    def locate(self, t: Tracker) -> Waypoint | None:
        hazard = None
        if self.pixels:
            spot = b"%d" % self.pixels.key(t)
        elif t.bonus_steps:  # only time leads on from here
            spot = b"%d" % (t.bonus_steps // 4)
        elif t.position:
            spot = b"%d %d" % (t.position[0] // 2, t.position[1] // 2)
            hazard = _hazard(t, *t.position)
        else:
            return None
        stage = self._stage(t)
        node = digest(stage + b" at " + spot)
        state, view = (digest(stage + part) for part in hazard) if hazard else (node, node)
        return Waypoint(digest(stage), node, state, view)

    def dead(self, t: Tracker) -> bool:
        return t.dying or t.game.ended()

    def in_air(self, t: Tracker) -> bool:
        return not (self.pixels or t.bonus_steps or t.position)

    def describe(self, t: Tracker) -> str:
        score = f"score {t.score:,.0f}"
        where = "" if self.pixels else f"room {t.room}, "
        return f"level {t.level + 1}, " * (not self.pixels and not self.found) + where + score


def _hazard(t: Tracker, x: int, y: int) -> tuple[bytes, bytes] | None:
    """The situation, and the view of it."""
    if t.beat is None or t.clock is None:
        return _enemy(t, x, y, NEAR)
    # An enemy can be dodged on sight. Only the clock tells that a floor cannot be crossed in time.
    spot = b" %d %d" % (x // 2, y // 4)
    enemy = _enemy(t, x, y, CLOSE)
    seen = enemy[1] + b" %d" % (x // 16) if enemy else spot
    return spot + b" clock %d" % t.clock, seen + b" beat %d" % t.beat


def _enemy(t: Tracker, x: int, y: int, within: int) -> tuple[bytes, bytes] | None:
    if not (t.enemy and t.heading):
        return None
    across, down = t.enemy[0] - x, t.enemy[1] - y
    if abs(across) >= within or abs(down) >= CLOSE:
        return None
    # A network misjudges the gap by a pixel. So does the view, or it would advise the very first
    # moment at which a jump is safe.
    judged = across + t.steps % 3 - 1
    enemy = b" enemy %d %d %d" % (y // 4, down // 6, t.heading)
    return enemy + b" at %d" % (across // 2), enemy + b" about %d" % (judged // 2)


def action_prior(spec: Spec, profile: Profile | None) -> NDArray[np.float32]:
    enough = (profile and profile.actions) or spec.actions
    prior = np.array([1 if name in enough else SPARE_ACTION for name in spec.actions], np.float32)
    return prior / prior.sum()


def make_locator(config: SearchSettings) -> Locator:
    return Locator(sized_cells(config))
