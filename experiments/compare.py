"""`compare.py`: runs as a table, and as curves of score against steps and against time."""

import statistics
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from ..config import GameConfig, UserError, Values
from ..envs.baselines import human_normalised
from ..runtime.records.episodes import RECENT, read_episodes
from ..runtime.records.folder import CONFIG, EPISODES, read_summary
from ..runtime.settings.values import build, flatten, read_toml
from ..system.files import free_name, output_path, replacing
from ..system.text import clock, short

# Runs that differ only in these are seeds of one experiment.
INCIDENTAL = {
    "seed", "device", "precision", "log_every", "checkpoint_every", "keep_checkpoints",
    "clip_every", "actors", "predictors", "trainers", "start_actors", "adjust", "pin", "port",
}  # fmt: skip
# With any other value of these, a score is not on the scale of the published ones.
STANDARD = {
    name: getattr(GameConfig, name)
    for name in ("sticky", "max_frames", "frame_skip", "mode", "difficulty")
}
Curve = tuple[NDArray[Any], NDArray[Any]]


class Run(NamedTuple):
    settings: Values  # also its code, version and ranks, and what a resume changed
    standard: bool  # whether all its games were whole, under the standard protocol
    aids: list[str]  # that its training used, such as restored states
    total_steps: float
    total_seconds: float
    seconds: NDArray[Any]  # at the end of each game
    steps: NDArray[Any]
    scores: NDArray[Any]  # the mean of the recent games at that moment


def compare(runs: list[str], plot: str | None, overwrite: bool) -> None:
    name = plot or free_name(Path("comparison.png"))
    target = output_path("plot", name, (".png", ".pdf", ".svg"), overwrite)
    games = _by_game(list(dict.fromkeys(found for name in runs for found in _folders(name))))
    figure = Figure(figsize=(11, 3.6 * len(games)), layout="constrained")
    table = [["game", "settings", "runs", "steps", "time", "score", "range", "human-normalised"]]
    for (game, played), axes in zip(
        games.items(), figure.subplots(len(games), 2, squeeze=False), strict=True
    ):
        for label, seeds in _experiments(played).items():
            table.append([game, label, *_row(game, seeds)])
            _draw(axes[0], [(run.steps, run.scores) for run in seeds], label)
            _draw(axes[1], [(run.seconds / 60, run.scores) for run in seeds], label)
        axes[0].set_title(game, parse_math=False)
        axes[0].set(xlabel="steps", ylabel=f"mean of the last {RECENT} games")
        axes[1].set(xlabel="minutes")
        axes[1].legend(fontsize="small")
    with replacing(target) as file:
        figure.savefig(file, format=target.suffix[1:].lower())
    table = [[cell.replace("|", r"\|") for cell in row] for row in table]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in [table[0], ["-" * width for width in widths], *table[1:]]:
        print(f"| {' | '.join(c.ljust(w) for c, w in zip(row, widths, strict=True))} |")
    used = ((run.settings["method"], run.aids) for played in games.values() for run in played)
    for line in dict.fromkeys(f"{name} used {', '.join(aids)}." for name, aids in used if aids):
        print(f"\nTraining with {line}")
    print(f"\nPlotted in {target}")


def _folders(name: str) -> list[Path]:
    configs = sorted(Path(name).expanduser().resolve().rglob(CONFIG))
    if folders := [path.parent for path in configs if path.with_name(EPISODES).exists()]:
        return folders
    raise UserError(f"There is no run in {name}.")


def _by_game(folders: list[Path]) -> dict[str, list[Run]]:
    read = {folder: _read(folder) for folder in folders}
    games: dict[str, list[Run]] = defaultdict(list)
    for folder, run in read.items():
        if not run:
            print(f"{folder} has finished no game, and is left out.")
        elif twin := next((f for f, r in read.items() if r and _copies(run, r, folder > f)), None):
            print(f"{folder} is a copy of {twin}, and is left out.")
        else:
            games[run.settings["game"]].append(run)
    if not games:
        raise UserError("There is nothing to compare.")
    return games


