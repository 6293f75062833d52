"""Gathers, from an actor's episodes, the starts from which to practise what went wrong."""

import random
from collections import deque

from ..trail import Tracker
from .guide import Guide, Outcome
from .scout import Scout
from .waypoints import Snapshot

FALLBACK_EVERY, FALLBACKS = 2, 5  # moves between the snapshots that a failure falls back on
WAIT_CHANCE = 0.2  # of standing still where the player went on to die or stall
RESPAWN_CHANCE = 0.06  # of sitting through a death, which costs as much as a short episode


class StartStates:
    def __init__(self, tracker: Tracker, guide: Guide, rng: random.Random) -> None:
        self._tracker, self._guide, self._rng = tracker, guide, rng
        self._scout = Scout(tracker, guide, rng)
        self._waits: list[tuple[Snapshot, list[int]]] = []  # for the scout, after the episode
        self._fallbacks: deque[Snapshot] = deque(maxlen=FALLBACKS)
        self._moves: list[int] = []  # the actions that have led to another node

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
        self._guide.keep(stage, "entry", Snapshot.of(self._tracker))
        self._fallbacks.clear()

    def note_failure(self, stage: int, outcome: Outcome, scored: bool) -> None:
        """Points that were `scored` in a fatal jump have not been checked against the route's."""
        if outcome == "died" and not scored and self._rng.random() < RESPAWN_CHANCE:
            self._scout.respawn()
        if len(self._fallbacks) > 1:
            self._guide.keep(stage, "trouble", self._fallbacks[0])
            if outcome != "strayed" and self._rng.random() < WAIT_CHANCE:
                self._plan_wait(self._rng.choice(self._fallbacks))

    def _plan_wait(self, start: Snapshot) -> None:
        self._waits.append((start, self._moves[-FALLBACK_EVERY * FALLBACKS :]))
