"""Fits pixel cells to a game from the rate at which the search finds new ones."""

from ..cells import PixelCells

WINDOW = 10_000  # steps
FEW, MANY = 10, 80  # new cells per thousand steps
MOST_NOTCHES = 6


class Refit:
    """Makes cells finer when new ones have become rare, and coarser when they flood in.

    Cells of an earlier size stay in the archive as places to start from, so nothing is replayed.
    """

    def __init__(self, first: PixelCells, notches: int) -> None:
        self._first, self.notches = first, notches
        self._steps = self._found = 0
        self._settling = True  # at any new size, every cell is new for a while

    def cells(self) -> PixelCells:
        return self._first.scaled(self.notches)

    def note(self, steps: int, found: int) -> None:
        self._steps += steps
        self._found += found
        if self._steps < WINDOW:
            return
        rate, before = 1000 * self._found / self._steps, self.notches
        if not self._settling:
            change = (rate < FEW) - (rate > MANY)
            self.notches = max(-MOST_NOTCHES, min(MOST_NOTCHES, before + change))
        self._steps = self._found = 0
        self._settling = self.notches != before
