"""Comparisons of clips, in SQLite. A label is on the disk before anyone is told that it is."""

import contextlib
import io
import sqlite3
import threading
from collections.abc import Iterator
from compression import zstd
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...config import UserError
from ...envs.game import Pixels

FILE, VERSION = "labels.db", 1
# The chance that the left clip is the better. "unsure" is kept, but teaches nothing.
VERDICTS = {"left": 1.0, "right": 0.0, "tie": 0.5, "unsure": None}
SCHEMA = f"""
BEGIN;
CREATE TABLE about (clips TEXT NOT NULL);
CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
    teacher TEXT NOT NULL,
    verdict TEXT NOT NULL,
    left_clip BLOB NOT NULL,
    right_clip BLOB NOT NULL,
    left_gif BLOB,
    right_gif BLOB
);
PRAGMA user_version = {VERSION};
"""


class Clip(NamedTuple):
    frames: NDArray[Any]  # [L + 1, ...]
    actions: NDArray[Any]  # [L]
    reward: float = 0.0  # the game's own, for the synthetic teacher. It is not stored.
    screens: Pixels | None = None  # [L, H, W, 3], for a person


class Labels:
    def __init__(self, path: Path, about: str, seed: Path | None = None) -> None:
        """`about` describes the clips. A new file starts as a copy of `seed`."""
        self._lock = threading.Lock()
        if seed and not path.exists():
            _copy(seed / FILE if seed.is_dir() else seed, path, about)
        self._db = sqlite3.connect(path, check_same_thread=False)
        with _reading(path), self._db:
            if not self._db.execute("SELECT 1 FROM sqlite_schema").fetchone():
                self._db.executescript(SCHEMA)
                self._db.execute("INSERT INTO about VALUES (?)", [about])
            _check(self._db, path, about)
            rows = self._db.execute("SELECT id, verdict FROM labels")
            self._verdicts: dict[int, str] = dict(rows)
        self._asked = {_pair_key(self.clips(number)) for number in self._verdicts}

    def first_asking(self, pair: list[Clip]) -> bool:
        """Whether a pair is neither stored nor already asked about. It then counts as asked."""
        count = len(self._asked)
        self._asked.add(_pair_key(pair))
        return len(self._asked) > count

    def verdicts(self) -> dict[int, str]:
        with self._lock:
            return dict(self._verdicts)

    def __len__(self) -> int:
        """Those that can be learned from."""
        verdicts = list(self._verdicts.values())
        return len(verdicts) - verdicts.count("unsure")

    def add(self, teacher: str, verdict: str, clips: list[Clip], gifs: list[bytes | None]) -> int:
        insert = "INSERT INTO labels VALUES (NULL, CURRENT_TIMESTAMP, ?, ?, ?, ?, ?, ?)"
        with self._lock:
            with self._db:
                number = self._db.execute(
                    insert, [teacher, verdict, *map(_pack, clips), *gifs]
                ).lastrowid
            assert number
            self._verdicts[number] = verdict
        return number

    def remove(self, number: int) -> None:
        with self._lock:
            with self._db:
                self._db.execute("DELETE FROM labels WHERE id = ?", [number])
            del self._verdicts[number]

    def clips(self, number: int) -> list[Clip]:
        """Left and right, or none if the label has been removed."""
        with self._lock:
            query = "SELECT left_clip, right_clip FROM labels WHERE id = ?"
            blobs = self._db.execute(query, [number]).fetchone()
        return [_unpack(blob) for blob in blobs or ()]

    def close(self) -> None:
        with self._lock:
            self._db.close()


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise UserError(f"{path} cannot be read as Joyride's labels: {error}.") from None


def _check(db: sqlite3.Connection, path: Path, about: str) -> None:
    if db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
        raise UserError(f"{path} is from a newer Joyride. Upgrade.")
    (theirs,) = db.execute("SELECT clips FROM about").fetchone()
    if theirs != about:
        raise UserError(f"{path} has clips of {theirs}, and this run's are of {about}.")


def _copy(source: Path, target: Path, about: str) -> None:
    address, partial = f"{source.resolve().as_uri()}?mode=rw", target.with_suffix(".partial")
    with _reading(source), contextlib.closing(sqlite3.connect(address, uri=True)) as db:
        _check(db, source, about)
        partial.unlink(missing_ok=True)
        db.execute("VACUUM INTO ?", [str(partial)])
    partial.replace(target)


def _pair_key(pair: list[Clip]) -> frozenset[int]:
    return frozenset(hash((clip.frames.tobytes(), clip.actions.tobytes())) for clip in pair)


def _pack(clip: Clip) -> bytes:
    data = io.BytesIO()
    np.savez(data, frames=clip.frames, actions=clip.actions)
    return zstd.compress(data.getvalue())


def _unpack(blob: bytes) -> Clip:
    return Clip(**np.load(io.BytesIO(zstd.decompress(blob))))
