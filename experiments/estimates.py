"""Estimates from few runs, by the stratified bootstrap (Agarwal et al. 2021)."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..envs.baselines import ATARI_5, atari5

RESAMPLES, CONFIDENCE = 5000, 0.95
type Floats = NDArray[np.floating[Any]]


class Estimate(NamedTuple):
    value: Any  # a number, or an array of them
    low: Any  # NaN if a game has only one run
    high: Any


class Sample:
    """One experiment's scores on each game, and their resamplings within each game.

    A resampling is kept as a weight for each run, so every statistic is a sum of weights. Row 0
    is the sample itself. Each game weighs the same, however many runs it has.
    """

    def __init__(self, scores: dict[str, list[float]], rng: np.random.Generator) -> None:
        self.scores = {game: np.array(own) for game, own in scores.items()}
        self.weights = {game: _resamplings(len(own), rng) for game, own in scores.items()}
        self.resampled = min(map(len, scores.values())) > 1
        everything = np.concatenate(list(self.scores.values()))
        order = everything.argsort()
        self._ordered = everything[order]
        self._weights = np.hstack(list(self.weights.values()))[:, order] / len(scores)

    def iqm(self) -> Estimate:
        """The mean without the lowest and the highest quarter, each rounded down to whole runs."""
        trimmed = len(self._ordered) // 4 / len(self._ordered)
        kept = np.diff(self._weights.cumsum(1).clip(trimmed, 1 - trimmed), prepend=trimmed)
        return _estimate(kept @ self._ordered / (1 - 2 * trimmed), self.resampled)

    def profile(self, thresholds: Floats) -> Estimate:
        """The share of runs that score above each threshold."""
        return _estimate(self._weights @ (self._ordered[:, None] > thresholds), self.resampled)

    def improvement(self, other: "Sample") -> Estimate:
        """The chance that a run beats one of the other's on a random game. A tie counts half."""
        chances = np.zeros(1 + RESAMPLES)
        for game, scores in self.scores.items():
            wins = (np.sign(scores[:, None] - other.scores[game]) + 1) / 2
            chances += (self.weights[game] @ wins * other.weights[game]).sum(1)
        return _estimate(chances / len(self.scores), self.resampled and other.resampled)

    def atari5(self) -> Estimate:
        """From human-normalised scores."""
        means = {game: self.weights[game] @ self.scores[game] for game in ATARI_5}
        return _estimate(atari5(means), self.resampled)


def _resamplings(runs: int, rng: np.random.Generator) -> Floats:
    counts = rng.multinomial(runs, np.full(runs, 1 / runs), RESAMPLES)
    return np.vstack([np.ones(runs), counts]) / runs


def _estimate(rows: Floats, resampled: bool) -> Estimate:
    low, high = np.quantile(rows[1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)
    return Estimate(rows[0], *(bound if resampled else bound * math.nan for bound in (low, high)))
