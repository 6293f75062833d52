"""Tasks: where a game's training episodes start, what they pay and when they end."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..envs.game import Game
from ..envs.profiles import Profile
from ..explore.trail import Tracker, Trail


class Episode(NamedTuple):
    """A whole game, from reset through every life."""

    score: float
    length: int
    rooms: int | None


class Hints(NamedTuple):
    """What a task knows about its last step, besides the reward. See `Unrolls`."""

    idle: bool
    advice: NDArray[np.float32] | float
    place: tuple[float, float] | float


class Task(Protocol):
    game: Game
    learned_from: bool
    temperature: float
    hints: Hints | None

    def restart(self) -> None:
        """Begin an episode, leaving its first observation in `game.frame`."""

    def step(self, action: Any) -> tuple[float, bool, bool]:
        """Returns the reward, whether the episode is over, and whether it was only cut short."""


class WholeGame:
    """The game as it is scored."""

    learned_from = True
    temperature = 1.0
    hints: Hints | None = None

    def __init__(
        self, game: Game, profile: Profile | None, report: Callable[[Episode], None]
    ) -> None:
        self.game, self._report = game, report
        self._tracker = Tracker(game, profile, enemies=False)
        self._begin()

    def _begin(self) -> None:
        self._advanced_at = 0  # the last step with points or a new room
        self._rooms: set[tuple[int, int]] = set()

    def restart(self) -> None:
        self.game.reset()
        self._tracker.begin(Trail())
        self._begin()

    def step(self, action: Any) -> tuple[float, bool, bool]:
        reward, t, rooms = self.game.step(action), self._tracker, len(self._rooms)
        t.note(reward)
        if t.profile:
            self._rooms.add((t.level, t.room))
        if reward > 0 or len(self._rooms) > rooms:
            self._advanced_at = t.steps
        if not self._over():
            return reward, False, False
        self._report(Episode(t.score, t.steps, len(self._rooms) or None))
        return reward, True, self.game.timed_out()

    def _over(self) -> bool:
        return self.game.ended()


class TrialGame(WholeGame):
    """A whole game at the play temperature, to score a policy that trains on something else."""

    learned_from = False
    # A policy often stands still where its lessons end, and such a game would outlast the run.
    PATIENCE = 1000  # steps without a point or a new room

    def __init__(
        self,
        game: Game,
        profile: Profile | None,
        report: Callable[[Episode], None],
        temperature: float,
    ) -> None:
        super().__init__(game, profile, report)
        self.temperature = temperature

    def _over(self) -> bool:
        idle = self._tracker.steps - self._advanced_at > self.PATIENCE
        # A bonus room whose timer has stopped pays without end, which is luck and not skill.
        return idle or self._tracker.farming or self.game.ended()
