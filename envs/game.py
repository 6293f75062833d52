"""What the rest of Joyride needs from a game."""

from collections.abc import Iterator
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
    parts: tuple[int, ...] = ()  # if an action is several choices, how many of `actions` each has
    picture: tuple[int, ...] = ()  # [C, H, W], if a float32 frame begins with pictures

    @property
    def one_choice(self) -> bool:
        return not (self.continuous or self.parts)

    @property
    def action(self) -> tuple[tuple[int, ...], type[np.int64 | np.float32]]:
        """The shape and type of one."""
        if self.continuous:
            return (len(self.actions),), np.float32
        return (len(self.parts),) if self.parts else (), np.int64

    def random_action(self, rng: np.random.Generator) -> Any:
        if self.continuous:
            return rng.uniform(-1, 1, len(self.actions))
        return rng.integers(self.parts or len(self.actions))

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
        colours = picture.shape[2:]
        if picture.dtype != np.uint8 or picture.ndim < 2 or colours not in ((), (1,), (3,)):
            raise ValueError(f"{picture.dtype} {picture.shape} is not a screen")
        shrink(picture[..., 0] if colours == (1,) else picture, self.frame)

    def unbatched(self, observation: Any) -> list[Any] | None:
        """The observations in a batch of them, or None if this is a single one."""
        shape = np.shape(observation)
        return list(observation) if len(shape) > 2 + (shape[-1:] in ((1,), (3,))) else None

    def observation(self) -> Any:
        """A copy of the newest, as a dataset keeps it."""
        return self.frame.transpose(1, 2, 0).squeeze().copy()

    def gymnasium_terms(self) -> tuple[Any, Any, Any]:
        """The spaces of `observation` and `native`, and any `EnvSpec` that makes this very game."""
        from gymnasium import spaces

        pictures = spaces.Box(0, 255, self.observation().shape, np.uint8)
        return pictures, spaces.Discrete(len(self.spec.actions)), None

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


def play_at_random(
    game: Game, rng: np.random.Generator, hold: float = 0, draw: bool = False
) -> Iterator[float]:
    """The reward of each step, in game after game. `hold` is the chance of keeping an action.

    The game's `frame` is kept up to date only with `draw`.
    """
    while True:
        action = game.spec.random_action(rng)
        for _ in range(rng.geometric(1 - hold) if hold else 1):
            yield game.step(action) if draw else game.advance(action)
            if game.ended():
                game.reset()
