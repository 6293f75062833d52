"""Checkpoints: plain dictionaries of tensors, numbers and text, so that loading runs no code."""

import io
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..config import Config, UserError
from .folder import RUNS, newest_run, replacing
from .settings import build, check, flatten

FORMAT, VERSION = "joyride checkpoint", 2
State = dict[str, Any]


class Checkpoints:
    """A run's checkpoints/: numbered files, `latest.pt` as a link to the newest, and `best.pt`."""

    def __init__(self, run: Path, config: Config) -> None:
        self._folder, self._config = run / "checkpoints", config

    def save(self, state: State, steps: int) -> None:
        path = self._folder / f"step-{steps:013d}.pt"
        self._write(path, state)
        link = self._folder / ".latest.pt.partial"
        link.unlink(missing_ok=True)
        link.symlink_to(path.name)
        link.replace(self._folder / "latest.pt")
        for old in _numbered(self._folder)[: -self._config.run.keep_checkpoints]:
            if old != path:
                old.unlink()

    def save_best(self, state: State) -> None:
        """Without the archive's cells, which are large and of use only to resume from."""
        if "search" in state:
            state = state | {"search": {"route": state["search"]["route"]}}
        self._write(self._folder / "best.pt", state)

    def _write(self, path: Path, state: State) -> None:
        header = {"format": FORMAT, "version": VERSION, "settings": flatten(self._config)}
        # Through memory, because torch reports a full disk as an internal error.
        data = io.BytesIO()
        torch.save(header | state, data)
        with replacing(path) as file:
            file.write(data.getbuffer())


def _numbered(folder: Path) -> list[Path]:
    return sorted(folder.glob("step-*.pt"))


def latest(run: Path) -> Path | None:
    return next(reversed(_numbered(run / "checkpoints")), None)


def find(name: str | Path) -> Path:
    """The file that "latest", "best", a run folder or a file name stands for."""
    path = Path(name).expanduser()
    if name in ("latest", "best"):
        run = newest_run()
        if run is None:
            raise UserError(f"There is no run in {RUNS.resolve()}. Name a run folder or a file.")
        path = run / "checkpoints" / "best.pt" if name == "best" else run
    if path.is_dir():
        found = latest(path) or next(reversed(_numbered(path)), None)
        if found is None:
            raise UserError(f"{path} has no checkpoint yet.")
        return found
    if not path.exists():
        raise UserError(f"There is no checkpoint at {path}.")
    return path


def load(path: Path) -> tuple[Config, State]:
    try:
        with zipfile.ZipFile(path) as parts:  # torch does not look at the checksums
            if parts.testzip():
                raise zipfile.BadZipFile
        state = torch.load(path, map_location="cpu", weights_only=True)
    except (zipfile.BadZipFile, pickle.UnpicklingError, RuntimeError, EOFError, ValueError):
        raise UserError(f"{path} is damaged, or is not a Joyride checkpoint.") from None
    if not isinstance(state, dict) or state.get("format") != FORMAT:
        raise UserError(f"{path} is not a Joyride checkpoint.")
    if state["version"] > VERSION:
        raise UserError(f"{path} is from a newer Joyride (format {state['version']}). Upgrade.")
    if state["version"] < 2 and "learner" in state:
        weights = state["learner"]["policy"].items()
        named = {k if k.startswith("head.") else f"encoder.{k}": v for k, v in weights}
        state["learner"]["policy"] = named
    return build(check(state["settings"])), state


def policy_weights(state: State) -> dict[str, torch.Tensor]:
    if "learner" not in state:
        raise UserError("This checkpoint is of a search and has no policy. Play it with --route.")
    return dict(state["learner"]["policy"])


def steps_in(state: State) -> int:
    return sum(state[part]["steps"] for part in ("learner", "search") if part in state)


def search_in(state: State) -> State:
    if "search" not in state:
        raise UserError("This checkpoint has no search: only search and go-explore runs do.")
    return dict(state["search"])


def to_tensors(tree: Any) -> Any:
    """Nested dictionaries of arrays, as the torch-free parts give them, made fit to store."""
    if isinstance(tree, dict):
        return {name: to_tensors(branch) for name, branch in tree.items()}
    return torch.from_numpy(tree) if isinstance(tree, np.ndarray) else tree


def to_arrays(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {name: to_arrays(branch) for name, branch in tree.items()}
    return tree.numpy() if isinstance(tree, torch.Tensor) else tree
