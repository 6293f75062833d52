"""What the rest of Joyride needs from a game."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]


@dataclass(frozen=True)
class Spec:
    """The shapes that buffers and networks are built for."""

    actions: tuple[str, ...]
    frame: tuple[int, int, int]  # [C, H, W]
    stack: int
    screen: tuple[int, int]  # [H, W] of the picture that people see


class Game(Protocol):
    spec: Spec
    frame: Pixels  # the newest observation, [C, H, W], overwritten by `step` and `reset`
    fingerprint: dict[str, str]  # of the "rom" and the "emulator": states only load on the same

    def reset(self) -> None:
        """Start a new game."""

    def step(self, action: int) -> float:
        """Play one step, update `frame` and return the game's reward."""

    def advance(self, action: int) -> float:
        """Play one step without observing it."""

    def ended(self) -> bool:
        """Whether the game is over or has reached its frame cap."""

    def timed_out(self) -> bool:
        """Whether it was the frame cap that ended the game."""

    def lives(self) -> int: ...

    def ram(self) -> memoryview:
        """The console's memory, valid until the next call."""

    def screen(self) -> Pixels:
        """A new [H, W, 3] picture of the game."""

    def gray_screen(self) -> Pixels:
        """The [H, W] picture in gray, valid until the next call."""

    def save(self) -> bytes: ...

    def restore(self, state: bytes) -> None:
        """Return to a saved state. Frames and screens are stale until the next step."""
