"""Go-Explore: search for a route, teach a policy to follow it, and search on as it catches up."""

import math
import time
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np

from ....actors.handles import ActorHandle
from ....envs import make_exact_game
from ....envs.game import play_at_random
from ...base import Phase, Run
from ..cells import END
from ..phase import SearchAndLearn
from ..search.phase import to_arrays, to_tensors
from ..search.score_table import ScoreTable
from ..settings import SearchSettings
from .curriculum import OUTCOMES, Curriculum
from .guide import Findings
from .waypoints import make_locator

REPLAN_EVERY = 6000  # steps, plus a hundredth of those so far
WORTH_CHANGING = 1.02  # times the worth of the route in hand
TAUGHT = 3400  # steps of route, by a million steps of training
OVERLONG = 1.25  # times those, for a route to be taught: its end is only reached if there is time
LEAST_SEARCH = 1 / 3  # of the search's share of the budget
TRAINING_SHARE = 0.45  # of the speed of a search, which is about the bare emulator's
GROWTH = 1.5  # times the route in hand that the budget must still teach, for a search to go on
LATEST_SEARCH = 0.6  # share of the budget after which a new route could no longer be learned


class SearchAndRobustify(SearchAndLearn):
    def __init__(self, run: Run, table: ScoreTable, learning: Phase) -> None:
        super().__init__(run, table, learning)
        # Steps of training, or their equal in search, and their seconds. A probe starts them off.
        self._timed = [10 * TRAINING_SHARE * _emulator_speed(run), 10.0]
        stored = to_arrays(run.resumed.get("curriculum"))
        self._curriculum = Curriculum(make_locator(run.config.section(SearchSettings)), stored)
        self._planned, self._measured = self._learning.steps, self.steps
        if stored and stored["actions"]:
            self._teach(bytes(stored["actions"]))

    def handle(self, actor: ActorHandle, event: object) -> None:
        if isinstance(event, Findings):
            self._curriculum.absorb(event)
        super().handle(actor, event)

    def tick(self) -> None:
        if self._learning.steps - self._planned > REPLAN_EVERY + self._planned // 100:
            self._replan(self._run.budget.spent())
        super().tick()

    def _choose_phase(self, spent: float) -> None:
        more = self._settings.search_share / 2
        in_time = self._search_until + more < spent < LATEST_SEARCH
        if self._training and in_time and self._wants_more():
            self._run.say("The policy has caught up with the route. Searching on.")
            self._search_until = spent + more
            self._train(False)
        super()._choose_phase(spent)

    def _has_searched(self, spent: float) -> bool:
        early = spent >= LEAST_SEARCH * self._settings.search_share and self._has_enough()
        return early or super()._has_searched(spent)

    def _has_enough(self) -> bool:
        """Whether the best route ends the game, or is as long as the budget can still teach."""
        best = self.search.archive.best
        return best.key == END or best.trail.steps >= self._learnable()

    def _wants_more(self) -> bool:
        """A new route unteaches the old one where they part, so there must be time to learn it."""
        c = self._curriculum
        time_left = self._settings.search_share and self._learnable() > GROWTH * len(c.actions)
        return bool(time_left) and c.caught_up() and not self._has_enough()

    def _end_search(self, spent: float) -> None:
        search, c = self.search, self._curriculum
        if search.archive.best.trail.score <= 0:
            return  # there is nothing to teach yet
        learnable = OVERLONG * self._learnable()
        if (cell := search.worthiest(learnable)).worth <= 0:
            return
        better = cell.worth > WORTH_CHANGING * c.worth and cell.trail.steps <= learnable
        if better or not c.actions:
            self._teach(cell.route.actions())
        self._run.say(
            f"Training on a route that reaches {c.score:,.0f} in {len(c.actions):,} steps "
            f"and {len(c.stages)} stages."
        )
        self._search_until = spent
        self._train(True)

    def _learnable(self) -> float:
        """The steps of route that the rest of the budget can be expected to teach.

        Twice the route takes four times the training: each stage must also be passed more surely.
        """
        speed = self._timed[0] / self._timed[1]
        steps = speed * (self._run.budget.seconds_left(speed) or 0)
        return TAUGHT * math.sqrt(steps / 1e6)

    def _teach(self, actions: bytes) -> None:
        if not self.search.found or self.search.steps > self.search.discovered_at:
            self._discover()
        game = make_exact_game(self._run.config.game)
        self._route = actions
        self._tell(self._curriculum.set_route(game, self.search.profile, actions))
        self._replan()

    def _replan(self, spent: float = 0) -> None:
        self._planned = self._learning.steps
        self._tell(self._curriculum.plan(spent))

    def measure(self, seconds: float) -> dict[str, float]:
        curves = super().measure(seconds)
        self._timed[0] += (self.steps - self._measured) * (1 if self._training else TRAINING_SHARE)
        self._timed[1] += seconds
        self._measured = self.steps
        if stages := self._curriculum.in_play:
            records = [self._curriculum.records[stage] for stage in stages]
            curves |= {
                f"route/{o}": sum(r.share(o) for r in records) / len(records) for o in OUTCOMES
            }
            curves |= {
                "route/stages": len(self._curriculum.stages),
                "route/stages_in_play": len(stages),
                "route/stages_mastered": self._curriculum.mastered(),
                "route/weakest_stage": self._weakest() + 1,
            }
        return curves

    def _weakest(self) -> int:
        """The place of the least often passed stage, as far as games get."""
        c = self._curriculum
        passes = c.passes()[: c.mastered() + 1]
        return passes.index(min(passes))

    def status(self) -> str:
        if not self._training:
            return super().status()
        c = self._curriculum
        stage = c.stages[self._weakest()]
        outcome = max(OUTCOMES[1:], key=c.records[stage].share)
        return (
            f"training: {c.mastered()} of {len(c.stages)} stages, {outcome} "
            f"{c.records[stage].share(outcome):.0%} at {c.course.stages[stage].name} | "
            + self._learning.status()
        )

    def tables(self) -> dict[str, str]:
        c = self._curriculum
        rows = [["stage", "where", "attempts", *OUTCOMES], ["---"] * (3 + len(OUTCOMES))]
        for number, stage in enumerate(c.stages, 1):
            shares = (f"{c.records[stage].share(outcome):.0%}" for outcome in OUTCOMES)
            name, attempts = c.course.stages[stage].name, c.records[stage].attempts
            rows.append([str(number), name, str(attempts), *shares])
        return {"stages": "".join(f"| {' | '.join(row)} |\n" for row in rows)} if c.stages else {}

    def state(self) -> dict[str, Any]:
        return super().state() | {"curriculum": to_tensors(self._curriculum.state())}

    def _keeps_bytes(self) -> bool:
        """Other bytes would give other nodes, and lose the graph."""
        return bool(self._curriculum.actions)

    def finish(self) -> None:
        super().finish()
        if self.search.best.score <= 0:
            self._run.say("No route has scored above 0 yet, so the policy has learned nothing.")

    def summary(self) -> dict[str, Any]:
        route = {"stages": len(self._curriculum.stages), "mastered": self._curriculum.mastered()}
        return super().summary() | {"route": route}


def _emulator_speed(run: Run) -> float:
    """Steps per second on all actors, from this thread's processor time for a few."""
    with closing(make_exact_game(run.config.game)) as game:
        playing = play_at_random(game, np.random.default_rng(0), SearchSettings.hold)
        began, rewards = time.thread_time(), list(islice(playing, 300))
        return len(rewards) / (time.thread_time() - began) * run.most_actors * run.group.size
