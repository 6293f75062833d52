"""Which actions are worth imitating: the graph's shortest way and, near what moves, the least risk.

A reward tells the network about one action at a time, through much noise. Advice tells it about
all that were ever tried. Costs are in steps lost against the shortest way: standing still costs 1.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from .experience import Experience, Floats, Integers, Table, Tally
from .value_table import SOFT, ValueTable
from .waypoints import FAILED, Waypoint

MISSTEP = 30  # the cost of a failure where nothing moves
LOST, MOST_LOST = 2, 3  # the cost of a move to where no way on is known; the most for each step
UNTRIED = 5  # the cost of an action that has been tried in a view, but not at the node
DANGER = 8  # a view matters if some action costs this much more than another
MOST_REGRET = 0.8  # of an action worth advising where it is safe
FADE = 200  # visits to a node after which its advice has half the weight, and rewards rule
TRUST = 12  # visits to a view after which its advice has half the weight
# The reward's horizon is too short to blame the step onto a floor that vanishes later. So where the
# clock is hidden, advice goes on gaining weight from this many visits, up to this many times.
PROVEN, MOST_TRUST = 48, 4
SHARP = 0.3  # in place of `SOFT` where nothing moves


class Sheet(NamedTuple):
    keys: Integers  # [N]
    rows: Floats  # [N, A]


class Advice:
    """An actor's copy of the sheets. Shares add up to the weight that the advice deserves."""

    def __init__(self, *sheets: Sheet) -> None:
        tables = [dict(zip(keys.tolist(), rows, strict=True)) for keys, rows in sheets]
        self._shares, self._by_view, self._ways = tables or [dict[int, Floats]()] * 3

    def onward(self, here: Waypoint) -> Floats | float:
        """The shortest way, whatever it risks."""
        return self._ways.get(here.node, 0)

    def at(self, here: Waypoint) -> Floats | float:
        by_view = self._by_view.get(here.view)
        if by_view is None:
            return self._shares.get(here.node, 0)
        # An enemy looks the same from many nodes, and the way on differs between them.
        shares = by_view * self._ways.get(here.node, 1)
        return shares * (by_view.sum() / shares.sum())


class Adviser:
    def __init__(self, prior: Floats) -> None:
        """`prior` is how much each action is liked, other things being equal."""
        self._prior = prior / prior.max()
        self._values = ValueTable(self._prior)

    def advise(self, experience: Experience, nodes: Integers, distances: Floats) -> list[Sheet]:
        """What `Advice` is made from."""
        keys, t = experience.keys(), experience.table()
        remaining = np.full(len(keys), np.nan)
        _, here, there = np.intersect1d(keys, nodes, assume_unique=True, return_indices=True)
        remaining[here] = distances[there]
        regrets = np.nan_to_num(t.steps + remaining[t.end] - remaining[t.node], nan=LOST)
        regrets = regrets.clip(0, MOST_LOST * t.steps) * (t.end != FAILED)
        by_view = self._by_view(t, regrets, remaining)
        exposed = np.isin(t.view, by_view.keys)
        ways = np.isin(t.node, t.node[exposed]) & (t.end != FAILED)
        sheets = (
            self._shortest(t.only(~exposed), regrets[~exposed]),
            by_view,
            self._ways(t.only(ways), regrets[ways]),
        )
        return [Sheet(keys[numbers], rows) for numbers, rows in sheets]

    def _shortest(self, t: Table, regrets: Floats) -> Sheet:
        nodes = Tally(t.node, t.action, t.times)
        costs = nodes.means(regrets + MISSTEP * (t.end == FAILED))
        shares = self._shares(nodes, costs / SHARP, FADE / (FADE + nodes.visits))
        known = nodes.least(costs) < MOST_REGRET
        return Sheet(nodes.places[known], shares[known])

    def _ways(self, t: Table, regrets: Floats) -> Sheet:
        """Shares by node, whatever the risk. They also weigh the advice by view."""
        nodes = Tally(t.node, t.action, t.times)
        costs = np.full((len(nodes.places), len(self._prior)), UNTRIED, np.float32)
        costs[nodes.place_of, nodes.actions] = nodes.means(regrets).clip(max=MISSTEP / 2)
        return Sheet(nodes.places, softmax(-costs / SOFT, axis=1))

    def _by_view(self, t: Table, regrets: Floats, remaining: Floats) -> Sheet:
        views = Tally(t.view, t.action, t.times)
        costs = self._values.costs(t, views, regrets, remaining)
        trust = views.visits / (views.visits + TRUST)
        blind = t.hides_clock()[views.places]
        trust[blind] *= np.sqrt(views.visits[blind] / PROVEN).clip(1, MOST_TRUST)
        shares = self._shares(views, costs / SOFT, trust)
        moving = np.isin(views.places, t.view[t.view != t.node])
        matter = moving & (-views.least(-costs) - views.least(costs) > DANGER)
        return Sheet(views.places[matter], shares[matter])

    def _shares(self, tally: Tally, costs: Floats, weights: Floats) -> Floats:
        """[places, A], from a cost for each option and a weight for each place."""
        shares = np.zeros((len(tally.places), len(self._prior)), np.float32)
        shares[tally.place_of, tally.actions] = tally.softmin(costs, self._prior)
        return shares * weights[:, None].astype(np.float32)
