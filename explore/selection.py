"""Which cell to explore from next, at a cost logarithmic in the size of the archive."""

import bisect
import heapq
import itertools
import random
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable

from ..config import SearchConfig
from .cell import Cell

EDGE_BONUS = 200  # each new set of items has to cross the same gates, and few cells are at one
PLAIN_SHARE = 0.15  # of choices go to the pixel cells that showed no new sight


class Race:
    """Draws cells in proportion to weights that may fall at any time without notice.

    Each cell waits for an exponential time at the rate of its weight, and the first one due wins.
    One whose weight has fallen since wins only with the ratio of the two, which keeps it exact.
    """

    _tickets = itertools.count(1)

    def __init__(self, weight: Callable[[Cell], float], rng: random.Random) -> None:
        self._weight, self._rng = weight, rng
        self._queue: list[tuple[float, int, float, Cell]] = []  # (due, ticket, weight, cell)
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


class Selection(ABC):
    def __init__(self, config: SearchConfig, rng: random.Random) -> None:
        self._config, self._rng = config, rng
        self._race = Race(self.weight, rng)

    @abstractmethod
    def weight(self, cell: Cell) -> float: ...

    def enter(self, cell: Cell) -> None:
        """Take in a cell that is new, or whose weight has risen."""
        self._race.enter(cell)

    def choose(self) -> Cell:
        cell = self._race.draw()
        assert cell  # the start of the game is never dropped
        return cell


class Counts(Selection):
    """The first Go-Explore paper's rule: a weight and a power for each of the three counts."""

    def weight(self, cell: Cell) -> float:
        c = self._config
        return (
            c.seen_weight / (cell.seen + 0.001) ** c.seen_power
            + c.chosen_weight / (cell.chosen + 0.001) ** c.chosen_power
            + c.fruitless_weight / (cell.fruitless + 0.001) ** c.fruitless_power
            + 1e-5
        )


class Frontier(Selection):
    """Favours cells that are little known, far along in the game, and in little-tried areas."""

    def __init__(self, config: SearchConfig, rng: random.Random) -> None:
        super().__init__(config, rng)
        self._knows_places = config.cells != "pixels"  # which are noted only for the map
        self._plain = Race(self.weight, rng)  # cells with no area, which are without number
        self._tiers: list[float] = []  # every progress so far, in rising order
        self._effort: Counter[int] = Counter()  # rollouts from each area
        # For each square of each room, what players who stood there had found and carried.
        self._visitors: dict[tuple[int, ...], set[tuple[int, int]]] = {}

    def weight(self, cell: Cell) -> float:
        # By rank, so that it suits any scale of score, and a dead end on top never takes all.
        rank = 1 + len(self._tiers) - bisect.bisect(self._tiers, cell.progress)
        known = (1 + cell.seen) * (1 + cell.fruitless / 2) * (1 + self._effort[cell.area])
        return (EDGE_BONUS if self._at_edge(cell) else 1) / (rank**3 * known)

    def _at_edge(self, cell: Cell) -> bool:
        """Whether a square just beside the cell has been reached, but only with other items."""
        if not (self._knows_places and cell.place):
            return False
        level, room, items, x, y = cell.place
        beside = (
            self._visitors.get((level, room, x // 8 + step, y // 8)) for step in (-2, -1, 1, 2)
        )
        return any(visitors and (cell.trail.finds, items) not in visitors for visitors in beside)

    def enter(self, cell: Cell) -> None:
        above = bisect.bisect(self._tiers, cell.progress)
        if not above or self._tiers[above - 1] != cell.progress:
            self._tiers.insert(above, cell.progress)
        if self._knows_places and cell.place:
            level, room, items, x, y = cell.place
            visitors = self._visitors.setdefault((level, room, x // 8, y // 8), set())
            visitors.add((cell.trail.finds, items))
        (self._race if cell.area else self._plain).enter(cell)

    def choose(self) -> Cell:
        races = [self._race, self._plain]
        if self._rng.random() < PLAIN_SHARE:
            races.reverse()
        cell = races[0].draw() or races[1].draw()
        assert cell
        if cell.area:
            self._effort[cell.area] += 1
        return cell


SELECTIONS: dict[str, type[Selection]] = {"frontier": Frontier, "counts": Counts}
