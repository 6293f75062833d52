"""Chooses a game's starts, and gathers those from which to practise what went wrong.

In a *relay*, each episode starts where the last one got to, so that they add up to a game from
reset. Such a game shows other lives and another score than the route does. A policy that never saw
them would tell stages apart by the route's digits, and be lost in a game of its own.
"""

import random
from collections import deque

from ..trail import Tracker
from .guide import Guide, Kind, Outcome
from .scout import Scout
from .waypoints import Snapshot

FALLBACK_EVERY, FALLBACKS = 2, 5  # moves between the snapshots that a failure falls back on
WAIT_CHANCE = 0.2  # of standing still where the player went on to die or stall
RESPAWN_CHANCE = 0.06  # of sitting through a death, which costs as much as a short episode
RELAY_CHANCE = 0.005  # for each episode. So relays take more of the time as the route grows
RELAY_TRIES, RELAY_RESPAWN = 4, 0.5  # at one stage, before it gives up; its `RESPAWN_CHANCE`


class StartStates:
    def __init__(self, tracker: Tracker, guide: Guide, rng: random.Random) -> None:
        self._tracker, self._guide, self._rng = tracker, guide, rng
        self._scout = Scout(tracker, guide, rng)
        self._waits: list[tuple[Snapshot, list[int]]] = []  # for the scout, after the episode
        self._fallbacks: deque[Snapshot] = deque(maxlen=FALLBACKS)
        self._moves: list[int] = []  # the actions that have led to another node
        self._in_relay = False
        self._tries = 0  # of a relay, at its present stage
        self._reached: tuple[int, Snapshot] | None = None  # the latest entry or respawn

    def pick(self) -> tuple[Snapshot | None, bool]:
        """A start (None for the game's own), and whether it makes a fair test of its stage."""
        going = self._in_relay and self._tries < RELAY_TRIES
        if going and self._reached and self._guide.standing(self._reached[0]).weight:
            self._tries += 1
            return self._reached[1], True
        self._in_relay = self._rng.random() < RELAY_CHANCE
        self._tries, self._reached = 1, None
        return (None, True) if self._in_relay else self._guide.pick(self._rng)

    def _keep(self, stage: int, kind: Kind) -> None:
        self._reached = stage, Snapshot.of(self._tracker)
        self._guide.keep(stage, kind, self._reached[1])

    def between_episodes(self) -> None:
        """The scout borrows the game, and leaves it anywhere."""
        while self._waits:
            self._scout.wait(*self._waits.pop())
        self._fallbacks.clear()
        self._moves.clear()

    def note_move(self, action: int) -> None:
        self._moves.append(action)
        if len(self._moves) % FALLBACK_EVERY == 0:
            self._fallbacks.append(Snapshot.of(self._tracker))

    def note_node(self, node: int) -> None:
        if self._tracker.clock is not None and node not in self._guide.watched:
            self._guide.watched.add(node)
            self._plan_wait(Snapshot.of(self._tracker))

    def note_entry(self, stage: int) -> None:
        self._keep(stage, "entry")
        self._tries = 1
        self._fallbacks.clear()

    def note_hold_up(self, stage: int) -> None:
        self._guide.keep(stage, "trouble", Snapshot.of(self._tracker))

    def note_failure(self, stage: int, outcome: Outcome, scored: bool) -> None:
        """Points that were `scored` in a fatal jump have not been checked against the route's."""
        chance = RELAY_RESPAWN if self._in_relay else RESPAWN_CHANCE
        if outcome == "died" and not scored and self._rng.random() < chance:
            here = self._scout.respawn()  # whole games have to carry on from there
            if here and here.stage in self._guide.order:
                self._keep(here.stage, "respawn")
        if outcome == "stalled":
            self.note_hold_up(stage)
        if len(self._fallbacks) > 1:
            self._guide.keep(stage, "trouble", self._fallbacks[0])
            if outcome != "strayed" and self._rng.random() < WAIT_CHANCE:
                self._plan_wait(self._rng.choice(self._fallbacks))

    def _plan_wait(self, start: Snapshot) -> None:
        self._waits.append((start, self._moves[-FALLBACK_EVERY * FALLBACKS :]))
