"""What each action risks near things that move, for a player who sees only the view of them.

Costs are in steps lost against the shortest way: standing still costs 1.
"""

import numpy as np
from numpy.typing import NDArray

from .experience import Floats, Table, Tally
from .waypoints import FAILED

FAILURE = 150  # so that waiting out a gate's whole cycle beats a risk of a fifth
UNSEEN, MOST = 10, 2 * FAILURE  # costs to come: where nothing has been tried, and anywhere
NEARNESS = 0.95  # a cost counts this much less for each step further along. Waiting puts none off
DOUBT = 0.05  # failures that every action starts with: one lucky try proves little
RETREAT, BLIND = 1.5, 30  # an action that costs more for each step goes back; its cost by a clock
SLIPS = 0.05  # share of the network's actions that are not the advised ones
SOFT = 0.5  # the cost that makes an action e times rarer
SWEEPS = 32  # of value iteration, which goes on from its last result


class ValueTable:
    def __init__(self, prior: Floats) -> None:
        self._prior = prior
        self._risks: Floats = np.zeros(0)  # of situations, by their numbers
        self._values: Floats = np.zeros(0)  # of views

    def costs(self, t: Table, views: Tally, regrets: Floats, remaining: Floats) -> Floats:
        """For each of `views`' options, its danger and the cost to come after it.

        `regrets` are by result, and `remaining` is each node's distance, or NaN.
        """
        nodes = Tally(t.node, t.action, t.times)
        back = nodes.means(regrets / t.steps + (t.end == FAILED))[nodes.option_of] > RETREAT
        dangers = FAILURE * self._added_risks(t, back, len(remaining))
        habits = views.tries / views.visits[views.place_of]
        # The best of many noisy estimates is mostly luck, so each is charged its standard error.
        spread = np.sqrt(views.sums(habits * views.means(dangers**2)))[views.place_of]
        doubt = spread / np.sqrt(views.tries) + DOUBT * FAILURE / views.tries
        discounts = NEARNESS ** np.nan_to_num(remaining[t.node] - remaining[t.end]).clip(-99, 99)
        ends = np.where(t.end == FAILED, t.view, t.end_view)  # a failure gets no further
        onward = views.transitions(ends, discounts, len(remaining))
        danger, waste = views.means(dangers), views.means(regrets)
        # To a model of views, going back and coming again seems to draw a new time by the clock.
        danger += BLIND * views.means(back & t.hides_clock()[t.view])
        values = self._values = _grown(self._values, len(remaining), UNSEEN) * (remaining != 0)
        for _ in range(SWEEPS):
            costs = waste + danger + onward @ values
            policy = views.softmin((costs + doubt) / SOFT, self._prior)
            policy += SLIPS * (habits - policy)
            values[views.places] = views.sums(policy * costs).clip(max=MOST)
        return danger + doubt + onward @ values

    def _added_risks(self, t: Table, back: NDArray[np.bool_], count: int) -> Floats:
        """How much each result raised the chance of a failure that no later action can avoid.

        This blames the step onto a floor that will vanish, and not the last one before it does.
        Going back counts as an even chance, since a policy cannot see the clock to know when to.
        """
        states, failed = Tally(t.state, t.action, t.times), t.end == FAILED
        at_once = states.means(np.where(back, 0.5, failed))
        # The slight discount lets a risk that was overrated fade from a cycle of waiting.
        onward = states.transitions(t.end_state, 0.995 * ~back, count)
        risks = self._risks = _grown(self._risks, count, 0)
        for _ in range(SWEEPS):
            risks[states.places] = states.least(at_once + onward @ risks)
        return np.maximum(0, failed + risks[t.end_state] - risks[t.state])


def _grown(values: Floats, count: int, guess: float) -> Floats:
    return np.pad(values, (0, count - len(values)), constant_values=guess)
