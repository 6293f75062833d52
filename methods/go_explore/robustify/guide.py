"""An actor's copy of the curriculum: where episodes start, and what it has to tell in return."""

import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .advice import Advice, Sheet
from .experience import Floats
from .waypoints import Locator, Result, Snapshot, Waypoint

Outcome = Literal["passed", "died", "stalled", "strayed"]
# Snapshots that the policy made itself: on entering a stage, on coming back to life in it,
# shortly before failing in it, and after waiting there instead.
Kind = Literal["entry", "respawn", "trouble", "waited"]
SHARES = {"route": 0.25, "entry": 0.13, "respawn": 0.07, "trouble": 0.4, "waited": 0.15}
KEPT = 48  # snapshots of each kind for each stage
RESET_CHANCE = 0.1  # a reset costs as much as 30 steps, so most starts reuse an earlier one
REPORT_EVERY = 32  # outcomes


class Course(NamedTuple):
    """Command: the route to learn, as snapshots along each of its stages."""

    snapshots: dict[int, list[Snapshot]]
    loot: dict[int, int]  # on entering each
    left: dict[int, set[float]]  # points in its room that a later visit has to win
    locator: Locator


class Plan(NamedTuple):
    """Command: the present distances, and how much to practise each stage."""

    nodes: NDArray[np.int64]
    distances: NDArray[Any]
    advice: list[Sheet]
    stages: list[int]  # in the order in which they are played
    weights: list[float]
    passes: list[float]  # the share of recent attempts at each
    stalls: list[float]


class Findings(NamedTuple):
    """Event: what an actor's episodes have shown since its last report."""

    results: Counter[Result]
    outcomes: Counter[tuple[int, Outcome]]
    stalls: list[tuple[int, int]]  # (stage, the nearest node that was reached)


class Guide:
    def __init__(self, locator: Locator, report: Callable[[Findings], None]) -> None:
        self.locator = locator
        self.distances: dict[int, float] = {}
        self.order: dict[int, int] = {}  # each stage's place on the way
        self.passes: dict[int, float] = {}
        self.loot: dict[int, int] = {}
        self.left: dict[int, set[float]] = {}
        self.watched: set[int] = set()  # nodes at which a whole cycle has been stood through
        self._report = report
        self._advice = Advice()
        self._stalls: dict[int, float] = {}
        self._route: dict[int, list[Snapshot]] = {}
        self._weights: list[float] = []
        self._own: defaultdict[tuple[int, str], deque[Snapshot]] = defaultdict(
            lambda: deque(maxlen=KEPT)
        )
        self._findings = Findings(Counter(), Counter(), [])

    def follow(self, command: Course | Plan) -> None:
        if isinstance(command, Course):
            self._route, self.loot, self.left, self.locator = command
            self.order, self._weights = {}, []
        else:
            self.distances = dict(
                zip(command.nodes.tolist(), command.distances.tolist(), strict=True)
            )
            self._advice = Advice(*command.advice)
            self.order = {stage: place for place, stage in enumerate(command.stages)}
            self._weights = command.weights
            self.passes = dict(zip(command.stages, command.passes, strict=True))
            self._stalls = dict(zip(command.stages, command.stalls, strict=True))

    def advise(self, here: Waypoint) -> Floats | float:
        """Caution that holds the player up is never corrected, so it gives way to the reward."""
        held_up = self._stalls.get(here.stage, 0) if here.view != here.node else 0
        return self._advice.at(here) * (1 - held_up) ** 2

    def on_route(self, stage: int, finds: int) -> bool:
        """Two keys count the same, but the one that the route takes later would then be gone."""
        return stage in self._route and self._route[stage][0].trail.finds == finds

    def in_play(self, stage: int) -> bool:
        return dict(zip(self.order, self._weights, strict=False)).get(stage, 0) > 0

    def is_last(self, stage: int) -> bool:
        return self.order.get(stage, 0) == len(self.order) - 1 > 0

    def pick(self, rng: random.Random) -> tuple[Snapshot | None, bool]:
        """As `StartStates.pick`, by how much each stage needs practice."""
        if not any(self._weights):
            return None, True
        (stage,) = rng.choices(list(self.order), self._weights)
        (kind,) = rng.choices(list(SHARES), list(SHARES.values()))
        if kind == "entry" and self.order[stage] == 0 and rng.random() < RESET_CHANCE:
            return None, True
        if own := self._own.get((stage, kind)):
            return rng.choice(own), kind in ("entry", "respawn")
        if kind == "entry":
            return self._route[stage][0], True
        return rng.choice(self._route[stage]), False

    def keep(self, stage: int, kind: Kind, snapshot: Snapshot) -> None:
        self._own[stage, kind].append(snapshot)

    def note_results(self, results: list[Result]) -> None:
        self._findings.results.update(results)

    def note_stall(self, stage: int, node: int) -> None:
        self._findings.stalls.append((stage, node))

    def note_outcome(self, stage: int, outcome: Outcome) -> None:
        self._findings.outcomes[stage, outcome] += 1
        if self._findings.outcomes.total() >= REPORT_EVERY:
            self._report(self._findings)
            self._findings = Findings(Counter(), Counter(), [])
