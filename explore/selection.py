"""Which cell to explore from next, in time that does not grow with the archive."""

import heapq
import itertools
import random
from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..config import SearchConfig
from .cell import Cell
from .cells import Region


class Selection(Protocol):
    def enter(self, cell: Cell) -> None:
        """Take in a cell that is new, or whose weight has risen or region has changed."""

    def choose(self, count: int) -> list[Cell]: ...

    def credit(self, region: Region, found: bool) -> None:
        """Learn whether a rollout from a region found something new."""

    def weight(self, cell: Cell) -> float: ...


class Lottery:
    """Draws cells in proportion to weights that may fall at any time without notice.

    Each cell waits for an exponential time at the rate of its weight, and the first one due wins.
    One whose weight has fallen since wins only with the ratio of the two, which keeps it exact.
    """

    _tickets = itertools.count(1)

    def __init__(self, weight: Callable[[Cell], float], rng: random.Random) -> None:
        self._weight, self._rng = weight, rng
        self._queue: list[tuple[float, int, float, Cell]] = []
        self._now = 0.0
        self._sweep_at = 64

    def enter(self, cell: Cell) -> None:
        weight, cell.ticket = self._weight(cell), next(self._tickets)
        due = self._now + self._rng.expovariate(weight)
        heapq.heappush(self._queue, (due, cell.ticket, weight, cell))
        if len(self._queue) > self._sweep_at:
            self._queue = [entry for entry in self._queue if entry[1] == entry[3].ticket]
            heapq.heapify(self._queue)
            self._sweep_at = 64 + len(self._queue) * 3 // 2

    def draw(self) -> Cell | None:
        while self._queue:
            self._now, ticket, weight, cell = heapq.heappop(self._queue)
            if ticket == cell.ticket:
                self.enter(cell)
                if self._rng.random() * weight <= self._weight(cell):
                    return cell
        return None


class Counts:
    """The first Go-Explore paper's rule: a weight and a power for each of the three counts."""

    def __init__(self, config: SearchConfig, rng: random.Random) -> None:
        self._config = config
        self._lottery = Lottery(self.weight, rng)

    def weight(self, cell: Cell) -> float:
        c = self._config
        return (
            c.seen_weight / (cell.seen + 0.001) ** c.seen_power
            + c.chosen_weight / (cell.chosen + 0.001) ** c.chosen_power
            + c.fruitless_weight / (cell.fruitless + 0.001) ** c.fruitless_power
            + 1e-5
        )

    def enter(self, cell: Cell) -> None:
        self._lottery.enter(cell)

    def choose(self, count: int) -> list[Cell]:
        return [cell for _ in range(count) if (cell := self._lottery.draw())]

    def credit(self, region: Region, found: bool) -> None:
        pass


class Frontier:
    """Picks a region that is far along and still yields, then a little-known cell in it."""

    RANK_POWER = 2.0
    PATIENCE = 20  # fruitless rollouts after which a region's weight has fallen by IDLE_POWER halvings
    IDLE_POWER = 1.5
    EFFORT_POWER = 0.5

    def __init__(self, config: SearchConfig, rng: random.Random) -> None:
        self._rng = rng
        self._numbers: dict[Region, int] = {}
        self._areas: dict[int, int] = {}
        self._lotteries: list[Lottery] = []
        self._regions = np.zeros(64, [("progress", float), ("area", int), ("idle", float)])
        self._effort = np.zeros(0)  # rollouts from each area
        self._rank = np.zeros(0)  # of each region: how many distinct progresses are above it

    def weight(self, cell: Cell) -> float:
        return 1 / ((1 + cell.seen) * (1 + cell.fruitless / 2))

    def enter(self, cell: Cell) -> None:
        number = self._numbers.get(cell.region)
        if number is None:
            number = self._add(cell.region)
        if not cell.chosen and cell.seen <= 1:
            self._regions["idle"][number] = 0
        self._lotteries[number].enter(cell)

    def _add(self, region: Region) -> int:
        number = self._numbers[region] = len(self._numbers)
        if region.area not in self._areas:
            self._areas[region.area] = len(self._areas)
            self._effort = np.append(self._effort, 0)
        if number == len(self._regions):
            self._regions = np.resize(self._regions, 2 * number)
        self._regions[number] = region.progress, self._areas[region.area], 0
        self._lotteries.append(Lottery(self.weight, self._rng))
        return number

    def choose(self, count: int) -> list[Cell]:
        regions = self._regions[: len(self._lotteries)]
        if len(self._rank) != len(regions):
            self._rank = np.unique(-regions["progress"], return_inverse=True)[1]
        weights = (
            (1.0 + self._rank) ** -self.RANK_POWER
            * (1 + regions["idle"] / self.PATIENCE) ** -self.IDLE_POWER
            * (1 + self._effort[regions["area"]] / self.PATIENCE) ** -self.EFFORT_POWER
        )
        totals = weights.cumsum()
        chosen = []
        for _ in range(count):
            number = totals.searchsorted(self._rng.random() * totals[-1])
            if cell := self._lotteries[number].draw():
                chosen.append(cell)
            else:  # better visits have moved all of its cells to other regions
                regions["idle"][number] += self.PATIENCE + min(regions["idle"][number], 1e9)
        return chosen

    def credit(self, region: Region, found: bool) -> None:
        self._effort[self._areas[region.area]] += 1
        if not found:
            self._regions["idle"][self._numbers[region]] += 1


SELECTIONS: dict[str, Callable[[SearchConfig, random.Random], Selection]] = {
    "frontier": Frontier,
    "counts": Counts,
}
