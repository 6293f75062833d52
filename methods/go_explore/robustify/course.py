"""Splits a route into stages, and notes what a player must share with it to be on the route."""

from collections.abc import Iterable
from itertools import groupby, pairwise
from typing import NamedTuple

from ..trail import Tracker, Trail
from .waypoints import Locator, Snapshot, Waypoint

SNAPSHOT_EVERY = 4  # steps of the route
LATE_SCORE = 2  # steps by which points may be counted after they were won


class Stage(NamedTuple):
    name: str
    finds: int  # as the route has them on entering it
    loot: int
    bonus: bool  # it cannot be failed, but can be played better
    snapshots: list[Snapshot]  # none if the route crosses it in mid-air
    left: set[float]  # points in its room that a later visit has to win


class Course(NamedTuple):
    """Command: the route to learn."""

    stages: dict[int, Stage]
    locator: Locator


class Step(NamedTuple):
    stage: int
    waypoint: Waypoint | None
    room: tuple[int, int]  # with its level
    won: float
    trail: Trail


def survey(locator: Locator, route: Iterable[Tracker]) -> tuple[Course, list[Step]]:
    stages: dict[int, Stage] = {}
    steps: list[Step] = []
    for t in route:
        key, waypoint = locator.stage(t), locator.locate(t)
        won = t.points - (steps[-1].trail.points if steps else 0)
        steps.append(Step(key, waypoint, (t.level, t.room), won, t.trail()))
        if key not in stages or not stages[key].snapshots:
            bonus = t.bonus_steps > 0
            stages[key] = Stage(locator.describe(t), t.finds, t.loot(), bonus, [], set())
        kept = stages[key].snapshots
        if waypoint and (not kept or t.steps - kept[-1].trail.steps >= SNAPSHOT_EVERY):
            kept.append(Snapshot.of(t))
    for key, amounts in _left_for_later(steps).items():
        stages[key].left.update(amounts)
    for key in _fleeting(steps) if locator.found else ():
        del stages[key]
    return Course(stages, locator), steps


def _left_for_later(route: list[Step]) -> dict[int, set[float]]:
    """For each stage, the amounts that the route wins when it comes back to that room."""
    won: dict[tuple[int, int], set[float]] = {}
    left: dict[int, set[float]] = {}
    for room, steps in groupby(reversed(route), lambda step: step.room):
        visit, later = list(steps), won.get(room, set())
        left = {step.stage: later for step in visit} | left
        won[room] = later | {step.won for step in visit if step.won}
    return left


def _fleeting(route: list[Step]) -> set[int]:
    """Stages of a room that is entered just before points from the last one are counted.

    One that the route also stays in, on its way out, is a real stage.
    """
    stays = [list(steps) for _, steps in groupby(route, lambda step: step.stage)]
    brief = {
        stay[0].stage for stay, after in pairwise(stays[1:]) if not stay[0].won and after[0].won
    }
    return brief - {stay[0].stage for stay in stays if len(stay) > LATE_SCORE}
