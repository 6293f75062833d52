"""Writing files without leaving half of one, and without replacing what is not ours."""

import contextlib
import fcntl
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ..config import UserError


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


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path}: This is not UTF-8 text. Save it as UTF-8.") from None


def free_name(path: Path) -> Path:
    """`path` or, if that exists, the first of name-2, name-3 and so on that does not."""
    numbered = (path.with_stem(f"{path.stem}-{n}") for n in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))


def set_aside(path: Path, mark: str) -> Path:
    """Rename best.pt to best.<mark>.pt, say, so that its name is free and nothing is lost."""
    return path.rename(free_name(path.with_stem(f"{path.stem}.{mark}")))


def output_path(option: str, name: str | Path, suffixes: tuple[str, ...], overwrite: bool) -> Path:
    """The file that a user has named for a result, checked before the work of making it."""
    path = Path(name).expanduser()
    if path.suffix.lower() not in suffixes:
        raise UserError(f"{option} must end in {' or '.join(suffixes)}, not {path.name!r}.")
    if os.path.lexists(path) and not overwrite:
        raise UserError(f"{option}: {path} exists. Name another file, or add --overwrite.")
    return path


@contextlib.contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    """Raises `BlockingIOError` if another process has it. It ends with this one, at the latest."""
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB * (not wait))
        except BlockingIOError:
            raise
        except OSError:
            pass  # some network mounts have no locks
        yield
