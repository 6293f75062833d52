"""Routes: the actions from reset to a cell, kept as a tree so that prefixes are shared."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ...envs.game import Game
from ...envs.profiles import Profile
from .trail import Tracker


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Route:
    parent: "Route | None" = None
    chunk: bytes = b""  # action indices, continuing from the parent

    def actions(self) -> bytes:
        chunks = []
        route: Route | None = self
        while route:
            chunks.append(route.chunk)
            route = route.parent
        return b"".join(reversed(chunks))


def number_routes(routes: Iterable[Route]) -> dict[Route, int]:
    """Number the routes and all their ancestors, each after its parent."""
    numbers: dict[Route, int] = {}
    for route in routes:
        line = []
        ancestor: Route | None = route
        while ancestor and ancestor not in numbers:
            line.append(ancestor)
            ancestor = ancestor.parent
        for ancestor in reversed(line):
            numbers[ancestor] = len(numbers)
    return numbers


def follow(game: Game, profile: Profile | None, actions: bytes) -> Iterator[Tracker]:
    """Play a route on a newly made game, yielding after each step."""
    tracker = Tracker(game, profile)
    for action in actions:
        if game.ended() or tracker.farming:
            return
        tracker.note(game.advance(action))
        yield tracker
