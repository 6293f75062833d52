"""What is new about a screen. A feature is a gray in a small square, in a certain setting.

Each place of the player times each place of an enemy is a pixel cell, but features only add up. So
the few states that show a new feature are the ones where something new has happened.
"""

from multiprocessing.sharedctypes import RawArray

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from ...envs.game import Pixels
from ...system.compiled import compiled

Buckets = NDArray[np.uint32]
Squares = NDArray[np.uint64]  # a screen, with a bit for each of 64 grays in each square
SQUARE = 8  # pixels
REGIONS, WIDESPREAD = 4, 0.4  # across and down the screen; the share of squares in one
ONE = np.uint64(1)
BUCKETS = 2**20
RAISED = 2**40  # is added to a score, so that any beats a bucket that was never written


class NoveltyTable:
    """The best score at which each feature has been seen, and how often, for all actors to share.

    They write it with no lock, and features may share a bucket. Either only misjudges one cell.
    """

    def __init__(self) -> None:
        self._scores, self._times = RawArray("d", BUCKETS), RawArray("I", BUCKETS)

    def new_in(self, squares: Squares, setting: int, score: float, count: bool = False) -> Buckets:
        """The features of a screen that have never been seen at so high a score."""
        if count:
            np.frombuffer(self._times, np.uint32)[_features(squares, setting)] += 1
        return _new_features(squares, setting, np.frombuffer(self._scores), score + RAISED)

    def times(self, feature: int) -> int:
        """How often it was counted since it was last new."""
        return int(self._times[feature])

    def still_new(self, features: Buckets, score: float) -> Buckets:
        return features[np.frombuffer(self._scores)[features] < score + RAISED]

    def record(self, features: Buckets, score: float, share: float) -> None:
        """A `share` under 1 leaves the features new until such shares add up."""
        scores, level = np.frombuffer(self._scores), score + RAISED
        scores[features] = np.minimum(np.maximum(scores[features], level - 1) + share, level)
        np.frombuffer(self._times, np.uint32)[features] = 0


@compiled
def squares_of(gray: Pixels) -> Squares:
    rows, columns = gray.shape[0] // SQUARE, gray.shape[1] // SQUARE
    squares = np.zeros((rows, columns), np.uint64)
    for y in range(0, rows * SQUARE, 2):
        for x in range(0, columns * SQUARE, 2):
            squares[y // SQUARE, x // SQUARE] |= ONE << np.uint64(gray[y, x] >> 2)
    return squares


@compiled
def scene_of(squares: Squares) -> int:
    """An even number for the grays that a screen holds, and for where the widespread ones lie.

    Most rooms differ in this, and a sprite that moves about in one seldom changes it.
    """
    rows, columns = squares.shape
    spread, present = np.zeros((REGIONS, REGIONS, 64), np.uint16), np.uint64(0)
    for (y, x), grays in np.ndenumerate(squares):
        present |= grays
        while grays:
            gray: int = trailing_zeros(grays)  # type: ignore[call-arg]
            spread[y * REGIONS // rows, x * REGIONS // columns, gray] += 1
            grays &= grays - ONE
    scene = _mix(present)
    for place in np.flatnonzero(spread > WIDESPREAD * squares.size / REGIONS**2):
        scene = _mix(scene + np.uint64(place))
    return np.int64(scene >> np.uint64(2)) * 2  # type: ignore[return-value]


@compiled
def _features(squares: Squares, setting: int) -> Buckets:
    features, count = np.empty(squares.size * 16, np.uint32), 0
    for square, grays in enumerate(squares.flat):
        while grays:
            lowest = grays & ~(grays - ONE)
            features[count] = _mix(_mix(np.uint64(setting + square)) + lowest) % np.uint64(BUCKETS)
            grays, count = grays ^ lowest, count + 1
    return features[:count]


@compiled
def _new_features(
    squares: Squares, setting: int, scores: NDArray[np.float64], score: float
) -> Buckets:
    features = _features(squares, setting)
    return features[scores[features] < score]


@compiled
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ bits >> np.uint64(29)
