"""Routes: the actions from reset to a cell, kept as a tree so that prefixes are shared."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ...config import Config, UserError
from ...envs import make_exact_game
from ...envs.game import Game, Spec
from ...envs.profiles import Profile
from ...envs.route_file import read_route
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


def given_route(config: Config, spec: Spec) -> bytes:
    """The actions of --from-route, if they score."""
    path = Path(config.method["from_route"]).expanduser()
    actions = read_route(path, config.game, len(spec.actions))
    if not any(t.score > 0 for t in follow(make_exact_game(config.game), None, actions)):
        raise UserError(f"The route in {path} never scores above 0, so it has nothing to teach.")
    return actions
