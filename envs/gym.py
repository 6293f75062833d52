"""Any Gymnasium environment with discrete or bounded continuous actions."""

from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium import spaces
from PIL import Image

from ..config import GameConfig, UserError
from .frames import shrink
from .game import Pixels, Spec
from .plugins import load_module

SCREEN = 240, 320


def game_ids() -> list[str]:
    return [
        id_ for id_, spec in gymnasium.registry.items() if "ale_py" not in str(spec.entry_point)
    ]


class Gym:
    def __init__(self, config: GameConfig, seed: int) -> None:
        self._config, self._env = config, _make(config.game)
        self.fingerprint: dict[str, str] = {}
        self._seen, self._moves = self._env.observation_space, self._env.action_space
        self.frame = _blank_frame(self._seen, config)
        rate = self._env.metadata.get("render_fps", 30) / config.frame_skip
        names, continuous = _action_names(self._moves), isinstance(self._moves, spaces.Box)
        self.spec = Spec(names, self.frame.shape, config.frame_stack, SCREEN, continuous, rate)
        self._seed: int | None = seed
        self.reset()

    def reset(self) -> None:
        self._observe(self._env.reset(seed=self._seed)[0])
        self._seed, self._frames, self._over, self._cut = None, 0, False, False

    def step(self, action: Any) -> float:
        moves: Any = self._moves
        if self.spec.continuous:
            shares = (np.clip(action, -1, 1).reshape(moves.shape) + 1) / 2
            action = (moves.low + shares * (moves.high - moves.low)).astype(moves.dtype)
        else:
            action = int(moves.start) + action
        total = 0.0
        for _ in range(self._config.frame_skip):
            observation, reward, self._over, cut, _ = self._env.step(action)
            total, self._frames = total + float(reward), self._frames + 1
            self._cut = cut or self._frames >= self._config.max_frames
            if self.ended():
                break
        self._observe(observation)
        return total

    advance = step

    def _observe(self, observation: Any) -> None:
        if not self.spec.visual:
            plain = isinstance(self._seen, spaces.Box)
            self.frame[:] = (
                np.ravel(observation) if plain else spaces.flatten(self._seen, observation)
            )
            return
        if observation.ndim == 3 and observation.shape[2] not in (1, 3):
            observation = observation.transpose(1, 2, 0)
        shrink(observation.squeeze(), self.frame)

    def ended(self) -> bool:
        return bool(self._over or self._cut)

    def timed_out(self) -> bool:
        return bool(self._cut and not self._over)

    def lives(self) -> int:
        return 0

    def screen(self) -> Pixels:
        if self._env.render_mode is None:
            return np.zeros((*SCREEN, 3), np.uint8)
        return np.asarray(Image.fromarray(np.asarray(self._env.render())).resize(SCREEN[::-1]))

    def _refuse(self, *_: object) -> NoReturn:
        raise UserError(
            f"{self._config.game} is a Gymnasium environment, whose state cannot be read or "
            "restored. It cannot be searched or have a profile."
        )

    ram = gray_screen = save = restore = _refuse


def _make(game: str) -> gymnasium.Env[Any, Any]:
    module, _, id_ = game.rpartition(":")
    if module:
        load_module(module)
    try:
        env = gymnasium.make(id_, disable_env_checker=True)
        if "rgb_array" not in env.metadata.get("render_modes", ()):
            return env
        env.close()
        return gymnasium.make(id_, disable_env_checker=True, render_mode="rgb_array")
    except gymnasium.error.Error as error:
        raise UserError(f"{game}: {error}") from None


def _blank_frame(space: spaces.Space[Any], config: GameConfig) -> Any:
    shape = space.shape or ()
    picture = len(shape) == 2 or (len(shape) == 3 and {shape[0], shape[2]} & {1, 3})
    if picture and space.dtype == np.uint8 and sorted(shape)[-2] >= 16:
        return np.zeros((3 if config.colour else 1, config.frame_size, config.frame_size), np.uint8)
    if not space.is_np_flattenable:
        raise UserError(f"Observations of {space} have no fixed size, so no network fits them.")
    return np.zeros(spaces.flatdim(space), np.float32)


def _action_names(space: spaces.Space[Any]) -> tuple[str, ...]:
    if isinstance(space, spaces.Discrete):
        return tuple(str(space.start + n) for n in range(space.n))
    if isinstance(space, spaces.Box) and space.is_bounded() and space.low.dtype.kind == "f":
        return tuple(f"axis {n}" for n in range(space.low.size))
    raise UserError(
        f"Actions of {space} are not supported: only Discrete, and a Box of floats with bounds."
    )
