"""A sweep's runs in its folder, and the sweep whose tasks are simply its runs."""

import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from ..config import UserError, Values
from ..runtime.launch import Promising, launch
from ..runtime.records.folder import read_summary
from ..system.files import locked
from .plan import Plan, digest
from .runs import as_text

PLAN = "sweep.toml"


class Tasks(Protocol):
    names: list[str]

    def finished(self) -> set[int]: ...

    def run(self, index: int) -> None:
        """In this process. It goes on from where an earlier call was stopped."""

    def conclusion(self) -> str: ...


class StoppedError(UserError):
    def __init__(self) -> None:
        super().__init__("It was stopped before its end. The same command continues it.")


def turn(folder: Path, name: str) -> AbstractContextManager[None]:
    """Wait for any other process that has this name in the sweep, such as one that still saves."""
    (folder / ".locks").mkdir(parents=True, exist_ok=True)
    return locked(folder / ".locks" / name, wait=True)


def describe(settings: Values, plan: Plan) -> str:
    names = [name for name in reversed(plan.varied) if name in settings and name != "game"]
    return " ".join([settings["game"], *(f"{n}={as_text(settings[n])}" for n in names)])


def run_folders(folder: Path) -> dict[str, Path]:
    """By the digest of their settings, with which their names end: a sweep can be widened."""
    return {path.name.rpartition("-")[2]: path for path in folder.glob("*-*")}


def finish_run(
    folder: Path, settings: Values, plan: Plan, promising: Promising = lambda _: True
) -> Values:
    """Start or continue one run, unless it is finished. Returns its summary."""
    with turn(folder, key := digest(settings)):
        words = re.sub(r"[^\s=]*:", "", describe(settings, plan))  # without modules' paths
        name = re.sub(r"[^\w.=]+", "-", words, flags=re.ASCII)[:150].strip("-.")
        run = run_folders(folder).get(key) or folder / f"{name or 'run'}-{key}"
        if not read_summary(run).get("finished"):
            launch(settings | {"run_dir": run, "resume": True}, promising)
        return read_summary(run)


class Grid:
    def __init__(self, folder: Path, plan: Plan) -> None:
        self._folder, self._plan, self._runs = folder, plan, list(plan.runs({}))
        self.names = [describe(settings, plan) for settings in self._runs]

    def finished(self) -> set[int]:
        folders = run_folders(self._folder)
        runs = (folders.get(digest(settings)) for settings in self._runs)
        return {
            index for index, run in enumerate(runs) if run and read_summary(run).get("finished")
        }

    def run(self, index: int) -> None:
        if not finish_run(self._folder, self._runs[index], self._plan).get("finished"):
            raise StoppedError

    def conclusion(self) -> str:
        return f"The runs are in {self._folder}, which `compare` takes."
