"""What each action has led to, and so which ones are worth imitating.

A reward tells the network about one action at a time, through much noise. These tables tell it
about all that were ever tried: take the graph's shortest way, unless that is known to be deadly.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .waypoints import Waypoint

KEPT = 8  # results of each action
FAILURE = 30  # steps that a failure counts as
DANGER = 0.3  # an action this much likelier to fail than another makes a situation dangerous
MOST_REGRET = 0.8  # steps lost by an action worth advising where it is safe; standing loses 1
FADE = 100  # visits to a node after which its advice has half the weight, and rewards rule
TRUST = 8  # visits to a situation after which its advice has half the weight


class Result(NamedTuple):
    start: Waypoint
    end: Waypoint | None  # None after a failure
    steps: int


@dataclass(slots=True)
class Experience:
    visits: int = 0
    risk: float = 0.0  # of its safest action, when that was last worked out
    results: dict[int, deque[Result]] = field(default_factory=dict)  # by action


class Advice:
    """One table by node, for finding the way, and one by situation, for getting past what moves."""

    def __init__(self) -> None:
        self._nodes: dict[int, Experience] = {}
        self._situations: dict[int, Experience] = {}

    def note(self, action: int, result: Result) -> None:
        _add(self._nodes, result.start.node, action, result)
        if result.start.situation:
            _add(self._situations, result.start.situation, action, result)

    def at(
        self, here: Waypoint, distances: dict[int, float], prior: NDArray[np.float32]
    ) -> NDArray[np.float32] | float:
        """A share for each action. They add up to the weight that the advice deserves."""
        if situation := self._situations.get(here.situation):
            risks = {action: self._risk(results) for action, results in situation.results.items()}
            situation.risk = min(risks.values())
            if max(risks.values()) - situation.risk > DANGER:
                costs = {
                    action: min(_regret(results, distances), 3) + FAILURE * risks[action]
                    for action, results in situation.results.items()
                }
                return _shares(costs, prior, 0.6) * (situation.visits / (situation.visits + TRUST))
        if node := self._nodes.get(here.node):
            costs = {
                action: _regret(results, distances) + FAILURE * _failures(results) / len(results)
                for action, results in node.results.items()
            }
            if min(costs.values()) < MOST_REGRET:
                return _shares(costs, prior, 0.3) * (FADE / (FADE + node.visits))
        return 0

    def _risk(self, results: deque[Result]) -> float:
        """The chance of failing, if the safest actions follow. One lucky try proves little."""
        later = (self._situations.get(end.situation) for _, end, _ in results if end)
        failures = _failures(results) + sum(then.risk for then in later if then)
        return (failures + 0.05) / (len(results) + 0.05)


def _add(table: dict[int, Experience], key: int, action: int, result: Result) -> None:
    experience = table.get(key) or table.setdefault(key, Experience())
    experience.visits += 1
    if action not in experience.results:
        experience.results[action] = deque(maxlen=KEPT)
    experience.results[action].append(result)


def _failures(results: deque[Result]) -> int:
    return sum(end is None for _, end, _ in results)


def _regret(results: deque[Result], distances: dict[int, float]) -> float:
    """Steps lost against the shortest way, when the action did not fail."""
    regrets = [
        max(0, steps + distances[end.node] - distances[start.node])
        for start, end, steps in results
        if end and start.node in distances and end.node in distances
    ]
    return sum(regrets) / len(regrets) if regrets else 2


def _shares(
    costs: dict[int, float], prior: NDArray[np.float32], softness: float
) -> NDArray[np.float32]:
    every = np.full(len(prior), np.inf, np.float32)
    every[list(costs)] = list(costs.values())
    shares = prior * np.exp((every.min() - every) / softness)
    return shares / shares.sum()
