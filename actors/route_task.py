"""Following a route: start anywhere along it, and be paid for getting nearer its end."""

import random
from collections import deque

from ..config import RouteConfig
from ..envs.game import Game
from ..envs.profiles import Profile
from ..explore.guide import Guide, Outcome
from ..explore.trail import Tracker, Trail
from ..explore.waypoints import Locator, Snapshot, Waypoint

NOOP = 0
POINT_PAY = 0.5  # for any step that scores
LARGEST_MOVE = 40  # steps of distance that one move can be paid for
FALLBACK_EVERY, FALLBACKS = 2, 8  # moves between the snapshots that a failure falls back on
WAIT_CHANCE, LONGEST_WAIT = 0.3, 32  # steps
RESPAWN_CHANCE = 0.1  # of sitting through a death, which costs as much as a short episode
LONGEST_DEATH = 100  # steps
REVIVAL = 2  # steps in which a new life may still stand where the old one ended: a false shortcut


class RouteTask:
    learned_from = True
    temperature = 1.0

    def __init__(
        self,
        game: Game,
        profile: Profile | None,
        locator: Locator,
        guide: Guide,
        config: RouteConfig,
        seed: int,
    ) -> None:
        self.game, self._locator, self._guide, self._config = game, locator, guide, config
        self._tracker, self._rng = Tracker(game, profile), random.Random(seed)

    def restart(self) -> None:
        snapshot, self._fair = self._guide.pick(self._rng)
        if snapshot:
            self._restore(snapshot)
            self._tracker.note(self.game.step(NOOP))  # a state does not hold its screen
        else:
            self.game.reset()
            self._tracker.begin(Trail())
        self._began = self._advanced = self._tracker.steps
        self._stage: int | None = None  # the furthest on the way that this episode has been in
        self._node: int | None = None  # the last one with a known distance
        self._nearest: int | None = None
        self._moves: list[tuple[int, int, int]] = []
        self._last: tuple[int, int] | None = None  # (node, step), known or not
        self._fallbacks: deque[Snapshot] = deque(maxlen=FALLBACKS)
        self._moves_made = 0
        if waypoint := self._locator.locate(self._tracker):
            self._arrive(waypoint)
            if not snapshot:
                self._guide.keep(waypoint.stage, "entry", self._snapshot())

    def step(self, action: int) -> tuple[float, bool, bool]:
        tracker, config = self._tracker, self._config
        points = self.game.step(action)
        tracker.note(points)
        if self._locator.dying(tracker) or self.game.ended():
            self._fail("died")
            return -config.failure_penalty, True, False
        pay, stage = POINT_PAY * (points > 0), self._stage
        if waypoint := self._locator.locate(tracker):
            if not self._guide.on_route(waypoint.stage):
                self._fail("strayed")
                return -config.failure_penalty, True, False
            pay += config.progress_pay * self._arrive(waypoint)
            if self._guide.distances.get(waypoint.node) == 0:
                self._conclude("passed")
                return pay + POINT_PAY, True, False
        stalled = tracker.steps - self._advanced > config.patience
        if stalled:
            self._fail("stalled")
        # Cut only between stages, so that long and short attempts count alike.
        cut = stalled or (
            self._stage != stage and tracker.steps - self._began > config.episode_steps
        )
        return pay, cut, cut

    def _arrive(self, waypoint: Waypoint) -> float:
        """Take note of a waypoint. Returns how much nearer the route's end the player has come."""
        guide, steps, (stage, node) = self._guide, self._tracker.steps, waypoint
        self._enter(stage)
        if self._last and self._last[0] != node:
            self._moves.append((self._last[0], node, steps - self._last[1]))
            self._moves_made += 1
            if self._moves_made % FALLBACK_EVERY == 0:
                self._fallbacks.append(self._snapshot())
        self._last = node, steps
        distance = guide.distances.get(node)
        if distance is None:
            return 0
        # Moves are only worth knowing once they have led somewhere known.
        guide.note_moves(self._moves)
        self._moves = []
        # Looked up afresh, because the distances may have been revised since the last step.
        if distance < guide.distances.get(self._nearest, distance + 1):  # type: ignore[arg-type]
            self._nearest, self._advanced = node, steps
        before, self._node = guide.distances.get(self._node, distance), node  # type: ignore[arg-type]
        return min(before - distance, LARGEST_MOVE)

    def _enter(self, stage: int) -> None:
        order = self._guide.order
        if stage in order and order[stage] > order.get(self._stage, -1):  # type: ignore[arg-type]
            if self._stage is not None:
                self._conclude("passed")
                self._guide.keep(stage, "entry", self._snapshot())
                self._fair = True
                self._fallbacks.clear()
            self._stage = stage

    def _conclude(self, outcome: Outcome) -> None:
        if self._fair and self._stage is not None:
            self._guide.note_outcome(self._stage, outcome)

    def _fail(self, outcome: Outcome) -> None:
        self._conclude(outcome)
        if self._stage is None:
            return
        if outcome == "died" and self._rng.random() < RESPAWN_CHANCE:
            self._respawn()
        if len(self._fallbacks) > 1 and self._fair:
            self._guide.keep(self._stage, "trouble", self._fallbacks[0])
            if outcome == "died" and self._rng.random() < WAIT_CHANCE:
                self._wait(self._stage, self._rng.choice(self._fallbacks))

    def _wait(self, stage: int, start: Snapshot) -> None:
        """Stand still where the player went on to die, and keep the result if it lives.

        A policy that is paid for moving never finds by chance that it should wait for a gate.
        """
        self._restore(start)
        for _ in range(self._rng.randint(4, LONGEST_WAIT)):
            self._tracker.note(self.game.advance(NOOP))
            if self._locator.dying(self._tracker) or self.game.ended():
                return
        if (at := self._locator.locate(self._tracker)) and at.stage == stage:
            self._guide.keep(stage, "waited", self._snapshot())

    def _respawn(self) -> None:
        """Wait for the next life, and keep its start: whole games have to carry on from there."""
        alive = 0
        for _ in range(LONGEST_DEATH):
            if self.game.ended():
                return
            self._tracker.note(self.game.advance(NOOP))
            alive = 0 if self._locator.dying(self._tracker) else alive + 1
            if alive > REVIVAL and (at := self._locator.locate(self._tracker)):
                if at.stage in self._guide.order:
                    self._guide.keep(at.stage, "respawn", self._snapshot())
                return

    def _restore(self, snapshot: Snapshot) -> None:
        self.game.restore(snapshot.state)
        self._tracker.begin(snapshot.trail)

    def _snapshot(self) -> Snapshot:
        return Snapshot(self.game.save(), self._tracker.trail())
