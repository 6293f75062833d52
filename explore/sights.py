"""What is new about a screen. A sight is a gray in a small square, in a certain scene.

Each place of the player times each place of an enemy is a pixel cell, but sights only add up. So
the few states that show a new sight are the ones where something new has happened.
"""

from multiprocessing.sharedctypes import RawArray

import numba
import numpy as np
from numpy.typing import NDArray

from ..envs.game import Pixels

Buckets = NDArray[np.uint32]
SQUARE = 8  # pixels
BUCKETS = 2**20
RAISED = 2**40  # is added to a score, so that any beats a bucket that was never written


class Sights:
    """The best score at which each sight has been seen, in memory that all actors share.

    They write it with no lock, and sights may share a bucket. Either only misjudges one cell.
    """

    def __init__(self) -> None:
        self._scores = RawArray("d", BUCKETS)

    def new_in(self, gray: Pixels, scene: int, score: float) -> Buckets:
        """The sights of a screen that have never been seen at so high a score."""
        return _new_sights(gray, scene, np.frombuffer(self._scores), score + RAISED)

    def still_new(self, sights: Buckets, score: float) -> Buckets:
        return sights[np.frombuffer(self._scores)[sights] < score + RAISED]

    def record(self, sights: Buckets, score: float, share: float) -> None:
        """A `share` under 1 leaves the sights new until such shares add up."""
        scores, level = np.frombuffer(self._scores), score + RAISED
        scores[sights] = np.minimum(np.maximum(scores[sights], level - 1) + share, level)


@numba.njit(cache=True)
def scene_of(gray: Pixels) -> int:
    """An even number for the set of grays that the screen holds. Most rooms differ in this."""
    grays = np.uint64(0)
    for y in range(0, gray.shape[0], 2):
        for x in range(0, gray.shape[1], 2):
            grays |= np.uint64(1) << np.uint64(gray[y, x] >> 2)
    return np.int64(_mix(grays) >> np.uint64(2)) * 2  # type: ignore[return-value]


@numba.njit(cache=True)
def _new_sights(gray: Pixels, scene: int, scores: NDArray[np.float64], score: float) -> Buckets:
    rows, columns = gray.shape[0] // SQUARE, gray.shape[1] // SQUARE
    grays = np.zeros((rows, columns), np.uint64)  # a bit for each of 64 grays in each square
    one = np.uint64(1)
    for y in range(0, rows * SQUARE, 2):
        for x in range(0, columns * SQUARE, 2):
            grays[y // SQUARE, x // SQUARE] |= one << np.uint64(gray[y, x] >> 2)
    new, count = np.empty(grays.size * 16, np.uint32), 0
    for square, mask in enumerate(grays.flat):
        while mask:
            lowest = mask & ~(mask - one)
            sight = _mix(_mix(np.uint64(scene) + np.uint64(square)) + lowest) % np.uint64(
                len(scores)
            )
            new[count] = sight
            mask, count = mask ^ lowest, count + (scores[sight] < score)
    return new[:count].copy()


@numba.njit(cache=True)
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ bits >> np.uint64(29)
