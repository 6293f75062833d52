"""What the rest of Joyride needs from a game."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..config import UserError

Pixels = NDArray[np.uint8]


def shrink(picture: Pixels, frame: Pixels) -> None:
    """Fill a frame [C, H, W] from any [H, W] or [H, W, 3] picture."""
    image = Image.fromarray(picture).convert("L" if len(frame) == 1 else "RGB")
    small = np.asarray(image.resize(frame.shape[:0:-1], Image.Resampling.BOX))
    frame[:] = small.reshape(*frame.shape[1:], -1).transpose(2, 0, 1)


class RenderError(UserError):
    """A game that plays, but cannot be drawn."""


@dataclass(frozen=True)
class Spec:
    """The shapes that buffers and networks are built for."""

    actions: tuple[str, ...]  # the choices or, if `continuous`, the numbers that make an action
    frame: tuple[int, ...]  # uint8 [C, H, W], or float32 [D]
    stack: int
    screen: tuple[int, int]  # [H, W] of the picture that people see
    continuous: bool = False  # an action is then an array of numbers from -1 to 1
    rate: float = 15  # steps per second, at the game's own speed

    @property
    def visual(self) -> bool:
        return len(self.frame) == 3

    @property
    def dtype(self) -> type[np.uint8 | np.float32]:
        return np.uint8 if self.visual else np.float32

    @property
    def observation(self) -> tuple[int, ...]:
        """The shape of a stack of frames, as the policy takes it."""
        return self.stack * self.frame[0], *self.frame[1:]

    @property
    def outputs(self) -> int:
        """A logit for each choice, or a mean and a log deviation for each number."""
        return len(self.actions) * (1 + self.continuous)


class Game(Protocol):
    spec: Spec
    frame: NDArray[Any]  # the newest observation, overwritten by `step` and `reset`
    # Of the "rom" and the "emulator": states only load on the same. With none, only in this run.
    fingerprint: dict[str, str]
    restores_frame: bool = False  # whether a state holds its frame and screen

    def reset(self) -> None:
        """Start a new game."""

    def step(self, action: Any) -> float:
        """Play one step, update `frame` and return the game's reward."""

    def advance(self, action: int) -> float:
        """Play one step without observing it."""

    def observe(self, observation: Any) -> None:
        """Set `frame` from an observation as the game's own environment gives it."""
        picture = np.asarray(observation)
        if picture.dtype != np.uint8 or picture.ndim < 2 or picture.shape[2:] not in ((), (3,)):
            raise ValueError(f"{picture.dtype} {picture.shape} is not a screen")
        shrink(picture, self.frame)

    def native(self, action: Any) -> Any:
        """An action as the game's own environment takes it."""
        return action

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
        """Return to a saved state. Frames and screens may be stale until the next step."""

    def reseed(self) -> None:
        """Draw new luck from here on, if a restored state has brought back its own."""
        return

    def close(self) -> None:
        return
