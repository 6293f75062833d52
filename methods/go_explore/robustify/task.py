"""Following a route: start anywhere along it, and be paid for getting nearer its end."""

import random
from typing import Any

import numpy as np

from ....actors.tasks import Task
from ....config import LearnerConfig
from ....envs.game import Game
from ....envs.profiles import Profile
from ..settings import RouteSettings
from ..trail import Tracker, Trail
from .guide import Guide, Outcome
from .scout import NOOP
from .start_states import StartStates
from .waypoints import DEATH, Result, Stop, Waypoint, action_prior

NOWHERE = -1  # as a stage or a node
LEAST_CHARGE = 0.3  # of the failure penalty, in a stage that is never passed
POINT_PAY = 0.3  # for any step that scores
GRAVE_PENALTY = 200  # points whose loss is charged 1, the most
LARGEST_MOVE = 40  # steps of distance that one move can be paid for
LONGEST_JUMP, LEAST_DISCOUNT = 10, 0.8  # steps; for the interest on its pay
GRACE = 8  # steps off the route, with a found profile: points and a room may come in either order


class RouteTask(Task):
    def __init__(
        self,
        game: Game,
        profile: Profile | None,
        guide: Guide,
        config: RouteSettings,
        learner: LearnerConfig,
        seed: int,
    ) -> None:
        self.game, self._guide, self._config = game, guide, config
        self._tracker, self._rng = Tracker(game, profile), random.Random(seed)
        self._play_temperature = learner.temperature
        # A jump is paid on landing, so with interest: as if it had been paid for step by step.
        yields = max(learner.gamma, LEAST_DISCOUNT) ** -np.arange(LONGEST_JUMP, dtype=float)
        self._interest = (yields.cumsum() / np.arange(1, LONGEST_JUMP + 1)).tolist()
        self._profile = profile
        self._starts = StartStates(self._tracker, guide, self._rng)

    def restart(self) -> None:
        self._starts.between_episodes()
        self._tracker.profile = self._profile or self._guide.locator.found
        self._prior = action_prior(self.game.spec, self._tracker.profile)
        # Unlike an entropy bonus, this pull on an action does not fade as the action becomes rare.
        self._variety = self._config.variety * self._prior
        snapshot, self._fair = self._starts.pick()
        # A test is played as a real game would be, and so fails where a real game does.
        self.temperature = self._play_temperature if self._fair else 1.0
        if snapshot:
            snapshot.resume(self._tracker)
            if not self.game.restores_frame:
                self._play(NOOP)
        else:
            self.game.reset()
            self._tracker.begin(Trail())
        self._began = self._advanced = self._tracker.steps
        self._stage = NOWHERE  # the furthest on the way that this episode has been in
        self._node = self._nearest = NOWHERE  # of those with a known distance: the last, the best
        self._held_up = False  # the nearest node is in a timed room: no fault of the graph
        self._results: list[Result] = []  # since the last node with a known distance
        self._last: Stop | None = None
        self._gains: list[float] = []  # of points, since then
        self._action = 0  # the one taken at the last node
        if waypoint := self._locate():
            self._arrive(waypoint)
            if not snapshot:
                self._starts.note_entry(waypoint.stage)
        self._roaming = self._finished()
        if self._roaming:
            self._conclude("passed")

    def step(self, action: int) -> tuple[float, bool, bool]:
        return self._roam(action) if self._roaming else self._follow(action)

    def _play(self, action: int) -> float:
        points = self.game.step(action)
        self._tracker.note(points)
        return points

    def _note_extras(self, idle: bool, advice: Any, position: Any) -> None:
        self.extras = {"idle": idle, "advice": advice, "position": position}
        self.extras["temperature"] = self.temperature

    def _roam(self, action: int) -> tuple[float, bool, bool]:
        """Where the route has ended, try anything: a policy that stood still would never finish."""
        tracker, locator = self._tracker, self._guide.locator
        self._note_extras(False, self._config.imitation * self._prior, self._place())
        points = self._play(action)
        here = locator.locate(tracker)
        over = locator.dead(tracker) or (here is not None and here.stage != self._stage)
        cut = not over and tracker.steps - self._began > self._config.episode_steps
        return _pay_for(points), over or cut, cut

    def _follow(self, action: int) -> tuple[float, bool, bool]:
        tracker, locator, advice = self._tracker, self._guide.locator, self._variety
        was_in_air, place, stage = locator.in_air(tracker), self._place(), self._stage
        if self._last and self._last.step == tracker.steps:
            self._action = action
            advice = advice + self._config.imitation * self._guide.advise(self._last.waypoint)
        before, points = tracker.points, self._play(action)
        if tracker.points > before:
            self._gains.append(points)
        self._note_extras(was_in_air and locator.in_air(tracker), advice, place)
        if locator.dead(tracker) and not self._won():
            if self.game.ended() and self.game.timed_out():  # no fault of this action
                return _pay_for(points), True, True
            return -self._fail("died"), True, False
        pay, scored = _pay_for(points), bool(self._gains)
        if waypoint := self._locate():
            if self._strays(waypoint.stage, scored):
                return -self._fail("strayed"), True, False
            self._gains.clear()
            pay += self._config.progress_pay * self._arrive(waypoint)
            if self._finished() or self._guide.distances.get(waypoint.node) == 0:
                self._conclude("passed")
                return pay + POINT_PAY, True, False
        cut = self._stalls() or (waypoint is not None and self._long_enough(stage))
        return pay, cut or self.game.ended(), cut

    def _won(self) -> bool:
        """Whether it is the route's last points that have ended the game."""
        tracker, locator = self._tracker, self._guide.locator
        here = self._gains and not tracker.dying and locator.locate(tracker)
        return bool(here and self._guide.is_last(here.stage))

    def _finished(self) -> bool:
        """Whether the route's last points are won. In a bonus room they keep coming."""
        return self._guide.is_last(self._stage) and not self._tracker.bonus_steps

    def _stalls(self) -> bool:
        stalled = self._tracker.steps - self._advanced > self._config.patience
        if stalled:
            if NOWHERE not in (self._stage, self._nearest) and not self._held_up:
                self._guide.note_stall(self._stage, self._nearest)
            self._fail("stalled")
        return stalled

    def _long_enough(self, stage_before: int) -> bool:
        steps, config = self._tracker.steps, self._config
        if self._fair:  # only between stages, so that long and short attempts count alike
            return self._stage != stage_before and steps - self._began > config.episode_steps
        over = steps - self._began > config.drill_steps
        if over and steps - self._advanced > config.drill_steps / 3:
            self._starts.note_hold_up(self._stage)
        return over

    def _place(self) -> tuple[float, float] | float:
        position, (height, width) = self._tracker.position, self.game.spec.screen
        return (position[0] / width, position[1] / height) if position else -1

    def _locate(self) -> Waypoint | None:
        """Points that the route missed are no fault: they are left out of the player's stage."""
        tracker, guide = self._tracker, self._guide
        waypoint = guide.locator.locate(tracker)
        if waypoint and self._in_grace() and not guide.on_route(waypoint.stage, tracker.finds):
            return None
        while waypoint and self._gains and not guide.on_route(waypoint.stage, tracker.finds):
            if self._stage in guide.stages and self._gains[-1] in guide.stages[self._stage].left:
                break  # they would be gone when the route comes back for them
            tracker.points -= self._gains.pop()
            waypoint = guide.locator.locate(tracker)
        return waypoint

    def _in_grace(self) -> bool:
        last, found = self._last, bool(self._guide.locator.found)
        return found and last is not None and self._tracker.steps - last.step <= GRACE

    def _strays(self, stage: int, scored: bool) -> bool:
        if not self._guide.on_route(stage, self._tracker.finds):
            return True
        # Two gems pay the same, but the one that the route takes later would then be gone.
        return scored and self._tracker.loot() != self._guide.stages[stage].loot

    def _arrive(self, waypoint: Waypoint) -> float:
        """Take note of a waypoint. Returns how much nearer the route's end the player has come."""
        guide, steps, (stage, node, *_) = self._guide, self._tracker.steps, waypoint
        timed = self._tracker.clock is not None
        self._enter(stage)
        taken = self._note_result(waypoint)
        if self._last and self._last.waypoint.node != node:
            self._starts.note_move(self._action)
        self._last = Stop(waypoint, steps)
        distance = guide.distances.get(node)
        if distance is None:
            return 0
        self._starts.note_node(node)
        # Looked up afresh, because the distances may have been revised since the last step.
        if distance < guide.distances.get(self._nearest, distance + 1):
            self._nearest, self._advanced, self._held_up = node, steps, timed
        before, self._node = guide.distances.get(self._node, distance), node
        return min(before - distance, LARGEST_MOVE) * self._interest[min(taken, LONGEST_JUMP) - 1]

    def _note_result(self, end: Waypoint) -> int:
        """Of the action at the last node. Returns the steps that it took."""
        if not self._last:
            return 1
        result = Result.of(self._last, self._action, Stop(end, self._tracker.steps))
        self._results.append(result)
        # Results are only worth knowing once they have led somewhere known.
        if end == DEATH or end.node in self._guide.distances:
            self._guide.note_results(self._results)
            self._results = []
        return result.steps

    def _enter(self, stage: int) -> None:
        order = self._guide.order
        if order.get(stage, -1) > order.get(self._stage, -1):
            if self._stage != NOWHERE:
                self._conclude("passed")
                self._starts.note_entry(stage)
            self._stage = stage

    def _conclude(self, outcome: Outcome) -> None:
        if self._fair and self._stage != NOWHERE:
            self._guide.note_outcome(self._stage, outcome)

    def _fail(self, outcome: Outcome) -> float:
        """Returns the charge for it."""
        self._conclude(outcome)
        if outcome != "stalled":
            self._note_result(DEATH)
        self._starts.note_failure(self._stage, outcome, scored=bool(self._gains))
        # A high charge from the first would teach a beginner to stand still.
        skill = self._guide.standing(self._stage).passes
        return self._config.failure_penalty * (LEAST_CHARGE + (1 - LEAST_CHARGE) * skill**2)


def _pay_for(points: float) -> float:
    return POINT_PAY if points > 0 else max(-1, points / GRAVE_PENALTY)
