"""Which actions are worth imitating: the graph's shortest way and, near what moves, the best bet.

A reward tells the network about one action at a time, through much noise. Advice tells it about
all that were ever tried. Costs are in steps lost against the shortest way: standing still costs 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .experience import Experience, Floats, Integers, Table, Tally
from .waypoints import FAILED

FAILURE, DISCOUNT = 30, 0.9  # a long wait is better than a failure, but not than a small risk
DOUBT = 0.05  # failures that every action starts with: one lucky try proves little
LOST, MOST_LOST = 2, 3  # the cost of a move to where no way on is known; the most for each step
RETREAT = 1.5  # an action that costs more for each step goes back
DANGER = 8  # a view matters if some action adds this much to the cost of failing
MOST_REGRET = 0.8  # of an action worth advising where it is safe
FADE = 200  # visits to a node after which its advice has half the weight, and rewards rule
TRUST = 12  # visits to a view after which its advice has half the weight
SOFT, SOFTER = 0.3, 0.5  # costs that make an action e times rarer, at a node and in a view
SWEEPS = 20  # of value iteration, which goes on from its last result


class Advice(NamedTuple):
    keys: NDArray[np.int64]  # [N], of views and nodes
    shares: Floats  # [N, A], which add up to the weight that the advice deserves


class Adviser:
    def __init__(self, prior: Floats) -> None:
        """`prior` is how much each action is liked, other things being equal."""
        self._prior = prior / prior.max()
        self._risks = self._values = np.zeros(0)  # of each state, by its number

    def advise(self, experience: Experience, nodes: NDArray[np.int64], distances: Floats) -> Advice:
        keys, t = experience.keys(), experience.table()
        remaining = np.full(len(keys), np.nan)
        _, here, there = np.intersect1d(keys, nodes, assume_unique=True, return_indices=True)
        remaining[here] = distances[there]
        regrets = np.nan_to_num(t.steps + remaining[t.end] - remaining[t.node], nan=LOST)
        regrets = regrets.clip(0, MOST_LOST * t.steps) * (t.end != FAILED)
        views, careful = self._near_what_moves(t, regrets, len(keys))
        safe = ~np.isin(t.view, views)
        places, quick = self._elsewhere(Table._make(column[safe] for column in t), regrets[safe])
        return Advice(keys[np.concatenate([views, places])], np.concatenate([careful, quick]))

    def _elsewhere(self, t: Table, regrets: Floats) -> tuple[Integers, Floats]:
        nodes = Tally(t.node, t.action, t.times)
        costs = nodes.means(regrets + FAILURE * (t.end == FAILED))
        shares = self._shares(nodes, costs / SOFT, FADE / (FADE + nodes.visits))
        known = nodes.least(costs) < MOST_REGRET
        return nodes.places[known], shares[known]

    def _near_what_moves(self, t: Table, regrets: Floats, count: int) -> tuple[Integers, Floats]:
        """Solves for exact states, and advises what is best over those that look the same."""
        states, views = (Tally(places, t.action, t.times) for places in (t.state, t.view))
        dangers = FAILURE * self._added_risks(t, states, regrets, count)
        costs, discounts = regrets + dangers, DISCOUNT**t.steps
        dislike = -SOFTER * np.log(self._prior[t.action])
        values = self._values = _solve(self._values, count, states, costs + dislike, discounts, t)
        losses = costs + (t.end != FAILED) * (discounts * values[t.end_state] - values[t.state])
        doubted = (views.means(losses) * views.tries + DOUBT * FAILURE) / (views.tries + DOUBT)
        shares = self._shares(views, doubted / SOFTER, views.visits / (views.visits + TRUST))
        moving = np.isin(views.places, t.view[t.view != t.node])
        matter = moving & (views.least(-views.means(dangers)) < -DANGER)
        return views.places[matter], shares[matter]

    def _added_risks(self, t: Table, states: Tally, regrets: Floats, count: int) -> Floats:
        """How much each result raised the chance of a failure that no later action can avoid.

        This blames the step onto a floor that will vanish, and not the last one before it does.
        Going back counts as an even bet, since a policy cannot see the clock to know when to.
        """
        nodes, failed = Tally(t.node, t.action, t.times), t.end == FAILED
        back = nodes.means(regrets / t.steps + failed)[nodes.option_of] > RETREAT
        # The slight discount lets a risk that was overrated fade from a cycle of waiting.
        risks = self._risks = _solve(
            self._risks, count, states, np.where(back, 0.5, failed), 0.995 * ~back, t
        )
        return np.maximum(0, failed + risks[t.end_state] - risks[t.state])

    def _shares(self, tally: Tally, costs: Floats, weights: Floats) -> Floats:
        """[places, A], from a cost for each option and a weight for each place."""
        likes = self._prior[tally.actions] * np.exp(tally.least(costs)[tally.place_of] - costs)
        scales = weights / np.bincount(tally.place_of, likes)
        shares = np.zeros((len(tally.places), len(self._prior)), np.float32)
        shares[tally.place_of, tally.actions] = likes * scales[tally.place_of]
        return shares


def _solve(
    guess: Floats, count: int, states: Tally, costs: Floats, discounts: Floats, t: Table
) -> NDArray[np.float64]:
    """The cost to come in each of `count` states, if the best actions follow."""
    values = np.pad(guess.astype(float), (0, count - len(guess)))
    for _ in range(SWEEPS):
        values[states.places] = states.least(states.means(costs + discounts * values[t.end_state]))
    return values
