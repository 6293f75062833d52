"""Moves that have been seen between nodes, and how far each node is from the route's end."""

from array import array
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

Move = tuple[int, int, int]  # (from, to, steps)
DOUBTED = 6  # nodes in a row


class Graph:
    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self._edges: dict[int, int] = {}  # where in the arrays below, by the two ends' numbers
        self._sources, self._targets, self._steps = array("i"), array("i"), array("i")
        self._tolls: Counter[int] = Counter()  # by a node's number
        self._surcharges: dict[int, float] = {}  # by an edge's
        self._onward = np.zeros(0, int)  # each node's next on the shortest way; negative for none

    def add(self, moves: list[Move]) -> None:
        numbers = self._numbers
        for source, target, steps in moves:
            a, b = (numbers.setdefault(end, len(numbers)) for end in (source, target))
            edge = self._edges.setdefault(a << 32 | b, len(self._steps))
            if edge == len(self._steps):
                self._sources.append(a)
                self._targets.append(b)
                self._steps.append(steps)
            elif steps < self._steps[edge]:
                self._steps[edge] = steps

    def doubt(self, node: int, steps: int) -> None:
        """Make the shortest way on from a node seem longer: what blocks it lies just ahead."""
        number = self._numbers[node]
        for _ in range(DOUBTED):
            if not 0 <= number < len(self._onward):
                break
            self._tolls[number] += steps
            number = int(self._onward[number])

    def discourage(self, ends: NDArray[np.int64], steps: NDArray[Any]) -> None:
        """Make some moves [N, 2] seem longer, in place of those that were named before."""
        numbers = self._numbers
        self._surcharges = {
            self._edges[numbers[source] << 32 | numbers[target]]: extra
            for (source, target), extra in zip(ends.tolist(), steps.tolist(), strict=True)
        }

    def towards(self, goal: int) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """The nodes that lead to `goal`, and their distances from it."""
        nodes, count = np.fromiter(self._numbers, np.int64), len(self._numbers)
        ends = np.array(self._targets), np.array(self._sources)
        tolls = np.zeros(count)
        tolls[list(self._tolls)] = list(self._tolls.values())
        backwards = csr_array((self._lengths() + tolls[ends[1]], ends), shape=(count, count))
        distances, self._onward = dijkstra(backwards, True, self._numbers[goal], True)
        leads = np.isfinite(distances)
        return nodes[leads], distances[leads]

    def _lengths(self) -> NDArray[Any]:
        lengths = np.array(self._steps, float)
        lengths[list(self._surcharges)] += list(self._surcharges.values())
        return lengths

    def moves(self) -> NDArray[np.int64]:
        """[edges, 3], as `add` takes them. A fluke keeps its surcharge, until it is seen again."""
        nodes = np.fromiter(self._numbers, np.int64)
        ends = nodes[np.array(self._sources, int)], nodes[np.array(self._targets, int)]
        return np.stack([*ends, self._lengths().astype(np.int64)], axis=1)
