"""A comparison in pictures: intervals and performance profiles, and each game's learning curves."""

import math
import textwrap
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from ..runtime.records.episodes import RECENT
from ..system.files import replacing
from ..system.text import short
from .aggregate import IQM, Aggregate
from .runs import Experiments, Run

SUFFIXES = (".png", ".pdf", ".svg")
FEW = 6  # games, up to which each is drawn against time too
MOST_NAMED = 20  # experiments in a legend
POINTS = 150  # of a curve
# Sizes are in inches. Panels are placed by hand: matplotlib's layout would take most of the time.
WIDTH, LINE, MARGIN = 12.0, 0.22, 0.85
STYLE: Any = {"text.parse_math": False, "pdf.fonttype": 42, "axes.titley": 1.0, "font.size": 9}
type Curve = tuple[NDArray[Any], NDArray[Any]]


def plot(path: Path, experiments: Experiments, whole: Aggregate, curves: bool) -> None:
    games = list(dict.fromkeys(game for own in experiments.values() for game in own if curves))
    panels = [(game, x) for game in games for x in ("steps", "minutes")[: 1 + (len(games) <= FEW)]]
    columns, height = (2, 3.2) if len(games) <= FEW else (5, 2.1)
    colours = {name: _colour(n, len(experiments)) for n, name in enumerate(experiments)}
    names = {name: textwrap.fill(name, 150) for name in list(experiments)[:MOST_NAMED]}
    top = LINE * (1 + sum(1 + name.count("\n") for name in names.values()))
    with matplotlib.rc_context(STYLE):
        figure = Figure((WIDTH, top + 3.2 + height * math.ceil(len(panels) / columns)))
        keys = [Line2D([], [], color=colours[name]) for name in names]
        figure.legend(keys, list(names.values()), loc="upper left", frameon=False)
        _intervals(_panel(figure, top, 3.2, 0, 2), whole, colours)
        _profiles(_panel(figure, top, 3.2, 1, 2), whole, colours)
        for number, (game, x) in enumerate(panels):
            row, column = divmod(number, columns)
            axes = _panel(figure, top + 3.2 + row * height, height, column, columns)
            for name, own in experiments.items():
                draw_curves(axes, _curves(own.get(game, []), x), colours[name])
            axes.set_title(game)
            axes.set(xlabel=x, ylabel="" if column else f"last {RECENT} training games")
            if x == "steps":
                axes.xaxis.set_major_formatter(FuncFormatter(lambda steps, _: short(steps)))
        with replacing(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower())


def _colour(number: int, count: int) -> Any:
    return f"C{number}" if count <= 10 else matplotlib.colormaps["turbo"](number / count)


def _panel(figure: Figure, top: float, height: float, column: int, columns: int) -> Axes:
    width, total = (WIDTH - 0.2) / columns, figure.get_figheight()
    left, bottom = column * width + MARGIN, total - top - height + 0.55
    axes = figure.add_axes(
        (left / WIDTH, bottom / total, (width - MARGIN) / WIDTH, (height - MARGIN) / total)
    )
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6 if columns == 2 else 2, steps=[1, 2, 5, 10]))
    return axes


def _intervals(axes: Axes, whole: Aggregate, colours: dict[str, Any]) -> None:
    values, lows, highs = np.array([own[IQM] for own in whole.estimates.values()], float).T
    rows, shades = -np.arange(len(values)), [colours[name] for name in whole.estimates]
    axes.barh(rows, highs - lows, 0.5, lows, color=shades, alpha=0.5)
    axes.scatter(values, rows, c=shades)
    axes.use_sticky_edges = False
    axes.set(title="Interquartile mean", xlabel=whole.scale, yticks=[], ylim=(-len(rows), 1))


def _profiles(axes: Axes, whole: Aggregate, colours: dict[str, Any]) -> None:
    scores = np.concatenate(
        [s for sample in whole.samples.values() for s in sample.scores.values()]
    )
    # A few scores can be many times the rest.
    low, high = scores.min(), min(scores.max(), max(2, 2 * abs(np.quantile(scores, 0.75))))
    thresholds = np.linspace(low - (high - low or 1) / 50, high, 60)
    for name, sample in list(whole.samples.items())[:MOST_NAMED]:
        shares, lows, highs = sample.profile(thresholds)
        axes.plot(thresholds, shares, color=colours[name])
        axes.fill_between(thresholds, lows, highs, color=colours[name], alpha=0.15, linewidth=0)
    axes.set(title="Performance profile", xlabel=whole.scale, ylabel="share of runs above it")


def _curves(runs: list[Run], x: str) -> list[Curve]:
    return [(r.steps if x == "steps" else r.seconds / 60, r.scores) for r in runs if len(r.scores)]


def draw_curves(axes: Axes, curves: list[Curve], colour: Any) -> None:
    """Each run faintly, and their mean only where all have games, so that it has no cliffs."""
    if not curves:
        return
    if len(curves) > 1:
        grids = ((np.linspace(x[0], x[-1], POINTS), x, y) for x, y in curves)
        lines = [np.column_stack([grid, np.interp(grid, x, y)]) for grid, x, y in grids]
        axes.add_collection(LineCollection(lines, color=colour, alpha=0.3, linewidth=0.8))
    first, last = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
    grid = np.linspace(first, last, POINTS * int(first <= last))
    axes.plot(grid, np.mean([np.interp(grid, x, y) for x, y in curves], axis=0), color=colour)
