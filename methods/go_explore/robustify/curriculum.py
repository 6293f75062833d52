"""Turns a route into stages to practise, and follows how well each is played."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from typing import Any, NamedTuple, get_args

import numpy as np

from ....envs.game import Game
from ....envs.profiles import Profile
from ..found_profile import FoundProfile
from ..routes import follow
from ..trail import Tracker
from .advice import Adviser
from .experience import Experience
from .graph import Graph
from .guide import Course, Findings, Outcome, Plan
from .waypoints import FAILED, Locator, Result, Snapshot, Stop, Waypoint, action_prior

OUTCOMES = get_args(Outcome)
SNAPSHOT_EVERY = 4  # steps of the route
MEMORY = 50  # attempts over which a stage's outcomes are averaged
SPARE_LIVES = 4  # failures that a game can afford on its way through the mastered stages
# A move that was seen once may not be one that can be played. Where most attempts stall, the way
# on from where they do is lengthened, until another is shorter.
STUCK, TOLL = 0.5, 3
FLUKE, MOST_SURCHARGE = 10, 50  # a move that takes more tries seems longer, by up to these steps
AHEAD = 3  # stages in play from the first that is not mastered
LEAST_WEIGHT, MOST_WEIGHT = 0.03, 0.6  # so that none is forgotten, and none takes everything
BONUS_WEIGHT = 0.5
LATE_SCORE = 2  # steps by which points may be counted after they were won


class Scored(NamedTuple):
    """One step of a route."""

    room: tuple[int, int]  # with its level
    waypoint: Waypoint | None
    points: float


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
        self.names: dict[int, str] = {}
        self.records: dict[int, Record] = {}
        self.locator, self._graph = locator, Graph()
        self._experience = Experience()
        self._bonuses: set[int] = set()  # stages that cannot be failed, but can be played better
        self._reached: set[int] = set()  # stages that have been in play
        self._ending: int | None = None  # the stage in which the route has ended the game
        if stored:
            self._graph.add(stored["moves"].tolist())
            self.records = {stage: Record(**record) for stage, record in stored["records"].items()}
            self._reached = set(stored["reached"])

    def set_route(self, game: Game, profile: Profile | None, actions: bytes) -> Course:
        """`game` is newly made, with no sticky actions."""
        if profile:
            self.locator = Locator(None, profile if isinstance(profile, FoundProfile) else None)
        self._adviser, start = Adviser(action_prior(game.spec, profile)), game.save()
        fleeting = (
            _fleeting(self.locator, follow(game, profile, actions)) if self.locator.found else ()
        )
        game.restore(start)
        self.actions, self.names, self.stages = actions, {}, []
        snapshots: dict[int, list[Snapshot]] = {}
        loot: dict[int, int] = {}
        stops, points, scored = [], 0.0, []
        for tracker in follow(game, profile, actions):
            waypoint, before, points = self.locator.locate(tracker), points, tracker.points
            scored.append(Scored((tracker.level, tracker.room), waypoint, points - before))
            if not waypoint or waypoint.stage in fleeting:
                continue
            stage = waypoint.stage
            stops.append(Stop(waypoint, tracker.steps))
            if stage in self.stages:
                del self.stages[self.stages.index(stage) :]
            self.stages.append(stage)
            self.names.setdefault(stage, self.locator.describe(tracker))
            self.records.setdefault(stage, Record())
            loot.setdefault(stage, tracker.loot())
            if tracker.bonus_steps:
                self._bonuses.add(stage)
            kept = snapshots.setdefault(stage, [])
            if not kept or tracker.steps - kept[-1].trail.steps >= SNAPSHOT_EVERY:
                kept.append(Snapshot.of(tracker))
        self._learn(Counter(Result.of(a, actions[a.step], b) for a, b in pairwise(stops)))
        self._ending = stage if game.ended() and tracker.points > before else None
        self._goal = stops[-1].waypoint.node
        self._graph.add([(self._goal, self._goal, 1)])
        self.score, self.worth = tracker.score, tracker.worth
        return Course(snapshots, loot, _left_for_later(scored), self.locator)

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

    def plan(self) -> Plan:
        self._discourage_flukes()
        nodes, distances = self._graph.towards(self._goal)
        self._reached.update(self.stages[: self.mastered() + AHEAD])
        weights = [
            min(MOST_WEIGHT, LEAST_WEIGHT + 1 - share + BONUS_WEIGHT * (stage in self._bonuses))
            * (stage in self._reached and stage != self._ending)
            for stage, share in zip(self.stages, self.passes(), strict=True)
        ]
        advice = self._adviser.advise(self._experience, nodes, distances)
        return Plan(
            nodes, distances, advice, self.stages, weights, self.passes(), self.shares("stalled")
        )

    def _discourage_flukes(self) -> None:
        moves, odds = self._experience.odds()
        flukes = (odds > FLUKE) & (moves[:, 1] != FAILED) & (moves[:, 1] != moves[:, 0])
        surcharges = np.minimum((odds[flukes] - FLUKE) / 2, MOST_SURCHARGE)
        self._graph.discourage(moves[flukes], surcharges)

    def shares(self, outcome: Outcome) -> list[float]:
        return [self.records[stage].share(outcome) for stage in self.stages]

    def passes(self) -> list[float]:
        return self.shares("passed")

    def mastered(self) -> int:
        """How many stages from the start are passed often enough for a game's lives to last."""
        failures = accumulate((1 - share) / (share + 1e-9) for share in self.passes())
        return sum(expected <= SPARE_LIVES for expected in failures)

    def caught_up(self) -> bool:
        return self.mastered() + 1 >= len(self.stages)

    def in_play(self) -> list[int]:
        return [stage for stage in self.stages if stage in self._reached]

    def state(self) -> dict[str, Any]:
        return {
            "actions": list(self.actions),
            "moves": self._graph.moves(),
            "records": {stage: vars(record) for stage, record in self.records.items()},
            "reached": list(self._reached),
        }


def _left_for_later(route: list[Scored]) -> dict[int, set[float]]:
    """For each stage, the amounts that the route wins when it comes back to that room."""
    won: dict[tuple[int, int], set[float]] = {}
    left: dict[int, set[float]] = {}
    for room, steps in groupby(reversed(route), lambda step: step.room):
        visit, later = list(steps), won.get(room, set())
        left = {step.waypoint.stage: later for step in visit if step.waypoint} | left
        won[room] = later | {step.points for step in visit if step.points}
    return left


def _fleeting(locator: Locator, route: Iterable[Tracker]) -> set[int]:
    """Stages of a room that is entered just before points from the last one are counted.

    One that the route also stays in, on its way out, is a real stage.
    """
    marks = ((here.stage, t.points) for t in route if (here := locator.locate(t)))
    runs = [(*mark, len(list(steps))) for mark, steps in groupby(marks)]
    brief = {
        stage
        for before, (stage, points, steps), after in zip(runs, runs[1:], runs[2:], strict=False)
        if steps <= LATE_SCORE and before[1] == points < after[1]
    }
    return brief - {stage for stage, _, steps in runs if steps > LATE_SCORE}
