"""A run's folder: finding it, holding it, and writing to it without ever leaving half a file."""

import contextlib
import fcntl
import itertools
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..config import LaunchConfig, UserError

RUNS = Path("runs")
CONFIG = "config.toml"


def newest_run() -> Path | None:
    """The run under runs/ that was started or resumed last."""
    configs = [*RUNS.glob(f"*/{CONFIG}"), *RUNS.glob(f"*/*/{CONFIG}")]
    return max(configs, key=lambda path: path.stat().st_mtime).parent if configs else None


def existing_folder(launch: LaunchConfig) -> Path | None:
    """The folder that the launch points to, if it points to one."""
    if launch.run_dir:
        return Path(launch.run_dir).expanduser()
    return newest_run() if launch.resume else None


def new_folder(game: str) -> Path:
    name = re.sub(r"\W+", "-", game.rpartition(":")[2])
    stem = f"{name}-{time.strftime('%Y%m%d-%H%M%S')}"
    for attempt in itertools.count(1):
        folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


@contextlib.contextmanager
def hold(folder: Path, resume: bool) -> Iterator[None]:
    """Keep other runs out of a folder. The lock ends with the process, however that ends."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UserError(f"Another run is using {folder}.") from None
        if not resume and any((folder / name).exists() for name in (CONFIG, "checkpoints")):
            raise UserError(f"{folder} holds a run. Add --resume, or give another --run-dir.")
        try:
            yield
        finally:
            if os.listdir(folder) == [".lock"]:  # the run was refused before it wrote anything
                (folder / ".lock").unlink()
                if folder.parent == RUNS:
                    folder.rmdir()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes `path`'s place once it is completely on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
