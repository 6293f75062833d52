"""Which actions are worth imitating: the graph's shortest way and, near what moves, the best bet.

A reward tells the network about one action at a time, through much noise. Advice tells it about
all that were ever tried. Costs are in steps lost against the shortest way: standing still costs 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .experience import Experience, Floats, Integers, Table, Tally
from .waypoints import FAILED, Waypoint

FAILURE, DISCOUNT = 30, 0.93  # a long wait is better than a failure, but not than a small risk
DOUBT = 0.05  # failures that every action starts with: one lucky try proves little
LOST, MOST_LOST = 2, 3  # the cost of a move to where no way on is known; the most for each step
UNTRIED = 5  # the cost of an action that has been tried in a view, but not at the node
RETREAT = 1.5  # an action that costs more for each step goes back
DANGER = 8  # a view matters if some action adds this much to the cost of failing
MOST_REGRET = 0.8  # of an action worth advising where it is safe
FADE = 200  # visits to a node after which its advice has half the weight, and rewards rule
TRUST = 12  # visits to a view after which its advice has half the weight
SOFT, SOFTER = 0.3, 0.5  # costs that make an action e times rarer, at a node and in a view
SWEEPS = 20  # of value iteration, which goes on from its last result


class Sheet(NamedTuple):
    keys: Integers  # [N]
    rows: Floats  # [N, A]


class Advice:
    """An actor's copy of the sheets. Shares add up to the weight that the advice deserves."""

    def __init__(self, *sheets: Sheet) -> None:
        tables = [dict(zip(keys.tolist(), rows, strict=True)) for keys, rows in sheets]
        self._shares, self._bets, self._ways = tables or [dict[int, Floats]()] * 3

    def at(self, here: Waypoint) -> Floats | float:
        bets = self._bets.get(here.view)
        if bets is None:
            return self._shares.get(here.node, 0)
        # An enemy looks the same from many nodes, and the way on differs between them.
        shares = bets * self._ways.get(here.node, 1)
        return shares * (bets.sum() / shares.sum())


class Adviser:
    def __init__(self, prior: Floats) -> None:
        """`prior` is how much each action is liked, other things being equal."""
        self._prior = prior / prior.max()
        self._risks = self._values = np.zeros(0)  # of states and of views, by their numbers

    def advise(self, experience: Experience, nodes: Integers, distances: Floats) -> list[Sheet]:
        """What `Advice` is made from."""
        keys, t = experience.keys(), experience.table()
        remaining = np.full(len(keys), np.nan)
        _, here, there = np.intersect1d(keys, nodes, assume_unique=True, return_indices=True)
        remaining[here] = distances[there]
        regrets = np.nan_to_num(t.steps + remaining[t.end] - remaining[t.node], nan=LOST)
        regrets = regrets.clip(0, MOST_LOST * t.steps) * (t.end != FAILED)
        bets = self._bets(t, regrets, len(keys))
        exposed = np.isin(t.view, bets.keys)
        ways = np.isin(t.node, t.node[exposed]) & (t.end != FAILED)
        sheets = (
            self._shortest(t.only(~exposed), regrets[~exposed]),
            bets,
            self._ways(t.only(ways), regrets[ways]),
        )
        return [Sheet(keys[numbers], rows) for numbers, rows in sheets]

    def _shortest(self, t: Table, regrets: Floats) -> Sheet:
        nodes = Tally(t.node, t.action, t.times)
        costs = nodes.means(regrets + FAILURE * (t.end == FAILED))
        shares = self._shares(nodes, costs / SOFT, FADE / (FADE + nodes.visits))
        known = nodes.least(costs) < MOST_REGRET
        return Sheet(nodes.places[known], shares[known])

    def _ways(self, t: Table, regrets: Floats) -> Sheet:
        """Factors for the bets, by node."""
        nodes = Tally(t.node, t.action, t.times)
        costs = np.full((len(nodes.places), len(self._prior)), UNTRIED, np.float32)
        costs[nodes.place_of, nodes.actions] = nodes.means(regrets).clip(max=FAILURE / 2)
        return Sheet(nodes.places, np.exp(-costs / SOFTER))

    def _bets(self, t: Table, regrets: Floats, count: int) -> Sheet:
        """Shares by view, from the danger of each action and from what is to come after it."""
        views, failed = Tally(t.view, t.action, t.times), t.end == FAILED
        dangers = FAILURE * self._added_risks(t, regrets, count)
        costs = regrets + dangers - SOFTER * np.log(self._prior[t.action])
        discounts = DISCOUNT**t.steps
        self._values = _solve(self._values, count, views, costs, discounts, t.end_view)
        now = self._values[t.view]
        losses = dangers + np.where(failed, now, discounts * self._values[t.end_view]) - now
        doubted = (views.means(losses) * views.tries + DOUBT * FAILURE) / (views.tries + DOUBT)
        shares = self._shares(views, doubted / SOFTER, views.visits / (views.visits + TRUST))
        moving = np.isin(views.places, t.view[t.view != t.node])
        matter = moving & (views.least(-views.means(dangers)) < -DANGER)
        return Sheet(views.places[matter], shares[matter])

    def _added_risks(self, t: Table, regrets: Floats, count: int) -> Floats:
        """How much each result raised the chance of a failure that no later action can avoid.

        This blames the step onto a floor that will vanish, and not the last one before it does.
        Going back counts as an even bet, since a policy cannot see the clock to know when to.
        """
        nodes, failed = Tally(t.node, t.action, t.times), t.end == FAILED
        states = Tally(t.state, t.action, t.times)
        back = nodes.means(regrets / t.steps + failed)[nodes.option_of] > RETREAT
        # The slight discount lets a risk that was overrated fade from a cycle of waiting.
        risks = self._risks = _solve(
            self._risks, count, states, np.where(back, 0.5, failed), 0.995 * ~back, t.end_state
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
    guess: Floats, count: int, states: Tally, costs: Floats, discounts: Floats, ends: Integers
) -> NDArray[np.float64]:
    """The cost to come in each of `count` states, if the best actions follow."""
    values = np.pad(guess.astype(float), (0, count - len(guess)))
    for _ in range(SWEEPS):
        values[states.places] = states.least(states.means(costs + discounts * values[ends]))
    return values
