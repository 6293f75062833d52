"""episodes.csv: a row for each whole game. A spreadsheet may have saved it since it was written."""

import contextlib
import csv
import io
import math
import re
import statistics
import unicodedata
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...config import UserError
from ...system.files import read_text, set_aside, write_text

RECENT = 20  # games in the score that is shown


class Row(NamedTuple):
    time: float
    step: int
    actor: int
    score: float
    length: int
    rooms: int | None

    def line(self) -> str:
        return f"{self.time:.2f},{','.join(map(str, self[1:-1]))},{self.rooms or ''}\n"


HEADER = ",".join(Row._fields) + "\n"


def read_episodes(path: Path) -> list[Row]:
    """In the order in which they were played."""
    text = unicodedata.normalize("NFKC", read_text(path))
    if not text.strip():
        return []
    delimiter = found[1] if (found := re.search(r"(?i)step\W*?([,;\t])", text)) else ","
    reader = csv.reader(io.StringIO(text), delimiter=delimiter)
    lines = [(reader.line_num, cells) for cells in reader if "".join(cells).strip("` ")]
    while lines and not set(header := [c.strip().lower() for c in lines[0][1]]) >= {*Row._fields}:
        del lines[0]  # a title
    if not lines:
        raise UserError(f"{path} is not a run's list of games, with columns {HEADER.strip()}.")
    if not text.endswith("\n") and len(lines[-1][1]) < len(header) - 1:
        lines.pop()  # the run is going, or was killed, and this line is half written
    rows = []
    for number, cells in lines[1:]:
        try:
            rows.append(_row(dict(zip(header, cells, strict=False)), delimiter != ","))
        except ValueError as error:
            raise UserError(f"{path}, line {number}: {error}") from None
    return sorted(rows, key=lambda row: row[:2])


def read_scores(path: Path) -> NDArray[Any]:
    """[3, games]: the time, step and score of each. NumPy reads a file as a run wrote it."""
    text, rows = read_text(path), None
    if text.startswith(HEADER) and text.endswith("\n") and text != HEADER:
        with contextlib.suppress(ValueError):
            columns = {"delimiter": ",", "skiprows": 1, "usecols": (0, 1, 3), "ndmin": 1}
            rows = np.loadtxt(io.StringIO(text), "f8,i8,f8", **columns)  # type: ignore[call-overload]
    if rows is None or not np.isfinite(rows["f0"] + rows["f2"]).all():
        return np.reshape([(r.time, r.step, r.score) for r in read_episodes(path)], (-1, 3)).T
    return np.stack([rows[name] for name in ("f0", "f1", "f2")])[
        :, np.lexsort((rows["f1"], rows["f0"]))
    ]


def _row(cells: dict[str, str], decimal_comma: bool) -> Row:
    values: list[Any] = []
    for name in Row._fields:
        cell, whole = cells.get(name, "").strip(), name not in ("time", "score")
        try:
            number = float(cell.replace(",", ".") if decimal_comma and not whole else cell)
        except ValueError:
            number = math.nan
        # A spreadsheet's 12.000 may be twelve thousand.
        doubtful = whole and (not number.is_integer() or len(cell.partition(".")[2]) == 3)
        if name == "rooms" and not cell:
            values.append(None)
        elif doubtful or not math.isfinite(number):
            raise ValueError(f"{name} must be a plain {'whole ' * whole}number, not {cell!r}.")
        else:
            values.append(int(number) if whole else number)
    return Row(*values)


class EpisodeLog:
    def __init__(self, path: Path, checkpoint: dict[str, Any], say: Callable[[str], None]) -> None:
        state = checkpoint.get("episodes", {"count": 0, "recent": []})
        self.count: int = state["count"]
        self._recent: deque[float] = deque(state["recent"], RECENT)
        # Games after the checkpoint belong to training that was lost and is now done again.
        until, rows = round(checkpoint.get("seconds", 0), 2), []
        if path.exists():
            rows = [row for row in read_episodes(path) if row.time <= until][: self.count]
        text = HEADER + "".join(row.line() for row in rows)
        if path.exists() and not text.encode().startswith(path.read_bytes()):
            kept = set_aside(path, "old")
            say(f"{path.name} goes on from the checkpoint. It is kept as it was in {kept.name}.")
        write_text(path, text)
        self._file = path.open("a", newline="", buffering=1)

    def add(self, row: Row) -> None:
        self.count += 1
        self._recent.append(row.score)
        self._file.write(row.line())

    def score(self) -> float | None:
        return statistics.fmean(self._recent) if self._recent else None

    def state(self) -> dict[str, Any]:
        return {"count": self.count, "recent": list(self._recent)}

    def close(self) -> None:
        self._file.close()
