"""An archive as plain arrays, and back."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ....envs.game import Game
from ....envs.profiles import Profile
from ..routes import Route, number_routes
from ..trail import Place, Tracker, Trail
from .cell import Cell
from .states import StateCodec

NOWHERE = Place(-1, 0, 0, 0, 0)


def store_cells(cells: list[Cell], with_states: bool = True) -> dict[str, Any]:
    routes = number_routes(cell.route for cell in cells)
    finds = {mask: n for n, mask in enumerate({cell.trail.finds for cell in cells})}
    links = [(c.key, routes[c.route], c.area, finds[c.trail.finds]) for c in cells]
    return {
        "links": np.array(links, np.int64),
        "counts": np.array([(c.seen, c.chosen, c.fruitless) for c in cells], np.int64),
        "trails": np.array([(*c.trail[:4], c.progress, c.trail.worth) for c in cells], np.float64),
        "places": np.array([cell.place or NOWHERE for cell in cells], np.int64),
        "states": _join([cell.state * with_states for cell in cells]),
        "parents": np.array([routes[r.parent] if r.parent else -1 for r in routes], np.int64),
        "chunks": _join([route.chunk for route in routes]),
        "finds": [hex(mask) for mask in finds],  # a mask can be wider than 64 bits
    }


def load_cells(stored: dict[str, Any]) -> list[Cell]:
    routes: list[Route] = []
    for parent, chunk in zip(stored["parents"].tolist(), _split(stored["chunks"]), strict=True):
        routes.append(Route(routes[parent] if parent >= 0 else None, chunk))
    if stored["trails"].shape[1] == 5:  # version 1 had no worth, for which the points will do
        stored = stored | {
            "trails": stored["trails"][:, [0, 1, 2, 3, 4, 2]] * [1, 1, 1, 1, 1, 0.25]
        }
    masks = [int(mask, 16) for mask in stored["finds"]]
    tables = (map(np.ndarray.tolist, stored[n]) for n in ("links", "counts", "trails", "places"))
    cells = []
    for state, links, counts, numbers, where in zip(_split(stored["states"]), *tables, strict=True):
        key, route, area, finds = links
        score, steps, points, bonus_steps, progress, worth = numbers
        trail = Trail(score, int(steps), points, int(bonus_steps), masks[finds], worth)
        place = Place(*where) if where[0] >= 0 else None
        cells.append(Cell(key, state, trail, progress, area, place, routes[route], *counts))
    return cells


def rebuild_states(
    cells: list[Cell], game: Game, profile: Profile | None, codec: StateCodec
) -> list[Cell]:
    """Give cells new states by playing their routes, leaving out any that now score otherwise."""
    tracker = Tracker(game, profile)
    reached: dict[Route | None, tuple[bytes, Trail]] = {None: (codec.pack(codec.first), Trail())}
    for route in number_routes(cell.route for cell in cells):
        state, trail = reached[route.parent]
        game.restore(codec.unpack(state))
        tracker.begin(trail)
        for action in route.chunk:
            tracker.note(game.advance(action))
        reached[route] = codec.pack(game.save()), tracker.trail()
    for cell in cells:
        cell.state = reached[cell.route][0]
    return [cell for cell in cells if reached[cell.route][1].score == cell.trail.score]


def _join(parts: list[bytes]) -> dict[str, Any]:
    sizes = np.array([len(part) for part in parts], np.int64)
    return {"data": np.frombuffer(bytearray().join(parts), np.uint8), "ends": sizes.cumsum()}


def _split(joined: dict[str, Any]) -> Iterable[bytes]:
    data, ends = joined["data"], joined["ends"].tolist()
    return (data[start:end].tobytes() for start, end in zip([0, *ends], ends, strict=False))
