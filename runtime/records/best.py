"""best.pt: the weights that played the best run of games, in this launch or an earlier one."""

import statistics
from collections import deque
from collections.abc import Sequence

from ...methods.base import State
from ...predictor.weights import Published
from .checkpoints import Checkpoints

GAMES = 20  # in a row, that weights are judged by
AFTER = 5  # of them end under those weights or later ones, so that a collapse shows
TRIMMED = 2  # of the highest and of the lowest are left out, so that one lucky game decides nothing


def standing(scores: Sequence[float]) -> tuple[int, float]:
    """Orders weights. Until there are enough games, the more of them the better."""
    if len(scores) < GAMES:
        return len(scores), 0
    return GAMES, statistics.fmean(sorted(scores)[TRIMMED:-TRIMMED])


class Best:
    def __init__(self, checkpoints: Checkpoints) -> None:
        self._checkpoints = checkpoints
        self._standing = standing(checkpoints.games_of_best())
        self._scores: deque[float] = deque(maxlen=GAMES)  # of this launch only
        self._finishers: deque[tuple[Published | None, int]] = deque(maxlen=AFTER)
        self._unsaved: tuple[Published, State] | None = None

    def add(self, score: float, weights: Published | None, steps: int) -> None:
        """A game, and the weights that finished it, if they are still known."""
        self._scores.append(score)
        self._finishers.append((weights, steps))
        weights, steps = self._finishers[0]
        if weights and len(self._scores) == GAMES and standing(self._scores) >= self._standing:
            self._standing = standing(self._scores)
            self._unsaved = weights, {"steps": steps, "games": list(self._scores)}

    def save(self, state: State) -> None:
        """The rest of best.pt is as in `state`, so that a run can be resumed from it."""
        if self._unsaved:
            weights, about = self._unsaved
            learner = state["learner"] | {"policy": weights.tensors}
            self._checkpoints.save_best(state | {"learner": learner, "best": about})
            self._unsaved = None
        elif self._standing[0] <= len(self._scores) and self._standing[0] < GAMES:
            # None has been judged yet, so the latest stands in.
            games = list(self._scores)[: GAMES - 1]
            self._standing = standing(games)
            self._checkpoints.save_best(state | {"best": {"games": games}})
