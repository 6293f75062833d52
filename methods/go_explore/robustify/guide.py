"""An actor's copy of the curriculum: where episodes start, and what it has to tell in return."""

import random
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .advice import Advice, Sheet
from .course import Course, Stage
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


class Standing(NamedTuple):
    """Of one stage."""

    weight: float = 0  # how much to practise it
    passes: float = 0  # the share of recent attempts at it
    stalls: float = 0


class Plan(NamedTuple):
    """Command: the present distances, and how much to practise each stage."""

    nodes: NDArray[np.int64]
    distances: NDArray[Any]
    advice: list[Sheet]
    stages: dict[int, Standing]  # in the order in which they are played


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
        self.stages: dict[int, Stage] = {}  # the route's detours too
        self.watched: set[int] = set()  # nodes at which a whole cycle has been stood through
        self._report = report
        self._advice = Advice()
        self._standings: dict[int, Standing] = {}
        self._own: defaultdict[tuple[int, str], deque[Snapshot]] = defaultdict(
            lambda: deque(maxlen=KEPT)
        )
        self._findings = Findings(Counter(), Counter(), [])

    def follow(self, command: Course | Plan) -> None:
        if isinstance(command, Course):
            self.stages, self.locator = command
            self._standings = {}
        else:
            nodes, distances, advice, self._standings = command
            self.distances = dict(zip(nodes.tolist(), distances.tolist(), strict=True))
            self._advice = Advice(*advice)
        self.order = {stage: place for place, stage in enumerate(self._standings)}

    def standing(self, stage: int) -> Standing:
        return self._standings.get(stage) or Standing()

    def advise(self, here: Waypoint) -> Floats | float:
        """Caution that holds the player up is never corrected, so the shortest way takes over."""
        held_up = self.standing(here.stage).stalls if here.view != here.node else 0
        caution = (1 - held_up) ** 2
        return caution * self._advice.at(here) + (1 - caution) * self._advice.onward(here)

    def on_route(self, stage: int, finds: int) -> bool:
        """Two keys count the same, but the one that the route takes later would then be gone."""
        return stage in self.stages and self.stages[stage].finds == finds

    def is_last(self, stage: int) -> bool:
        return self.order.get(stage, 0) == len(self.order) - 1 > 0

    def pick(self, rng: random.Random) -> tuple[Snapshot | None, bool]:
        """As `StartStates.pick`, by how much each stage needs practice."""
        weights = [standing.weight for standing in self._standings.values()]
        if not any(weights):
            return None, True
        (stage,) = rng.choices(list(self.order), weights)
        (kind,) = rng.choices(list(SHARES), list(SHARES.values()))
        if kind == "entry" and self.order[stage] == 0 and rng.random() < RESET_CHANCE:
            return None, True
        if own := self._own.get((stage, kind)):
            return rng.choice(own), kind in ("entry", "respawn")
        route = self.stages[stage].snapshots
        return (route[0], True) if kind == "entry" else (rng.choice(route), False)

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
