"""The archive: the best known way to each cell."""

import heapq
import math
from collections import deque
from collections.abc import Iterable

from ..cells import END
from ..routes import Route
from .cell import Cell
from .rollouts import Rollout, Visit
from .score_table import ScoreTable, priority
from .selection import Selection

DOOMED_AFTER = 4  # rollouts that all died at the same step, whatever they did
LEADING = 16  # cells in one message to other ranks


class Archive:
    def __init__(
        self, cells: Iterable[Cell], selection: Selection, score_table: ScoreTable, max_cells: int
    ) -> None:
        """The first of `cells` is the start of the game, which is never dropped."""
        self.cells: dict[int, Cell] = {}
        self.rooms: set[tuple[int, int]] = set()  # (level, room)
        self._selection, self._score_table, self._max_cells = selection, score_table, max_cells
        self._leading: deque[Cell] = deque(maxlen=LEADING)
        self._furthest = -math.inf
        for cell in cells:
            if not self.cells:
                self.root = self.best = self.newest = self._taken_best = cell
            self._keep(cell)

    def choose(self) -> Cell:
        cell = self._selection.choose()
        cell.chosen += 1
        cell.fruitless += 1
        return cell

    def absorb(self, start: Cell, rollout: Rollout) -> int:
        """Take in what a rollout saw. Returns how many new cells it found."""
        before, found = len(self.cells), False
        for key in rollout.seen:
            if cell := self.cells.get(key):
                cell.seen += 1
        self._selection.note(start, rollout)
        route, taken = start.route, 0
        for visit in rollout.visits:
            known = self.cells.get(visit.key)
            if known and priority(visit.trail) <= priority(known.trail):
                self._score_table.set(known.key, priority(known.trail))
                continue
            steps = visit.trail.steps - start.trail.steps
            route, taken = Route(route, rollout.actions[taken:steps]), steps
            if self._improve(known, visit, route):
                found = True
                if self.newest.progress == self._furthest:
                    self._leading.append(self.newest)
        added = len(self.cells) - before
        self._judge(start, rollout, found)
        if len(self.cells) > self._max_cells:
            self._prune()
        return added

    def forget_places(self) -> None:
        """They were read from the wrong bytes."""
        self.rooms.clear()
        for cell in self.cells.values():
            cell.place = None

    def take_leading(self) -> list[Cell]:
        """The latest new cells that were furthest along since the last call, and a new best."""
        leading = [*self._leading, *[self.best] * (self.best is not self._taken_best)]
        self._leading.clear()
        self._taken_best = self.best
        return leading

    def adopt(self, visit: Visit, route: Route) -> None:
        """Take in a cell of another archive."""
        known = self.cells.get(visit.key)
        if not known or priority(visit.trail) > priority(known.trail):
            self._improve(known, visit, route)

    def _improve(self, known: Cell | None, visit: Visit, route: Route) -> bool:
        """Store a visit. Returns whether it is news, and not just a shorter way to the same."""
        cell = Cell(*visit, route, seen=1)
        news = known is None or visit.trail.score > known.trail.score
        if known:
            known.ticket = 0
            if not news:
                cell.seen, cell.chosen, cell.fruitless = known.seen, known.chosen, known.fruitless
        self._keep(cell)
        if news:
            self.newest = cell
        return news

    def _keep(self, cell: Cell) -> None:
        self.cells[cell.key] = cell
        self._score_table.set(cell.key, priority(cell.trail))
        if cell.key != END:
            self._selection.enter(cell)
            self._furthest = max(self._furthest, cell.progress)
        if cell.place:
            self.rooms.add(cell.place[:2])
        if priority(cell.trail) > priority(self.best.trail):
            self.best = cell

    def _judge(self, cell: Cell, rollout: Rollout, found: bool) -> None:
        """Reward the cell that a rollout began in, or drop it if it turns out to be dying."""
        if not cell.ticket:  # replaced or dropped while the rollout ran
            return
        if found:
            cell.fruitless = 0
            self._selection.enter(cell)
        if cell.deaths is not None:
            deaths = (*cell.deaths, len(rollout.actions))
            cell.deaths = deaths if rollout.died and deaths[0] == deaths[-1] else None
            if cell.deaths and len(deaths) >= DOOMED_AFTER:
                self._drop(cell)

    def _prune(self) -> None:
        """Drop the tenth of the cells that would be chosen least."""
        count = len(self.cells) - self._max_cells * 9 // 10
        for cell in heapq.nsmallest(count, self.cells.values(), key=self._selection.weight):
            if cell is not self.best:
                self._drop(cell)

    def _drop(self, cell: Cell) -> None:
        if cell is not self.root:
            del self.cells[cell.key]
            cell.ticket = 0
            self._score_table.set(cell.key, float("-inf"))
