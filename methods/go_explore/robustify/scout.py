"""What an actor plays between episodes, with no policy: standing still, and waiting to respawn."""

import random
from collections import deque
from collections.abc import Iterator, Sequence

from ..trail import Tracker
from .guide import Guide
from .waypoints import DEATH, Result, Snapshot, Stop, Waypoint

NOOP = 0
LONGEST_WAIT, LONGEST_CYCLE, LONGEST_DEATH = 32, 100, 100  # steps
SET_OFF_EVERY, LONGEST_TRY = 6, 14  # steps
REVIVAL = 2  # steps in which a new life may still stand where the old one ended: a false shortcut


class Scout:
    def __init__(self, tracker: Tracker, guide: Guide, rng: random.Random) -> None:
        self._tracker, self._guide, self._rng = tracker, guide, rng

    def wait(self, start: Snapshot, moves: Sequence[int]) -> None:
        """Stand still, through a whole cycle if there is one, and set off at several times in it.

        A policy that is paid for moving never finds by chance where it is safe to wait for a gate,
        and one that has learned to fear the gate never finds when it is safe to go.
        """
        t, guide = self._tracker, self._guide
        start.resume(t)
        midway, clock, times = self._rng.randint(4, LONGEST_WAIT), t.clock, []
        for here, step in self._hold(NOOP, LONGEST_CYCLE):
            if step == midway and here.stage in guide.order:
                guide.keep(here.stage, "waited", Snapshot.of(t))
            if (step - midway) % SET_OFF_EVERY == 0 and t.clock is not None:
                times.append(Snapshot.of(t))
            if step >= midway and t.clock == clock:
                break
        for time in times if moves else ():
            time.resume(t)
            deque(self._hold(self._rng.choice(moves), LONGEST_TRY), maxlen=0)

    def _hold(self, action: int, steps: int) -> Iterator[Stop]:
        """Repeat an action while the player lives. Near things that move, report its results."""
        t, last, points = self._tracker, None, self._tracker.points
        for step in range(steps):
            if t.points != points:  # they may be the wrong ones, and would seem to be a shortcut
                return
            if here := self._locate():
                stop = Stop(here, step)
                if last and last.waypoint.view != last.waypoint.node:
                    self._guide.note_results([Result.of(last, action, stop)])
                if here == DEATH:
                    return
                yield (last := stop)
            t.note(t.game.advance(action))

    def _locate(self) -> Waypoint | None:
        t, locator = self._tracker, self._guide.locator
        return DEATH if locator.dead(t) else locator.locate(t)

    def respawn(self) -> Waypoint | None:
        """Wait for the next life, if there is one."""
        t, guide, alive = self._tracker, self._guide, 0
        for _ in range(LONGEST_DEATH):
            if t.game.ended():
                break
            t.note(t.game.advance(NOOP))
            alive = 0 if t.dying else alive + 1
            if alive > REVIVAL and (here := guide.locator.locate(t)):
                return here
        return None
