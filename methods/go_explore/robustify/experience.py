"""How often each action has had each result, in any actor, and averages over that."""

from array import array
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from .waypoints import FAILED, Result

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


class Table(NamedTuple):
    """`Result`s as columns, with nodes, states and views numbered from 1."""

    node: Integers
    state: Integers
    view: Integers
    end: Integers
    end_state: Integers
    end_view: Integers
    action: Integers
    steps: Integers
    times: Integers

    def only(self, rows: NDArray[np.bool_]) -> "Table":
        return Table._make(column[rows] for column in self)

    def hides_clock(self) -> NDArray[np.bool_]:
        """By a view's number. One of an enemy alone stands for three situations at most."""
        return np.bincount(np.unique(self.view << 32 | self.state) >> 32) > 3


class Experience:
    def __init__(self) -> None:
        self._numbers = {FAILED: FAILED}
        self._rows: dict[int, int] = {}  # by a result's hash
        self._results, self._times = array("i"), array("q")

    def __contains__(self, result: Result) -> bool:
        return hash(result) in self._rows

    def add(self, results: Counter[Result]) -> list[Result]:
        """Returns those that are new."""
        numbers, new = self._numbers, []
        for result, times in results.items():
            row = self._rows.setdefault(hash(result), len(self._times))
            if row == len(self._times):
                self._results.extend(numbers.setdefault(key, len(numbers)) for key in result[:-2])
                self._results.extend(result[-2:])
                self._times.append(0)
                new.append(result)
            self._times[row] += times
        return new

    def keys(self) -> NDArray[np.int64]:
        """What each number stands for."""
        return np.fromiter(self._numbers, np.int64)

    def table(self) -> Table:
        columns = np.array(self._results, np.int64).reshape(-1, len(Result._fields)).T.copy()
        return Table._make([*columns, np.array(self._times)])

    def state(self) -> dict[str, Integers]:
        return {"keys": self.keys(), "results": np.stack(self.table(), 1, dtype=np.int32)}

    def odds(self) -> tuple[NDArray[np.int64], Floats]:
        """Moves [N, 2] between nodes, and the tries that each takes with the best action for it."""
        t = self.table()
        options = Tally(t.node, t.action, t.times)
        results = options.option_of << 32 | t.end  # in whatever situation
        _, rows, same = np.unique(results, return_index=True, return_inverse=True)
        tries = options.tries[options.option_of[rows]] / np.bincount(same, t.times)
        moves, move_of = np.unique((t.node << 32 | t.end)[rows], return_inverse=True)
        odds = np.full(len(moves), np.inf)
        np.minimum.at(odds, move_of, tries)
        return self.keys()[np.stack([moves >> 32, moves & 0xFFFFFFFF], 1)], odds


def stored_results(keys: Integers, results: Integers) -> Counter[Result]:
    """From an `Experience`'s state."""
    rows = np.hstack([keys[results[:, :-3]], results[:, -3:]]).tolist()
    return Counter({Result(*result): times for *result, times in rows})


class Tally:
    """Sorts results into places, and the results of a place into the options that were tried."""

    def __init__(self, places: Integers, actions: Integers, times: Integers) -> None:
        options, self.option_of = np.unique(places << 16 | actions, return_inverse=True)
        self.actions = options & 0xFFFF  # [options]
        self.places, self._firsts, self.place_of = np.unique(
            options >> 16, return_index=True, return_inverse=True
        )
        self._times = times
        self.tries = np.bincount(self.option_of, times)  # [options]
        self.visits = np.bincount(self.place_of, self.tries)  # [places]

    def means(self, by_result: ArrayLike) -> Floats:
        """[options]"""
        return np.bincount(self.option_of, self._times * np.asarray(by_result)) / self.tries

    def transitions(self, ends: Integers, weights: Floats, count: int) -> csr_array:
        """[options, count]: times some values, the means of `weights * values[ends]`."""
        shares = self._times * weights / self.tries[self.option_of]
        return csr_array((shares, (self.option_of, ends)), shape=(len(self.tries), count))

    def sums(self, by_option: Floats) -> Floats:
        """[places]"""
        return np.add.reduceat(by_option, self._firsts)

    def softmin(self, costs: Floats, prior: Floats) -> Floats:
        """[options]: each one's share of its place. `prior` is by action."""
        likes = prior[self.actions] * np.exp(self.least(costs)[self.place_of] - costs)
        return likes / self.sums(likes)[self.place_of]

    def least(self, by_option: Floats) -> Floats:
        """[places]"""
        return np.minimum.reduceat(by_option, self._firsts)
