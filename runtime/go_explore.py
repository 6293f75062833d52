"""Go-Explore: search for a route, teach a policy to follow it, and search on as it catches up."""

from typing import Any

from ..config import UserError
from ..envs import make_exact_game
from ..envs.game import Pixels
from ..explore.curriculum import AHEAD, OUTCOMES, Curriculum
from ..explore.guide import Course, Findings, Plan
from ..explore.waypoints import make_locator
from . import checkpoints
from .fleet import Joined
from .folder import write_text
from .learning import Learning
from .links import Link
from .method import Method, Setup
from .searching import Searching

REPLAN_EVERY = 10_000  # steps, or a hundredth of those so far if that is more
LATEST_SEARCH = 0.6  # share of the budget after which a new route could no longer be learned


class GoExplore:
    def __init__(self, setup: Setup, state: dict[str, Any]) -> None:
        self._setup, config = setup, setup.config
        stored = checkpoints.to_arrays(state.get("curriculum"))
        self._search_until = 0 if config.route.from_search else config.route.search_share
        if config.route.from_search and not state:
            state = _borrowed_search(config.route.from_search)
        self._learning = Learning(setup, state)
        self._searching = Searching(setup, state)
        self._curriculum = Curriculum(make_locator(config.search), stored)
        self._lessons: list[Course | Plan] = []  # what a new actor has to be told
        self._planned = 0
        self._phase: Method = self._searching
        if stored and stored["actions"]:
            self._set_route(bytes(stored["actions"]))

    @property
    def steps(self) -> int:
        return self._searching.steps + self._learning.steps

    def start(self) -> None:
        self._searching.start()

    def handle(self, link: Link, event: object) -> None:
        if isinstance(event, Findings):
            self._curriculum.absorb(event)
            return
        if isinstance(event, Joined):
            for lesson in self._lessons:
                link.send(lesson)
        self._searching.handle(link, event)
        self._learning.handle(link, event)

    def tick(self) -> None:
        spent = self._setup.budget.spent()
        if self._phase is self._searching:
            if spent >= self._search_until:
                self._end_search(spent)
        elif self._learning.steps - self._planned > max(REPLAN_EVERY, self._planned // 100):
            self._replan()
            caught_up = self._curriculum.mastered() + AHEAD > len(self._curriculum.stages)
            share = self._setup.config.route.search_share
            if share and caught_up and self._search_until + share < spent < LATEST_SEARCH:
                self._begin_search(spent + share / 2)
        self._searching.tick()
        self._learning.tick()

    def _begin_search(self, until: float) -> None:
        self._setup.say("The policy has caught up with the route. Searching on.")
        self._phase, self._search_until = self._searching, until
        self._learning.pause()
        self._searching.start()

    def _end_search(self, spent: float) -> None:
        if self._searching.search.archive.best.trail.score <= 0:
            return  # there is nothing to teach yet
        route = self._searching.search.verify()
        if route.score <= 0:
            return
        self._searching.stop()
        c = self._curriculum
        if route.score > c.score:
            self._set_route(route.actions)
        self._setup.say(
            f"Training on a route that reaches {c.score:,.0f} in {len(c.actions):,} steps "
            f"and {len(c.stages)} stages."
        )
        self._phase, self._search_until = self._learning, spent
        self._learning.start()

    def _set_route(self, actions: bytes) -> None:
        game = make_exact_game(self._setup.config.game)
        course = self._curriculum.set_route(game, self._searching.search.profile, actions)
        self._lessons = [course]
        self._tell(course)
        self._replan()

    def _replan(self) -> None:
        self._planned = self._learning.steps
        self._lessons[1:] = [self._curriculum.plan()]
        self._tell(self._lessons[1])

    def _tell(self, lesson: Course | Plan) -> None:
        for link in self._setup.fleet.links:
            link.send(lesson)

    def measure(self, seconds: float) -> dict[str, float]:
        curves = self._phase.measure(seconds) | {"route/training": self._phase is self._learning}
        if stages := self._curriculum.in_play():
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
        if self._phase is self._searching:
            return self._searching.status()
        c = self._curriculum
        stage = c.stages[self._weakest()]
        outcome = max(OUTCOMES[1:], key=c.records[stage].share)
        return (
            f"training: {c.mastered()} of {len(c.stages)} stages, {outcome} "
            f"{c.records[stage].share(outcome):.0%} at {c.names[stage]} | {self._learning.status()}"
        )

    def _stage_table(self) -> str:
        c = self._curriculum
        rows = [["stage", "where", "attempts", *OUTCOMES], ["---"] * (3 + len(OUTCOMES))]
        for number, stage in enumerate(c.stages, 1):
            shares = (f"{c.records[stage].share(outcome):.0%}" for outcome in OUTCOMES)
            rows.append([str(number), c.names[stage], str(c.records[stage].attempts), *shares])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def pictures(self) -> list[tuple[str, Pixels]]:
        return self._phase.pictures()

    def stop(self) -> None:
        self._searching.stop()
        self._learning.stop()

    def state(self) -> dict[str, Any]:
        if self._curriculum.stages:
            table = self._stage_table()
            write_text(self._setup.folder / "stages.md", table)
            self._setup.board.text("stages", table, self.steps)
        parts = self._searching.state() | self._learning.state()
        return parts | {"curriculum": checkpoints.to_tensors(self._curriculum.state())}

    def summary(self) -> dict[str, Any]:
        route = {"stages": len(self._curriculum.stages), "mastered": self._curriculum.mastered()}
        return self._searching.summary() | self._learning.summary() | {"route": route}

    def finish(self) -> None:
        self._searching.finish()


def _borrowed_search(name: str) -> checkpoints.State:
    """Another run's archive, whose steps do not count against this run's budget."""
    search = checkpoints.search_in(checkpoints.load(checkpoints.find(name))[1])
    if "cells" not in search:
        raise UserError(f"from_search: {name} has a route but no archive. Name the run's folder.")
    return {"search": search | {"steps": 0, "iterations": 0, "history": []}}
