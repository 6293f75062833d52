"""Follows how well each stage of the route is played, and plans what to practise."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Any, get_args

import numpy as np

from ....envs.game import Game
from ....envs.profiles import Profile
from ..found_profile import FoundProfile
from ..routes import follow
from .advice import Adviser
from .course import Course, survey
from .experience import Experience, stored_results
from .graph import Graph
from .guide import Findings, Outcome, Plan, Standing
from .waypoints import FAILED, Locator, Result, Stop, action_prior

OUTCOMES = get_args(Outcome)
MEMORY = 50  # attempts over which a stage's outcomes are averaged
SPARE_LIVES = 4  # failures that a game can afford on its way through the mastered stages
# A move that was seen once may not be one that can be played. Where most attempts stall, the way
# on from where they do is lengthened, until another is shorter.
STUCK, TOLL = 0.5, 3
FLUKE, MOST_SURCHARGE = 10, 50  # a move that takes more tries seems longer, by up to these steps
AHEAD, SLACK = 10, 0.12  # what the failing shares of the stages in play add up to; more for each
LEAST_WEIGHT, MOST_WEIGHT = 0.03, 0.6  # so that none is forgotten, and none takes everything
BONUS_WEIGHT = 0.5
FATAL = 4  # added weight of a failure that ends a game, where a death costs one life


@dataclass
class Record:
    """How the recent attempts at a stage ended."""

    counts: dict[str, float] = field(default_factory=lambda: dict.fromkeys(OUTCOMES, 0.0))
    attempts: int = 0

    def add(self, outcomes: dict[str, int]) -> None:
        new = sum(outcomes.values())
        self.attempts += new
        for name, count in self.counts.items():
            self.counts[name] = count * (1 - 1 / MEMORY) ** new + outcomes.get(name, 0)

    def share(self, outcome: str) -> float:
        # The extra count keeps a few lucky attempts from mastering a stage.
        return self.counts[outcome] / (sum(self.counts.values()) + 5 / (1 + self.attempts / MEMORY))


class Curriculum:
    def __init__(self, locator: Locator, stored: dict[str, Any] | None = None) -> None:
        self.actions, self.score, self.worth = b"", 0.0, 0.0
        self.stages: list[int] = []  # the route's, in order, without its detours
        self.in_play: list[int] = []  # the first of those
        self.records: dict[int, Record] = {}
        self.course, self._graph = Course({}, locator), Graph()
        self._experience = Experience()
        self._ending: int | None = None  # the stage in which the route has ended the game
        if stored:
            self._graph.add(stored["moves"].tolist())
            self.records = {stage: Record(**record) for stage, record in stored["records"].items()}
            if "experience" in stored:  # checkpoint 2 has none
                self._learn(stored_results(**stored["experience"]))

    def set_route(self, game: Game, profile: Profile | None, actions: bytes) -> Course:
        """`game` is newly made, with no sticky actions."""
        found = profile if isinstance(profile, FoundProfile) else None
        locator = Locator(None, found) if profile else self.course.locator
        self.course, steps = survey(locator, follow(game, profile, actions))
        self.actions, self.stages, end = actions, [], steps[-1]
        self.score, self.worth = end.trail.score, end.trail.worth_on(level=end.room[0])
        self._adviser = Adviser(action_prior(game.spec, profile))
        stops = [
            Stop(step.waypoint, step.trail.steps)
            for step in steps
            if step.waypoint and step.stage in self.course.stages
        ]
        for stage in (stop.waypoint.stage for stop in stops):
            if stage in self.stages:
                del self.stages[self.stages.index(stage) :]
            self.stages.append(stage)
            self.records.setdefault(stage, Record())
        self._ending = self.stages[-1] if game.ended() and end.won else None
        results = (Result.of(a, actions[a.step], b) for a, b in pairwise(stops))
        self._learn(Counter(result for result in results if result not in self._experience))
        self._goal = stops[-1].waypoint.node
        self._graph.add([(self._goal, self._goal, 1)])
        return self.course

    def _learn(self, results: Counter[Result]) -> None:
        new = self._experience.add(results)
        self._graph.add([(r.node, r.end, r.steps) for r in new if r.end not in (FAILED, r.node)])

    def absorb(self, findings: Findings) -> None:
        self._learn(findings.results)
        for stage in {stage for stage, _ in findings.outcomes}:
            self.records[stage].add({name: findings.outcomes[stage, name] for name in OUTCOMES})
        for stage, node in findings.stalls:
            if self.records[stage].share("stalled") > STUCK:
                self._graph.doubt(node, TOLL)

    def plan(self, spent: float = 0) -> Plan:
        """`spent` is the share of the budget."""
        self._discourage_flukes()
        nodes, distances = self._graph.towards(self._goal)
        self.in_play = self.stages[: self._within_reach(spent)]
        advice = self._adviser.advise(self._experience, nodes, distances)
        return Plan(nodes, distances, advice, {s: self._standing(s) for s in self.stages})

    def _within_reach(self, spent: float) -> int:
        """Many stages are learned at once. At the end, only those that a game's lives can reach."""
        for count, failures in enumerate(accumulate(1 - share for share in self.passes())):
            if failures > (1 - spent / 2) * (AHEAD + SLACK * count):
                return count
        return len(self.stages)

    def _standing(self, stage: int) -> Standing:
        passes, stalls, strays = map(self.records[stage].share, ("passed", "stalled", "strayed"))
        weight = LEAST_WEIGHT + 1 - passes + FATAL * (stalls + strays)
        weight += BONUS_WEIGHT * self.course.stages[stage].bonus
        in_play = stage in self.in_play and stage != self._ending
        return Standing(min(weight, MOST_WEIGHT) * in_play, passes, stalls)

    def _discourage_flukes(self) -> None:
        moves, odds = self._experience.odds()
        flukes = (odds > FLUKE) & (moves[:, 1] != FAILED) & (moves[:, 1] != moves[:, 0])
        surcharges = np.minimum((odds[flukes] - FLUKE) / 2, MOST_SURCHARGE)
        self._graph.discourage(moves[flukes], surcharges)

    def passes(self) -> list[float]:
        return [self.records[stage].share("passed") for stage in self.stages]

    def mastered(self) -> int:
        """How many stages from the start are passed often enough for a game's lives to last."""
        failures = accumulate((1 - share) / (share + 1e-9) for share in self.passes())
        return sum(expected <= SPARE_LIVES for expected in failures)

    def caught_up(self) -> bool:
        return self.mastered() + 1 >= len(self.stages)

    def state(self) -> dict[str, Any]:
        return {
            "actions": list(self.actions),
            "moves": self._graph.moves(),
            "experience": self._experience.state(),
            "records": {stage: vars(record) for stage, record in self.records.items()},
        }
