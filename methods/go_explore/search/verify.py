"""No score is reported until its route has been played from reset, with no restored state."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ....envs.game import Game
from ....envs.profiles import Profile
from ..routes import Route, follow


class Replay(NamedTuple):
    """A route as it really plays, up to the last step at its highest score."""

    actions: bytes = b""
    score: float = 0.0
    levels: int = 0


class Verifier:
    """Replays routes a few steps at a time, so that the search need not stop for it."""

    def __init__(self, new_game: Callable[[], Game], profile: Profile | None) -> None:
        self.best = Replay()
        self._new_game, self._profile = new_game, profile
        self._route: Route | None = None
        self._replaying: Iterator[bool] = iter(())

    def advance(self, route: Route, score: float, steps: int) -> None:
        """Go on with the route in hand, or begin this one if it claims more than the best."""
        for _ in range(steps):
            busy = next(self._replaying, False) or (score > self.best.score and self._begin(route))
            if not busy:
                return

    def finish(self, route: Route) -> None:
        self._begin(route)
        for _ in self._replaying:
            pass

    def _begin(self, route: Route) -> bool:
        if route is self._route:
            return False
        self._route, self._replaying = route, self._replay(route.actions())
        return True

    def _replay(self, actions: bytes) -> Iterator[bool]:
        peak = 0.0, 0, 0
        for tracker in follow(self._new_game(), self._profile, actions):
            peak = max(peak, (tracker.score, tracker.steps, tracker.level))
            yield True
        score, steps, levels = peak
        if score >= self.best.score:
            self.best = Replay(actions[:steps], score, levels)
