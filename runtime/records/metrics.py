"""What a run records: TensorBoard's curves and clips."""

import threading
from collections import defaultdict
from pathlib import Path

from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter

from ...envs.game import Pixels
from ...system.video import write_video
from .mirror import Mirror

Charts = dict[str, list[str]]  # by title, patterns for the names of a chart's curves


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

    def __init__(
        self, folder: Path, settings: str, charts: Charts, steps: int, mirror: Mirror | None
    ) -> None:
        self._folder, self._mirror = folder, mirror
        # Points that a killed run wrote after its last checkpoint are hidden by `purge_step`.
        self._writer = SummaryWriter(str(folder), purge_step=steps + 1, flush_secs=10)
        lines = {title: ["Multiline", curves] for title, curves in charts.items()}
        self._writer.add_custom_scalars({"Dashboard": lines})
        self.text("settings", f"```\n{settings}```", steps + 1)

    def scalars(self, values: dict[str, float], steps: int) -> None:
        for name, value in values.items():
            self._writer.add_scalar(name, value, steps)
        if self._mirror and values:
            self._mirror.scalars(values, steps)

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
        if self._mirror:
            self._mirror.close()
