"""A run's folder: finding it, and holding it only if all that a run would replace is a run's."""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...config import LaunchConfig, UserError
from ...system.files import free_name, locked, read_text

RUNS = Path("runs")
CONFIG, SUMMARY, EPISODES = "config.toml", "summary.json", "episodes.csv"
CHECKPOINTS = "checkpoints"
RECORDS = CONFIG, SUMMARY, EPISODES, CHECKPOINTS
LOCK = ".lock"


def read_summary(run: Path) -> dict[str, Any]:
    """Empty unless the folder has one that a run wrote."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((run / SUMMARY).read_bytes())
        if summary["versions"]["joyride"]:
            return summary
    return {}


def runs_newest_first() -> list[Path]:
    """The runs under runs/, by when they were started or resumed."""

    def recency(run: Path) -> tuple[float, ...]:
        # A backup has new file times, but the same launch times in the names of its event files.
        names = (re.match(r"events\.out\.tfevents\.(\d+)", name) for name in os.listdir(run))
        launches = [int(name[1]) for name in names if name]
        touched = (run / CONFIG if (run / CONFIG).exists() else run / CHECKPOINTS).stat().st_mtime
        summary = read_summary(run)
        original = summary.get("folder") == "/".join(run.resolve().parts[-2:])
        return max(launches, default=touched), original, summary.get("steps", 0), touched

    patterns = [depth + name for depth in ("*/", "*/*/") for name in (CONFIG, CHECKPOINTS)]
    runs = {path.parent for pattern in patterns for path in RUNS.glob(pattern)}
    return sorted(runs, key=recency, reverse=True)


def existing_folder(launch: LaunchConfig) -> Path | None:
    """The folder that the launch points to, if it points to one."""
    if launch.run_dir:
        return Path(launch.run_dir).expanduser()
    return next(iter(runs_newest_first()), None) if launch.resume else None


def _new_folder(game: str) -> Path:
    name = re.sub(r"\W+", "-", game.rpartition(":")[2])
    while True:  # another run may take the name first
        with contextlib.suppress(FileExistsError):
            folder = free_name(RUNS / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}")
            folder.mkdir(parents=True)
            return folder


def require_own(folder: Path, names: Iterable[str], resume: bool, has_checkpoint: bool) -> None:
    """Refuse a folder in which a run would replace any of `names` that it may not."""
    present = [name for name in names if (folder / name).exists()]
    if not present:
        return
    is_run = has_checkpoint or (folder / LOCK).exists() or any(folder.glob("checkpoints/step-*"))
    foreign = [name for name in present if not (is_run and _looks_written_by_a_run(folder / name))]
    if foreign:
        raise UserError(
            f"{folder / foreign[0]} is not part of a run, and a run would replace it. "
            f"Move it, or give another --run-dir, such as {free_name(folder / 'run')}."
        )
    if not resume:
        raise UserError(f"{folder} holds a run. Add --resume, or give another --run-dir.")
    if not has_checkpoint and read_summary(folder).get("steps"):
        raise UserError(
            f"{folder} has a run's records, but no checkpoint to continue from. "
            "Put one back, or give another --run-dir."
        )


def _looks_written_by_a_run(path: Path) -> bool:
    if path.name == CONFIG:
        return "format_version" in read_text(path)
    return path.name != SUMMARY or bool(read_summary(path.parent))


@contextlib.contextmanager
def hold(given: Path | None, game: str) -> Iterator[Path]:
    """Keep other runs out of a folder."""
    folder = given or _new_folder(game)
    folder.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(locked(folder / LOCK, wait=False))
        except BlockingIOError:
            raise UserError(f"Another run is using {folder}.") from None
        try:
            yield folder
        finally:
            if os.listdir(folder) == [LOCK]:  # the run was refused before it wrote anything
                (folder / LOCK).unlink()
                if folder.parent == RUNS:
                    folder.rmdir()
