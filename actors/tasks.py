"""Tasks: where a game's training episodes start, what they pay and when they end."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from ..envs.game import Game
from ..envs.profiles import Profile

if TYPE_CHECKING:
    from .actor import Actor


class Episode(NamedTuple):
    """A whole game, from reset through every life."""

    score: float
    length: int
    rooms: int | None


class Task:
    game: Game
    learned_from = True
    temperature = 1.0  # at which its actions are sampled
    extras: dict[str, Any] | None = None  # values of the method's columns, for the last step

    def restart(self) -> None:
        """Begin an episode, leaving its first observation in `game.frame`."""
        raise NotImplementedError

    def step(self, action: Any) -> tuple[float, bool, bool]:
        """Returns the reward, whether the episode is over, and whether it was only cut short."""
        raise NotImplementedError


class WholeGame(Task):
    """The game as it is scored."""

    def __init__(
        self, game: Game, profile: Profile | None, finish: Callable[[Episode], None]
    ) -> None:
        self.game, self.profile, self._finish = game, profile, finish

    def restart(self) -> None:
        self.game.reset()
        self.score, self.steps, self.rooms = 0.0, 0, set[tuple[int, int]]()

    def step(self, action: Any) -> tuple[float, bool, bool]:
        reward = self.game.step(action)
        self.score, self.steps = self.score + reward, self.steps + 1
        if self.profile:
            ram = self.game.ram()
            self.rooms.add((self.profile.level(ram), self.profile.room(ram)))
        if not self.over():
            return reward, False, False
        self._finish(Episode(self.score, self.steps, len(self.rooms) or None))
        return reward, True, self.game.timed_out()

    def over(self) -> bool:
        return self.game.ended()


class Role:
    """A method's part in each actor: it makes the tasks, and takes the method's own commands."""

    def start(self, actor: "Actor") -> None: ...

    def task(self, actor: "Actor", number: int, seed: int) -> Task:
        return WholeGame(actor.make_game(seed), actor.profile, actor.finish)

    def obey(self, actor: "Actor", command: object) -> None: ...
