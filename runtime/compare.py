"""`compare.py`: runs as a table, and as curves of score against steps and against time."""

import csv
import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..config import UserError
from ..envs.baselines import human_normalised
from .display import clock, short
from .folder import CONFIG, replacing
from .settings import Settings, build, flatten, read_toml

RECENT = 20  # games in each point of a curve
# Runs that differ only in these are seeds of one experiment.
INCIDENTAL = {
    "seed", "device", "precision", "log_every", "checkpoint_every", "keep_checkpoints",
    "clip_every", "actors", "predictors", "trainers", "start_actors", "adjust", "pin", "port",
}  # fmt: skip


class Run(NamedTuple):
    settings: Settings
    seconds: NDArray[Any]  # at the end of each game
    steps: NDArray[Any]
    scores: NDArray[Any]  # the mean of the recent games at that moment


def compare(runs: list[str], plot: str) -> None:
    target = Path(plot).expanduser()
    if target.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise UserError(f"plot must end in .png, .pdf or .svg, not {plot!r}.")
    games: dict[str, list[Run]] = defaultdict(list)
    for folder in dict.fromkeys(found for name in runs for found in _folders(name)):
        if run := _read(folder):
            games[run.settings["game"]].append(run)
        else:
            print(f"{folder} has finished no game, and is left out.")
    if not games:
        raise UserError("There is nothing to compare.")
    figure = Figure(figsize=(11, 3.6 * len(games)), layout="constrained")
    table = [["game", "settings", "runs", "steps", "time", "score", "range", "human-normalised"]]
    for (game, played), axes in zip(
        games.items(), figure.subplots(len(games), 2, squeeze=False), strict=True
    ):
        for label, seeds in _experiments(played).items():
            table.append([game, label, *_row(game, seeds)])
            _draw(axes[0], [(run.steps, run.scores) for run in seeds], label)
            _draw(axes[1], [(run.seconds / 60, run.scores) for run in seeds], label)
        axes[0].set(title=game, xlabel="steps", ylabel=f"mean of the last {RECENT} games")
        axes[1].set(xlabel="minutes")
        axes[1].legend(fontsize="small")
    with replacing(target) as file:
        figure.savefig(file, format=target.suffix[1:].lower())
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in [table[0], ["-" * width for width in widths], *table[1:]]:
        print(f"| {' | '.join(map(str.ljust, row, widths))} |")
    print(f"\nPlotted in {target}")


def _folders(name: str) -> list[Path]:
    configs = sorted(Path(name).expanduser().resolve().rglob(CONFIG))
    if folders := [path.parent for path in configs if path.with_name("episodes.csv").exists()]:
        return folders
    raise UserError(f"There is no run in {name}.")


def _read(folder: Path) -> Run | None:
    path = folder / "episodes.csv"
    try:
        # The last line of a run that is going, or was killed, may be half written.
        rows = csv.DictReader(path.read_text(encoding="utf-8-sig").split("\n")[:-1])
        games = [[float(row[name]) for name in ("time", "step", "score")] for row in rows]
    except (KeyError, TypeError, ValueError):
        raise UserError(f"{path} is not as Joyride wrote it.") from None
    if not games:
        return None
    seconds, steps, scores = np.array(games).T
    counts = np.minimum(np.arange(1, len(scores) + 1), RECENT)
    means = np.convolve(scores, np.ones(RECENT))[: len(scores)] / counts
    return Run(flatten(build(read_toml(folder / CONFIG))), seconds, steps, means)


def _experiments(runs: list[Run]) -> dict[str, list[Run]]:
    """Named by their method, and by the settings in which runs of that method differ."""
    experiments = defaultdict(list)
    for run in runs:
        peers = [
            other.settings for other in runs if other.settings["method"] == run.settings["method"]
        ]
        names = sorted({name for settings in peers for name in settings} - INCIDENTAL)
        varied = [name for name in names if len({settings.get(name) for settings in peers}) > 1]
        parts = [f"{name}={run.settings[name]}" for name in varied if name in run.settings]
        experiments[" ".join([run.settings["method"], *parts])].append(run)
    return experiments


def _row(game: str, runs: list[Run]) -> list[str]:
    scores = [run.scores[-1] for run in runs]
    mean = statistics.fmean(scores)
    normalised = human_normalised(game, mean)
    return [
        str(len(runs)),
        short(statistics.fmean(run.steps[-1] for run in runs)),
        clock(statistics.fmean(run.seconds[-1] for run in runs)),
        f"{mean:,.1f}",
        f"{min(scores):,.1f} to {max(scores):,.1f}",
        "" if normalised is None else f"{normalised:.1%}",
    ]


def _draw(axes: Axes, curves: list[tuple[NDArray[Any], NDArray[Any]]], label: str) -> None:
    """The mean, in a band from the worst run to the best. Each run counts while it has games."""
    grid = np.unique(np.concatenate([np.linspace(x[0], x[-1], 200) for x, _ in curves]))
    values = np.array([np.interp(grid, x, y, np.nan, np.nan) for x, y in curves])
    (line,) = axes.plot(grid, np.nanmean(values, 0), label=label.replace("$", r"\$"))
    low, high = np.nanmin(values, 0), np.nanmax(values, 0)
    axes.fill_between(grid, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
