"""Checkpoints: plain dictionaries of tensors, numbers and text, so that loading runs no code."""

import io
import re
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path

import torch

from ...config import PROTOCOL, Config, UserError, Values
from ...methods.base import State
from ...system.files import replacing, set_aside
from ..settings.values import build, check, flatten, migrate
from . import shared
from .folder import CHECKPOINTS, RUNS, runs_newest_first

FORMAT, VERSION = "joyride checkpoint", 3
LATEST, BEST = "latest.pt", "best.pt"
LAST = "last.pt"  # the weights that training ended with, if the run went back to its best
WORK = {"learner": "trained policy", "search": "search route"}  # the parts that count steps
Say = Callable[[str], None]


class DamagedError(UserError):
    """A file that cannot be read as a checkpoint."""


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def header(settings: Values) -> State:
    return {"format": FORMAT, "version": VERSION, "settings": settings}


class Checkpoints:
    """A run's checkpoints/: numbered files, `latest.pt` as a copy of the newest, and `best.pt`."""

    def __init__(self, run: Path, config: Config) -> None:
        self._folder, self._config = run / CHECKPOINTS, config

    def save(self, state: State, steps: int) -> None:
        for path, number in _numbered(self._folder).items():
            if number > steps:  # the run would have resumed from it, if it could
                set_aside(path, "damaged")
        self._write(state, f"step-{steps:013d}.pt", LATEST)
        for old in list(_numbered(self._folder))[: -self._config.run.keep_checkpoints]:
            old.unlink()

    def save_best(self, state: State, name: str = BEST) -> None:
        """Without the archive's cells, which are large. A resumed search starts from the route."""
        if "search" in state:
            state = state | {"search": {k: v for k, v in state["search"].items() if k != "cells"}}
        self._write(state, name)

    def weights_of_best(self) -> State:
        return load(self._folder / BEST)[1]["learner"]["policy"]

    def games_of_best(self) -> list[float]:
        """The scores that best.pt was chosen on. If they cannot be compared, it is set aside."""
        if not (path := self._folder / BEST).exists():
            return []
        try:
            config, state = load(path)
        except DamagedError:
            set_aside(path, "damaged")
            return []
        if any(getattr(config.game, name) != getattr(self._config.game, name) for name in PROTOCOL):
            set_aside(path, "old")
            return []
        return state["best"]["games"] if "best" in state else state["episodes"]["recent"]

    def _write(self, state: State, *names: str) -> None:
        # Through memory, because torch reports a full disk as an internal error.
        data = io.BytesIO()
        torch.save(state | header(flatten(self._config)), data)
        for name in names:
            with replacing(self._folder / name) as file:
                file.write(data.getbuffer())


def _numbered(folder: Path) -> dict[Path, int]:
    """Oldest first. A file that someone has renamed is not among them, and so is never pruned."""
    names = {path: re.fullmatch(r"step-(\d{13})\.pt", path.name) for path in folder.glob("*.pt")}
    return {path: int(name[1]) for path, name in sorted(names.items()) if name}


def latest(run: Path, say: Say = to_stderr) -> Path | None:
    """The whole checkpoint with the most steps, in a run's folder or a folder of checkpoints."""
    folder = run / CHECKPOINTS if (run / CHECKPOINTS).is_dir() else run
    steps, damaged = _numbered(folder), []
    named = [path for path in (folder / LATEST, folder / BEST) if path.exists()]
    for path in named if steps or named else sorted(folder.glob("*.pt")):
        try:
            steps[path] = steps_in(_read(path, mmap=True))
        except DamagedError as error:
            damaged.append(error)
    for path in sorted(steps, key=steps.__getitem__, reverse=True):
        try:
            _read(path, mmap=True, verify=True)
        except DamagedError as error:
            damaged.append(error)
        else:
            for cause in damaged:
                say(f"{cause} Using {path.name}, the newest that is whole.")
            return path
    if damaged:
        raise DamagedError(f"{damaged[0]} There is no other that is whole.")
    return None


def find(name: str | Path, part: str = "learner") -> Path:
    """The file that "latest", "best", a run folder, a file name or hf://owner/name stands for.

    The first two look in the newest run that has done some work in `part`.
    """
    if str(name).strip().startswith(shared.SCHEME):
        return shared.download(str(name))
    if name in ("latest", "best"):
        newest = _newest_with(part)
        if name == "latest":
            return newest
        name = newest.with_name(BEST)
    path = Path(name).expanduser()
    if not path.exists():
        raise UserError(f"There is no checkpoint at {path}.")
    if found := latest(path) if path.is_dir() else path:
        return found
    if (path / shared.FILE).exists():
        return path / shared.FILE
    raise UserError(f"{path} has no checkpoint yet.")


def _newest_with(part: str) -> Path:
    for run in runs_newest_first():
        try:
            path = latest(run)
        except DamagedError as error:
            to_stderr(f"Passing over {run}. {error}")
            continue
        state = _read(path, mmap=True).get(part, {}) if path else {}
        if path and state.get("version" if part == "learner" else "route"):
            return path
        to_stderr(f"Passing over {run}, which has no {WORK[part]}.")
    hint = "Name a run folder or a file" + ", or add --route for a search" * (part == "learner")
    raise UserError(f"There is no run in {RUNS.resolve()} with a {WORK[part]}. {hint}.")


def _unzip(path: Path, mmap: bool, verify: bool) -> State:
    with zipfile.ZipFile(path) as parts:  # torch does not look at the checksums
        if verify and parts.testzip():
            raise zipfile.BadZipFile
    return torch.load(path, map_location="cpu", weights_only=True, mmap=mmap)


def _read(path: Path, mmap: bool = False, verify: bool = False) -> State:
    try:
        state = shared.read(path) if path.suffix == ".safetensors" else _unzip(path, mmap, verify)
    except (PermissionError, FileNotFoundError, MemoryError, UserError):  # fmt: skip
        raise
    except Exception as error:  # damaged bytes can make a reader raise anything
        raise DamagedError(f"{path} is damaged, or is not a Joyride checkpoint.") from error
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise DamagedError(f"{path} is not a Joyride checkpoint.")
    if state["version"] > VERSION:
        raise UserError(f"{path} is from a newer Joyride (format {state['version']}). Upgrade.")
    return state


def load(path: Path) -> tuple[Config, State]:
    state = _read(path, verify=True)
    if state["version"] < 2 and "learner" in state:
        weights = state["learner"]["policy"].items()
        named = {k if k.startswith("head.") else f"encoder.{k}": v for k, v in weights}
        state["learner"]["policy"] = named
    if state["version"] < 3 and "learner" in state:
        weights = state["learner"]["policy"].items()
        state["learner"]["policy"] = {k.replace("glimpse.", "attention."): v for k, v in weights}
        # Fewer observations were taken for pictures.
        state["settings"]["flatten"] = "encoder.mean" in state["learner"]["policy"]
    if state["settings"].get("method") == "go-explore":  # which at first had only this way
        state["settings"].setdefault("teaching", "route")
    return build(check(migrate(state["settings"]))), state


def describe(path: Path, state: State) -> str:
    return f"{path} at step {steps_of_policy(state):,}"


def steps_of_policy(state: State) -> int:
    return state.get("best", {}).get("steps", steps_in(state))


def part_of(state: State, part: str) -> State:
    if part not in state:
        hint = " Play a search with --route." * (part == "learner")
        raise UserError(f"This checkpoint has no {WORK[part]}.{hint}")
    return dict(state[part])


def steps_in(state: State) -> int:
    return sum(state[part].get("steps", 0) for part in WORK if part in state)
