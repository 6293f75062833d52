"""Which cell to explore from next."""

import bisect
import math
import random
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass

from ..cells import NOVEL
from ..novelty import NoveltyTable
from ..settings import SearchSettings
from .cell import Cell
from .rollouts import Rollout
from .sampler import WeightedSampler

EDGE_BONUS = 200  # each new set of items has to cross the same gates, and few cells are at one
ROOM_STEPS = 2000  # from a room, with any items, after which its cells have a quarter the weight
NOVEL_BONUS = 6
FULL_AREA = 20  # cells. A scene with fewer, as between two rooms, tires the sooner


class Selection(ABC):
    def __init__(self, config: SearchSettings, rng: random.Random, novelty: NoveltyTable) -> None:
        self._config, self._rng, self._novelty = config, rng, novelty
        self._sampler = WeightedSampler(self.weight, rng)

    @abstractmethod
    def weight(self, cell: Cell) -> float: ...

    def _freshness(self, cell: Cell) -> float:
        return 1 / ((1 + self._seen(cell)) * (1 + cell.fruitless / 2))

    def _seen(self, cell: Cell) -> int:
        return cell.seen

    def enter(self, cell: Cell) -> None:
        """Take in a cell that is new, or whose weight has risen."""
        self._sampler.enter(cell)

    def note(self, start: Cell, rollout: Rollout) -> None:  # noqa: B027
        """Count the effort that a rollout took."""

    def choose(self) -> Cell:
        cell = self._sampler.draw()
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


class Ranks:
    """Orders progress, so that any scale of score suits, and a dead end on top never takes all."""

    def __init__(self) -> None:
        self._tiers: list[float] = []  # every progress so far, in rising order

    def add(self, progress: float) -> None:
        above = bisect.bisect(self._tiers, progress)
        if not above or self._tiers[above - 1] != progress:
            self._tiers.insert(above, progress)

    def of(self, progress: float) -> int:
        return 1 + len(self._tiers) - bisect.bisect(self._tiers, progress)


def _room_of(cell: Cell) -> tuple[int, int] | None:
    return cell.place and (cell.place.level, cell.place.room)


class RamFrontier(Selection):
    """Favours cells that are little known, far along in the game, and in little-tried places."""

    def __init__(self, config: SearchSettings, rng: random.Random, novelty: NoveltyTable) -> None:
        super().__init__(config, rng, novelty)
        self._ranks = Ranks()
        self._effort: Counter[int] = Counter()  # rollouts from each area
        self._steps: Counter[tuple[int, ...] | None] = Counter()  # from each room
        # For each square of each room, what players who stood there had found and carried.
        self._visitors: dict[tuple[int, ...], set[tuple[int, int]]] = {}

    def weight(self, cell: Cell) -> float:
        tried = self._ranks.of(cell.progress) ** 3 * (1 + self._effort[cell.area])
        tired = (1 + self._steps[_room_of(cell)] / ROOM_STEPS) ** 2
        return (EDGE_BONUS if self._at_edge(cell) else 1) * self._freshness(cell) / (tried * tired)

    def note(self, start: Cell, rollout: Rollout) -> None:
        self._steps[_room_of(start)] += len(rollout.actions)

    def _at_edge(self, cell: Cell) -> bool:
        """Whether a square just beside the cell has been reached, but only with other items."""
        if not cell.place:
            return False
        level, room, items, x, y = cell.place
        beside = (
            self._visitors.get((level, room, x // 8 + step, y // 8)) for step in (-2, -1, 1, 2)
        )
        return any(visitors and (cell.trail.finds, items) not in visitors for visitors in beside)

    def enter(self, cell: Cell) -> None:
        self._ranks.add(cell.progress)
        if cell.place:
            level, room, items, x, y = cell.place
            visitors = self._visitors.setdefault((level, room, x // 8, y // 8), set())
            visitors.add((cell.trail.finds, items))
        super().enter(cell)

    def choose(self) -> Cell:
        cell = super().choose()
        self._effort[cell.area] += 1
        return cell


@dataclass(slots=True)
class Area:
    """The pixel cells of one score and one area."""

    progress: float
    area: int
    cells: WeightedSampler[Cell]
    ticket: int = 0


class PixelFrontier(Selection):
    """Chooses an area and then a cell, so that a room gets no more for being full of enemies."""

    def __init__(self, config: SearchSettings, rng: random.Random, novelty: NoveltyTable) -> None:
        super().__init__(config, rng, novelty)
        self._ranks = Ranks()
        self._areas: dict[tuple[float, int], Area] = {}
        # Rollouts through each scene at each score. The scenes of a room that flickers share them.
        self._effort: Counter[tuple[float, int]] = Counter()
        self._until_sweep = 64  # entries
        self._final = WeightedSampler(self._area_weight, rng)

    def weight(self, cell: Cell) -> float:
        return self._freshness(cell) * self._standing(cell)

    def _seen(self, cell: Cell) -> int:
        return self._novelty.times(cell.key - 1) if cell.area & NOVEL else cell.seen

    def _standing(self, of: Cell | Area) -> float:
        return (NOVEL_BONUS if of.area & NOVEL else 1) / self._ranks.of(of.progress) ** 4

    def _area_weight(self, area: Area) -> float:
        return self._standing(area) / (1 + self._effort[area.progress, area.area & ~NOVEL]) ** 2

    def note(self, start: Cell, rollout: Rollout) -> None:
        self._effort.update((start.progress, scene) for scene in rollout.scenes)

    def enter(self, cell: Cell) -> None:
        self._ranks.add(cell.progress)
        name = cell.progress, cell.area
        area = self._areas.get(name) or Area(*name, WeightedSampler(self._freshness, self._rng))
        area.cells.enter(cell)
        if name not in self._areas:
            self._areas[name] = area
            self._final.enter(area)
        self._until_sweep -= 1
        if self._until_sweep < 0:
            self._sweep()

    def _sweep(self) -> None:
        """An area that is never drawn would hold its replaced and dropped cells for ever."""
        sizes = {name: area.cells.sweep() for name, area in self._areas.items()}
        for name in (name for name, size in sizes.items() if not size):
            self._areas.pop(name).ticket = 0
        live = {(progress, area & ~NOVEL) for progress, area in self._areas}
        self._effort = Counter({name: self._effort[name] for name in live})
        self._until_sweep = 64 + sum(sizes.values()) // 2

    def choose(self) -> Cell:
        while area := self._final.draw():
            if cell := area.cells.draw():
                effort = math.ceil(FULL_AREA / len(area.cells))
                self._effort[area.progress, area.area & ~NOVEL] += effort
                return cell
            area.ticket = 0
            del self._areas[area.progress, area.area]
        raise AssertionError("the start of the game is never dropped")


def make_selection(
    config: SearchSettings, rng: random.Random, novelty: NoveltyTable, has_profile: bool = True
) -> Selection:
    frontier = RamFrontier if config.cells == "ram" and has_profile else PixelFrontier
    return (Counts if config.selection == "counts" else frontier)(config, rng, novelty)
