"""The pictures that a search leaves: its progress, and a map of the rooms."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image, ImageDraw

from ....envs.profiles import Profile
from ....system.files import replacing
from ..trail import LEAP, Place, Tracker
from .cell import Cell
from .search import Search

ROOM = (240, 180)  # pixels on the map
CAPTION = 22
CELL_COLOUR, ROUTE_COLOUR = "#4fd1ff", "#ffe14d"


def draw_progress(path: Path, game: str, history: list[list[float]]) -> None:
    seconds, cells, scores = zip(*history, strict=True)
    minutes = [s / 60 for s in seconds]
    figure = Figure(figsize=(7, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True)
    top.step(minutes, scores, where="post", color="tab:orange")
    top.set(title=f"Search of {game}", ylabel="best route's score")
    bottom.plot(minutes, cells)
    bottom.set(xlabel="minutes", ylabel="cells")
    with replacing(path) as file:
        figure.savefig(file, format="png")


def draw_map(
    path: Path, search: Search, profile: Profile, route: Iterable[Tracker], name: str
) -> None:
    """The levels one under another: a dot for each cell's place, and a line for the route."""
    places: set[Place] = set()
    examples: dict[tuple[int, int], Cell] = {}
    for cell in search.archive.cells.values():
        if place := cell.place or Tracker(search.game_at(cell), profile).place():
            places.add(place._replace(items=0))
            known = examples.setdefault(place[:2], cell)
            if cell.trail.score > known.trail.score:
                examples[place[:2]] = cell
    if not examples:
        return
    # Nothing is known of how found rooms adjoin, so they stand in the order of their numbers.
    order = {key: n for n, key in enumerate(sorted(examples))}
    squares = {key: profile.map_square(order[key] if search.found else key[1]) for key in order}
    corners, captions, size = _lay_out(squares)
    canvas = Image.new("RGB", size, "#14161c")
    for key, cell in examples.items():
        picture = Image.fromarray(search.picture(cell))
        canvas.paste(picture.resize(ROOM).point(lambda value: value * 2 // 3), corners[key])

    def point(place: Place) -> tuple[float, float]:
        left, top = corners[place[:2]]
        return left + place.x * ROOM[0] / picture.width, top + place.y * ROOM[1] / picture.height

    pen = ImageDraw.Draw(canvas)
    for place in places:
        pen.circle(point(place), 1.5, CELL_COLOUR)
    for a, b in itertools.pairwise(filter(None, map(Tracker.place, route))):
        if a[:2] == b[:2] and a[:2] in corners and math.dist(a[3:], b[3:]) < LEAP:
            pen.line([point(a), point(b)], ROUTE_COLOUR, 2)
    for (_, room), (left, top) in corners.items():
        pen.text((left + 4, top + 2), str(room), font_size=16, stroke_width=2, stroke_fill="black")
    for level, top in captions.items():
        start = "Cells" if search.found else f"Level {level + 1}: cells"
        pen.text((6, top + 3), f"{start} in blue, {name} in yellow", font_size=15)
    with replacing(path) as file:
        canvas.save(file, "PNG", compress_level=3)


def _lay_out(
    squares: dict[tuple[int, int], tuple[int, int]],
) -> tuple[dict[tuple[int, int], tuple[int, int]], dict[int, int], tuple[int, int]]:
    """From each (level, room)'s square: its corner, each level's top, and the map's size."""
    rows = defaultdict(list)
    for (level, _), (_, row) in squares.items():
        rows[level].append(row)
    tops, height = {}, 0
    for level in sorted(rows):
        tops[level] = height
        height += CAPTION + ROOM[1] * (max(rows[level]) - min(rows[level]) + 1)
    left = min(column for column, _ in squares.values())
    corners = {
        key: (
            (column - left) * ROOM[0],
            tops[key[0]] + CAPTION + (row - min(rows[key[0]])) * ROOM[1],
        )
        for key, (column, row) in squares.items()
    }
    return corners, tops, (max(max(x for x, _ in corners.values()) + ROOM[0], 2 * ROOM[0]), height)
