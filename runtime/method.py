"""What the supervisor asks of a training method, and what it gives one to work with."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch

from ..actors.actor import Brief
from ..config import Config
from ..envs.game import Pixels, Spec
from ..predictor.weights import Published
from .budget import Budget
from .fleet import Fleet
from .links import Link
from .ranks import Ranks
from .sizing import Sizing


@dataclass(frozen=True)
class Setup:
    config: Config
    spec: Spec
    device: torch.device
    sizing: Sizing
    folder: Path
    brief: Brief
    fleet: Fleet
    budget: Budget
    ranks: Ranks
    say: Callable[[str], None]
    stop: threading.Event


class Method(Protocol):
    """Every call comes from the supervisor's thread."""

    @property
    def steps(self) -> int: ...

    def start(self) -> None: ...

    def handle(self, link: Link, event: object) -> None:
        """Take an event from an actor. Those meant for others are passed over."""

    def tick(self) -> None:
        """Called often."""

    def news(self) -> dict[str, Any]:
        """Plain data for the other ranks."""

    def hear(self, rank: int, news: dict[str, Any]) -> None: ...

    def measure(self, seconds: float) -> dict[str, float]:
        """Curves for TensorBoard, over the `seconds` since the last call."""

    def totals(self) -> dict[str, float]:
        """Curves that stand in the summary too, and so must end on the same values."""

    def charts(self) -> dict[str, list[str]]:
        """For TensorBoard's dashboard: by title, patterns for the names of the curves."""

    def weights(self, version: int) -> Published | None: ...

    def status(self) -> str: ...

    def pictures(self) -> list[tuple[str, Pixels]]:
        """Captioned screens for the window, besides the actors' games."""

    def stop(self) -> None:
        """Have nothing running. `state` and `finish` may follow."""

    def state(self) -> dict[str, Any]:
        """Its entries in a checkpoint."""

    def tables(self) -> dict[str, str]:
        """Markdown by name, for the run's folder and for TensorBoard."""

    def summary(self) -> dict[str, Any]:
        """Its entries in summary.json."""

    def finish(self) -> None:
        """Write what is written only at the end."""
