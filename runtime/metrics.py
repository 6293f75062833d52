"""What a run records: TensorBoard's curves and clips, and episodes.csv."""

import csv
import statistics
import threading
from collections import defaultdict, deque
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter

from ..actors.tasks import Episode
from ..envs.game import Pixels
from .budget import Budget
from .video import write_video

RECENT = 20  # games in the score that is shown, and that chooses the best checkpoint
DASHBOARD = {
    "Progress": {
        "Score": ["Multiline", ["game/score$", "search/best_score"]],
        "Rooms": ["Multiline", ["game/rooms", "search/rooms"]],
        "Entropy": ["Multiline", ["losses/entropy"]],
        "Explained variance": ["Multiline", ["learner/explained_variance"]],
    },
    "Speed": {
        "Steps and predictions per second": ["Multiline", ["speed/(steps|predictions)_per"]],
        "Workers": ["Multiline", ["workers/.*"]],
        "Queue waits (ms)": ["Multiline", ["waits/.*"]],
        "Policy lag (updates)": ["Multiline", ["learner/lag"]],
    },
}


class Meter:
    """Collects values from any thread."""

    def __init__(self) -> None:
        self._values: defaultdict[str, list[float]] = defaultdict(list)
        self._lock = threading.Lock()

    def record(self, values: dict[str, float]) -> None:
        with self._lock:
            for name, value in values.items():
                self._values[name].append(value)

    def drain(self) -> defaultdict[str, list[float]]:
        with self._lock:
            values, self._values = self._values, defaultdict(list)
        return values


class Board:
    """TensorBoard's event file."""

    def __init__(self, folder: Path, settings: str, steps: int) -> None:
        self._folder = folder
        # Points that a killed run wrote after its last checkpoint are hidden by `purge_step`.
        self._writer = SummaryWriter(str(folder), purge_step=steps + 1, flush_secs=10)
        self._writer.add_custom_scalars(DASHBOARD)
        self._written = steps
        self.text("settings", f"```\n{settings}```", steps + 1)

    def scalars(self, values: dict[str, float], steps: int) -> None:
        if steps > self._written:
            self._written = steps
            for name, value in values.items():
                self._writer.add_scalar(name, value, steps)

    def text(self, name: str, markdown: str, steps: int) -> None:
        self._writer.add_text(name, markdown, steps)

    def clip(self, screens: list[Pixels], rate: float, steps: int) -> None:
        path = self._folder / "clips" / f"step-{steps:013d}.gif"
        write_video(path, screens, rate)
        height, width, _ = screens[0].shape
        gif = Summary.Image(height=height, width=width, encoded_image_string=path.read_bytes())
        summary = Summary(value=[Summary.Value(tag="agent", image=gif)])
        self._writer._get_file_writer().add_summary(summary, steps)

    def close(self) -> None:
        self._writer.close()


class EpisodeLog:
    """Whole games: a row each in episodes.csv, and the mean of the recent ones."""

    def __init__(self, folder: Path, budget: Budget, state: dict[str, Any] | None) -> None:
        state = state or {"count": 0, "recent": [], "bytes": 0}
        self.count: int = state["count"]
        self._recent: deque[float] = deque(state["recent"], RECENT)
        self._budget = budget
        self._file = (folder / "episodes.csv").open("a", newline="", buffering=1)
        self._rows = csv.writer(self._file, lineterminator="\n")
        # Games after the checkpoint belong to training that was lost and is now done again.
        kept = self._file.truncate(min(state["bytes"], self._file.tell()))
        self._file.seek(kept)
        if not kept:
            self._rows.writerow(["time", "step", "actor", "score", "length", "rooms"])

    def add(self, actor: int, episode: Episode) -> None:
        self.count += 1
        self._recent.append(episode.score)
        self._rows.writerow(
            [f"{self._budget.seconds():.2f}", self._budget.steps(), actor, *episode]
        )

    def score(self) -> float | None:
        return statistics.fmean(self._recent) if self._recent else None

    def state(self) -> dict[str, Any]:
        return {"count": self.count, "recent": list(self._recent), "bytes": self._file.tell()}

    def close(self) -> None:
        self._file.close()
