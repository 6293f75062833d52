"""best.pt: the weights that played the best run of games, in this launch or an earlier one."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

import numpy as np

from ...methods.base import State
from ...predictor.weights import Published
from .checkpoints import LAST, Checkpoints

GAMES = 20  # in a row, that weights are judged by
AFTER = 5  # of them end under those weights or later ones, so that a collapse shows
TRIMMED = 2  # of the highest and of the lowest are left out, so that one lucky game decides nothing


def standing(scores: Sequence[float]) -> tuple[int, float]:
    """Orders weights. Until there are enough games, the more of them the better."""
    if len(scores) < GAMES:
        return len(scores), 0
    return GAMES, statistics.fmean(sorted(scores)[TRIMMED:-TRIMMED])


def clearly_above(scores: list[float], others: list[float]) -> bool:
    """Whether one mean is above the other by more than the standard error of their difference."""
    if min(len(scores), len(others)) < 2:
        return False
    error = math.sqrt(sum(np.var(s, ddof=1) / len(s) for s in (scores, others)))
    return statistics.fmean(scores) - statistics.fmean(others) > error


class Best:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self.games = checkpoints.games_of_best()  # that it was chosen on
        self._scores: deque[float] = deque(maxlen=GAMES)  # of this launch only
        self._finishers: deque[tuple[Published | None, int]] = deque(maxlen=AFTER)
        self._unsaved: tuple[Published, State] | None = None

    def add(self, score: float, weights: Published | None, steps: int) -> None:
        """A game, and the weights that finished it, if they are still known."""
        self._scores.append(score)
        self._finishers.append((weights, steps))
        weights, steps = self._finishers[0]
        if (
            weights
            and len(self._scores) == GAMES
            and standing(self._scores) >= standing(self.games)
        ):
            self.games = list(self._scores)
            self._unsaved = weights, {"steps": steps, "games": self.games}

    def fallen(self) -> bool:
        """Whether the latest games are clearly worse than the best's."""
        return self.beats(list(self._scores))

    def beats(self, scores: list[float]) -> bool:
        return len(self.games) == GAMES and clearly_above(self.games, scores)

    def weights(self) -> State:
        return self._unsaved[0].tensors if self._unsaved else self._checkpoints.weights_of_best()

    def save(self, state: State) -> None:
        """The rest of best.pt is as in `state`, so that a run can be resumed from it."""
        if self._unsaved:
            weights, about = self._unsaved
            learner = state["learner"] | {"policy": weights.tensors}
            self._checkpoints.save_best(state | {"learner": learner, "best": about})
            self._unsaved = None
        elif len(self.games) <= len(self._scores) and len(self.games) < GAMES:
            # None has been judged yet, so the latest stands in.
            self.games = list(self._scores)[: GAMES - 1]
            self._checkpoints.save_best(state | {"best": {"games": self.games}})

    def replace(self, state: State, weights: State) -> State:
        """A state with other weights. Its own are kept as last.pt."""
        self._checkpoints.save_best(state, LAST)
        return state | {"learner": state["learner"] | {"policy": weights}}