def _copies(run: Run, other: Run, if_equal: bool) -> bool:
    """Whether `run` is a backup of `other`, which would count as a second seed."""
    count = len(run.steps)
    same = all(np.array_equal(a, b[:count]) for a, b in zip(run[-3:], other[-3:], strict=True))
    same_seed = run.settings["seed"] == other.settings["seed"]
    alike = same_seed and _differences([run, other]) <= {"steps", "time"}
    return alike and same and (count < len(other.steps) or if_equal)


def _read(folder: Path) -> Run | None:
    if not (rows := read_episodes(folder / EPISODES)):
        return None
    seconds, steps, scores = np.array([(row.time, row.step, row.score) for row in rows]).T
    counts = np.minimum(np.arange(1, len(scores) + 1), RECENT)
    means = np.convolve(scores, np.ones(RECENT))[: len(scores)] / counts
    summary, settings = read_summary(folder), flatten(build(read_toml(folder / CONFIG)))
    standard = all(settings.get(name) == value for name, value in STANDARD.items())
    standard &= not summary.get("cut_games", settings["method"] == "go-explore")
    for change in reversed(summary.get("changes", [])):
        if (name := change["setting"]) not in INCIDENTAL:
            standard &= name not in STANDARD
            then = settings.get(name, change["to"])
            settings[name] = f"{change['from']}, from step {change['step']} {then}"
    settings.setdefault("code", summary.get("code"))
    settings["version"] = summary.get("versions", {}).get("joyride")
    settings["ranks"] = summary.get("hardware", {}).get("ranks", 1)
    totals = max(steps[-1], summary.get("steps", 0)), max(seconds[-1], summary.get("seconds", 0))
    return Run(settings, standard, summary.get("aids", []), *totals, seconds, steps, means)


def _differences(runs: list[Run]) -> set[str]:
    names = {name for run in runs for name in run.settings} - INCIDENTAL
    return {name for name in names if len({repr(run.settings.get(name)) for run in runs}) > 1}


def _experiments(runs: list[Run]) -> dict[str, list[Run]]:
    """Named by method, by how runs of that method differ, and by how any run's game differs."""
    experiments, rules = defaultdict(list), _differences(runs) & vars(GameConfig()).keys()
    for run in runs:
        method = run.settings["method"]
        peers = [other for other in runs if other.settings["method"] == method]
        values = {name: run.settings.get(name) for name in sorted(_differences(peers) | rules)}
        parts = [f"{name}={value}" for name, value in values.items() if value not in (None, ())]
        experiments[" ".join([method, *parts])].append(run)
    return experiments


def _row(game: str, runs: list[Run]) -> list[str]:
    scores = [run.scores[-1] for run in runs]
    mean = statistics.fmean(scores)
    normalised = human_normalised(game, mean) if all(run.standard for run in runs) else None
    return [
        str(len(runs)),
        _span([short(steps) for steps in sorted(run.total_steps for run in runs)]),
        _span([clock(seconds) for seconds in sorted(run.total_seconds for run in runs)]),
        f"{mean:,.1f}",
        f"{min(scores):,.1f} to {max(scores):,.1f}",
        "" if normalised is None else f"{normalised:.1%}",
    ]


def _span(ordered: list[str]) -> str:
    return " to ".join(dict.fromkeys([ordered[0], ordered[-1]]))


def _draw(axes: Axes, curves: list[Curve], label: str) -> None:
    """Each run faintly, and their mean only where all have games, so that it has no cliffs."""
    first, last = max(x[0] for x, _ in curves), min(x[-1] for x, _ in curves)
    grid = np.linspace(first, last, 400 * int(first <= last))
    mean = np.mean([np.interp(grid, x, y) for x, y in curves], axis=0)
    (line,) = axes.plot(grid, mean, label=label.replace("$", r"\$"))
    for x, y in curves if len(curves) > 1 else ():
        own = np.linspace(x[0], x[-1], 400)
        axes.plot(own, np.interp(own, x, y), color=line.get_color(), alpha=0.3, linewidth=0.8)
