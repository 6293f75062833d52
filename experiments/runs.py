"""Finding runs, and sorting them into experiments: the runs that differ only in seed and game."""

import math
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..config import GameConfig, UserError, Values
from ..runtime.records.episodes import RECENT, read_scores
from ..runtime.records.folder import CONFIG, EPISODES, read_summary
from ..runtime.settings.values import build, flatten, read_toml

# Runs that differ only in these are seeds of one experiment.
INCIDENTAL = {
    "seed", "device", "precision", "log_every", "checkpoint_every", "keep_checkpoints",
    "clip_every", "actors", "predictors", "trainers", "start_actors", "adjust", "pin", "port",
    "evaluations", "eval_games", "track",
}  # fmt: skip
# With any other value of these, a score is not on the scale of the published ones.
STANDARD = ("frame_skip", "mode", "difficulty")
IN_TRAINING = ("sticky", "max_frames")  # the same for training games: an evaluation sets its own
UNEVALUATED = "training games"


class Run(NamedTuple):
    settings: Values  # also its code, version and ranks, and what a resume changed
    score: float
    standard: bool  # whether that is of whole games under the standard protocol
    cut: int  # games of its evaluation that the time budget cut
    aids: list[str]  # that its training used, such as restored states
    total_steps: float
    total_seconds: float
    seconds: NDArray[Any]  # at the end of each training game
    steps: NDArray[Any]
    scores: NDArray[Any]  # the mean of the recent ones at that moment


type Experiments = dict[str, dict[str, list[Run]]]  # by name, and then by game


def find_experiments(names: list[str], tags: list[str], say: Callable[[str], None]) -> Experiments:
    runs: dict[Path, Run] = {}
    for folder in dict.fromkeys(found for name in names for found in _folders(name)):
        if not (run := _read(folder)):
            say(f"{folder} has finished no game, and is left out.")
        elif {*tags} <= {*run.settings["tag"]}:
            runs[folder] = run
    for folder, twin in _copies(runs).items():
        say(f"{folder} is a copy of {twin}, and is left out.")
        del runs[folder]
    if not runs:
        raise UserError(
            f"No run has the tag {' and '.join(tags)}." if tags else "No run has a score."
        )
    return _named(list(runs.values()))


def _folders(name: str) -> list[Path]:
    walk = Path(name).expanduser().resolve().walk()
    if folders := sorted(folder for folder, _, files in walk if {CONFIG, EPISODES} <= {*files}):
        return folders
    raise UserError(f"There is no run in {name}.")


def _read(folder: Path) -> Run | None:
    seconds, steps, scores = read_scores(folder / EPISODES)
    counts = np.minimum(np.arange(1, len(scores) + 1), RECENT)
    means = np.convolve(np.append(scores, 0), np.ones(RECENT))[: len(scores)] / counts
    summary, settings = read_summary(folder), flatten(build(read_toml(folder / CONFIG)))
    evaluated = bool(summary.get("finished") and summary["score"] is not None)
    if not (evaluated or len(scores)):
        return None
    protocol = STANDARD if evaluated else STANDARD + IN_TRAINING
    standard = all(settings.get(name) == getattr(GameConfig, name) for name in protocol)
    standard &= evaluated or not summary.get("cut_games", settings["method"] == "go-explore")
    for change in reversed(summary.get("changes", [])):
        if (name := change["setting"]) not in (*INCIDENTAL, "tag"):
            standard &= name not in protocol
            then = settings.get(name, change["to"])
            settings[name] = f"{change['from']}, from step {change['step']} {then}"
    settings.setdefault("code", summary.get("code"))
    settings["version"] = summary.get("versions", {}).get("joyride")
    settings["ranks"] = summary.get("hardware", {}).get("ranks", 1)
    settings["scored"] = None if evaluated else UNEVALUATED
    score, cut = (
        (summary["score"], summary["evaluations"][-1]["cut"]) if evaluated else (means[-1], 0)
    )
    totals = (
        steps.max(initial=summary.get("steps", 0)),
        seconds.max(initial=summary.get("seconds", 0)),
    )
    return Run(
        settings, score, standard, cut, summary.get("aids", []), *totals, seconds, steps, means
    )


def _copies(runs: dict[Path, Run]) -> dict[Path, Path]:
    """Backups, which would count as more seeds, and the run that each is of."""
    alike, copies = defaultdict[str, list[Path]](list), {}
    for folder, run in sorted(runs.items(), key=lambda item: (-len(item[1].steps), item[0])):
        ignored = INCIDENTAL - {"seed"} | {"steps", "time", "scored"}
        peers = alike[repr(sorted(item for item in run.settings.items() if item[0] not in ignored))]
        if twin := next((other for other in peers if _begins(run, runs[other])), None):
            copies[folder] = twin
        else:
            peers.append(folder)
    return copies


def _begins(run: Run, other: Run) -> bool:
    if not (count := len(run.steps)):
        return math.isclose(run.total_seconds, other.total_seconds) and run.score == other.score
    return all(np.array_equal(a, b[:count]) for a, b in zip(run[-3:], other[-3:], strict=True))


def _differences(runs: list[Run]) -> set[str]:
    names = {name for run in runs for name in run.settings} - INCIDENTAL
    first = runs[0].settings
    return {name for name in names if any(r.settings.get(name) != first.get(name) for r in runs)}


def _named(runs: list[Run]) -> Experiments:
    """By method, and by what differs on any one game: among that method's runs, or in its rules."""
    by_game, by_method = defaultdict(list), defaultdict(list)
    for run in runs:
        by_game[run.settings["game"]].append(run)
        by_method[run.settings["game"], run.settings["method"]].append(run)
    for_all = {*vars(GameConfig()), "scored", "steps", "time"}
    common = for_all & set().union(*map(_differences, by_game.values()))
    shown: dict[str, set[str]] = defaultdict(lambda: set(common))
    for (_, method), peers in by_method.items():
        shown[method] |= _differences(peers)
    experiments: Experiments = defaultdict(dict)
    for run in runs:
        method = run.settings["method"]
        values = ((name, run.settings.get(name)) for name in sorted(shown[method]))
        parts = [f"{name}={as_text(value)}" for name, value in values if value not in (None, ())]
        experiments[" ".join([method, *parts])].setdefault(run.settings["game"], []).append(run)
    # Built-in methods come first, since they are the usual baseline.
    return dict(sorted(experiments.items(), key=lambda item: ":" in item[0].partition(" ")[0]))


def as_text(value: Any) -> str:
    """A setting's value, as briefly as it can be typed."""
    if isinstance(value, dict):
        return ",".join(f"{name}={as_text(part)}" for name, part in value.items())
    return ",".join(map(as_text, value)) if isinstance(value, tuple | list) else str(value)
