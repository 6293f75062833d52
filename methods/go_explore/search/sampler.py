"""Weighted draws at a cost logarithmic in the number of items."""

import heapq
import itertools
import random
from collections.abc import Callable
from typing import Protocol


class Item(Protocol):
    ticket: int  # its valid entry in a sampler; 0 takes it out


class WeightedSampler[E: Item]:
    """Draws in proportion to weights that may fall at any time without notice.

    Each item waits for an exponential time at the rate of its weight, and the first due wins.
    One whose weight has fallen since wins only with the ratio of the two, which keeps it exact.
    """

    _tickets = itertools.count(1)

    def __init__(self, weight: Callable[[E], float], rng: random.Random) -> None:
        self._weight, self._rng = weight, rng
        self._queue: list[tuple[float, int, float, E]] = []  # (due, ticket, weight, item)
        self._now = 0.0
        self._sweep_at = 64

    def __len__(self) -> int:
        """At least the number of items."""
        return len(self._queue)

    def enter(self, item: E) -> None:
        """Take in one that is new, or whose weight has risen."""
        weight, item.ticket = self._weight(item), next(self._tickets)
        due = self._now + self._rng.expovariate(weight)
        heapq.heappush(self._queue, (due, item.ticket, weight, item))
        if len(self._queue) > self._sweep_at:
            self.sweep()

    def sweep(self) -> int:
        """Let go of those that have been taken out. Returns how many remain."""
        self._queue = [entry for entry in self._queue if entry[1] == entry[3].ticket]
        heapq.heapify(self._queue)
        self._sweep_at = 64 + len(self._queue) * 3 // 2
        return len(self._queue)

    def draw(self) -> E | None:
        while self._queue:
            self._now, ticket, weight, item = heapq.heappop(self._queue)
            if ticket == item.ticket:
                self.enter(item)
                if self._rng.random() * weight <= self._weight(item):
                    return item
        return None
