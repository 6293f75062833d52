"""Tasks: where a game's training episodes start, what they pay and when they end."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from ..envs.game import Game
from ..envs.profiles import Profile


class Episode(NamedTuple):
    """A whole game, from reset through every life."""

    score: float
    length: int
    rooms: int | None


class Task(Protocol):
    game: Game
    learned_from: bool
    temperature: float

    def restart(self) -> None:
        """Begin an episode, leaving its first observation in `game.frame`."""

    def step(self, action: int) -> tuple[float, bool, bool]:
        """Returns the reward, whether the episode is over, and whether it was only cut short."""


class WholeGame:
    """The game as it is scored. With a temperature it is played as a test, and not learned from."""

    def __init__(
        self,
        game: Game,
        profile: Profile | None,
        report: Callable[[Episode], None],
        temperature: float | None = None,
    ) -> None:
        self.game, self._profile, self._report = game, profile, report
        self.learned_from = temperature is None
        self.temperature = temperature or 1.0
        self._score, self._length = 0.0, 0
        self._rooms: set[tuple[int, int]] = set()

    def restart(self) -> None:
        self.game.reset()
        self._score, self._length, self._rooms = 0.0, 0, set()

    def step(self, action: int) -> tuple[float, bool, bool]:
        reward = self.game.step(action)
        self._score += reward
        self._length += 1
        if self._profile:
            ram = self.game.ram()
            self._rooms.add((self._profile.level(ram), self._profile.room(ram)))
        if not self.game.ended():
            return reward, False, False
        self._report(Episode(self._score, self._length, len(self._rooms) or None))
        return reward, True, self.game.timed_out()
