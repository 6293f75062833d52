"""What each action has led to from each node, and so which ones are worth imitating.

A reward tells the network about one action at a time, through much noise. This table tells it about
all that were ever tried. It knows nothing of enemies, so its advice fades where practice piles up.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

FAILURE_COST = 20  # steps
SOFTNESS = 0.3  # steps of regret that make an action e times less advisable
MOST_REGRET = 0.8  # of an action worth advising; standing still has 1
FADE = 100  # visits to a node after which advice has half its weight


@dataclass(slots=True)
class Result:
    node: int | None = None  # where it last led
    steps: int = 0
    tries: int = 0
    failures: int = 0


@dataclass(slots=True)
class Experience:
    visits: int = 0
    results: dict[int, Result] = field(default_factory=dict)  # by action


class Advice:
    def __init__(self) -> None:
        self._nodes: dict[int, Experience] = {}

    def note(self, node: int, action: int, reached: int | None, steps: int) -> None:
        """`reached` is None if the attempt failed."""
        experience = self._nodes.get(node) or self._nodes.setdefault(node, Experience())
        result = experience.results.get(action) or experience.results.setdefault(action, Result())
        experience.visits += 1
        result.tries += 1
        if reached is None:
            result.failures += 1
        else:
            result.node, result.steps = reached, steps

    def at(
        self, node: int, distances: dict[int, float], actions: int
    ) -> NDArray[np.float32] | None:
        """A share for each action. They add up to the weight that the advice deserves."""
        experience, here = self._nodes.get(node), distances.get(node)
        if experience is None or here is None:
            return None
        shares = np.zeros(actions, np.float32)
        total = best = 0.0
        for action, result in experience.results.items():
            if result.node is not None and (there := distances.get(result.node)) is not None:
                regret = max(0, result.steps + there - here)
                regret += FAILURE_COST * result.failures / result.tries
                shares[action] = share = math.exp(-regret / SOFTNESS)
                total, best = total + share, max(best, share)
        if best < math.exp(-MOST_REGRET / SOFTNESS):
            return None
        return shares * np.float32(1 / total / (1 + experience.visits / FADE))
