"""Any Gymnasium environment."""

import copy
import math
from functools import cached_property
from typing import Any, NoReturn

import gymnasium
import numpy as np
from PIL import Image

from ..config import GameConfig, UserError
from . import blaming, gym_states
from .game import Game, Pixels, RenderError, Spec
from .gym_making import make_env
from .plugins import Given, load_named
from .spaces import Actions, Observations, unbatched

SCREEN = 240, 320
LARGEST_REWARD = float(np.finfo(np.float32).max)


def game_ids() -> list[str]:
    return [
        id_ for id_, spec in gymnasium.registry.items() if "ale_py" not in str(spec.entry_point)
    ]


class Gym(Game):
    restores_frame = True

    def __init__(self, config: GameConfig, seed: int) -> None:
        self._config, self._env = config, make_env(config)
        self.fingerprint, self._luck = {}, np.random.SeedSequence(seed)
        try:
            self._observations = Observations(self._env.observation_space, config)
            actions = self._actions = Actions(self._env.action_space)
            self.frame = self._observations.blank
            rate = (self._env.metadata.get("render_fps") or 30) / config.frame_skip
            pictures = self._observations.pictures
            shapes = self.frame.shape, config.frame_stack, SCREEN
            self.spec = Spec(
                actions.names, *shapes, actions.continuous, rate, actions.parts, pictures
            )
            self._start(seed)
        except BaseException:
            self.close()
            raise

    def reset(self) -> None:
        if self._frames:  # a reset can be slow, and a game that has not moved needs none
            self._start(None)

    def _start(self, seed: int | None) -> None:
        result = self._env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2):
            raise UserError(f"{self._config.game}: reset() must return (observation, info).")
        self._frames, self._over, self._cut = 0, False, False
        self._observe(result[0], "reset")

    def step(self, action: Any) -> float:
        action, total = self._actions.native(action), 0.0
        for _ in range(self._config.frame_skip):
            observation, reward, self._over, cut, _ = self._env.step(action)
            total, self._frames = total + float(reward), self._frames + 1
            self._cut = cut or self._frames >= self._config.max_frames
            if self.ended():
                break
        if not math.fabs(total) <= LARGEST_REWARD:
            self._refuse_number("step", f"{total} as a reward")
        self._observe(observation, "step")
        return total

    advance = step

    def _observe(self, observation: Any, call: str) -> None:
        try:
            self.observe(observation)
        except FloatingPointError as error:
            self._refuse_number(call, str(error))

    def observe(self, observation: Any) -> None:
        self._observations.write(observation, self.frame)
        self._observation = observation

    def observation(self) -> Any:
        return copy.deepcopy(self._observation)

    def gymnasium_terms(self) -> tuple[Any, Any, Any]:
        env, config = self._env, self._config
        plain = config.frame_skip == 1 and not config.wrapper and not isinstance(config.game, Given)
        named = plain and env.spec and isinstance(env.spec.entry_point, str)
        return env.observation_space, env.action_space, env.spec if named else None

    def unbatched(self, observation: Any) -> list[Any] | None:
        return unbatched(self._env.observation_space, observation)

    def native(self, action: Any) -> Any:
        return self._actions.native(action)

    def _refuse_number(self, call: str, what: str) -> NoReturn:
        raise UserError(
            f"{self._config.game}: {call}() returned {what}, {self._frames} steps into a game. "
            "Only finite float32 numbers can be learned from."
        ) from None

    def ended(self) -> bool:
        return bool(self._over or self._cut)

    def timed_out(self) -> bool:
        return bool(self._cut and not self._over)

    def lives(self) -> int:
        return 0

    def screen(self) -> Pixels:
        if self._env.render_mode is None:
            return np.zeros((*SCREEN, 3), np.uint8)
        try:
            with blaming(f"{self._config.game}: render()"):
                picture = Image.fromarray(np.asarray(self._env.render()))
        except UserError as error:
            raise RenderError(error) from error
        return np.asarray(picture.convert("RGB").resize(SCREEN[::-1]))

    def close(self) -> None:
        self._env.close()

    def ram(self) -> memoryview:
        """An environment shows no more of itself than its observation."""
        return self.frame.data.cast("B")

    def gray_screen(self) -> Pixels:
        picture = self.frame
        if self.spec.picture:
            picture = picture[: math.prod(self.spec.picture)].reshape(self.spec.picture)
        return picture.mean(0).astype(np.uint8)

    def cell(self, levels: int) -> bytes | None:
        """What the user's function makes of the observation, or else a vector's coarse form."""
        if self._config.cell_function:
            return np.array(self._cell_function(self._observation), float).tobytes()
        has_picture = self.spec.visual or self.spec.picture
        return None if has_picture else self._observations.coarse(self.frame, levels)

    @cached_property
    def _cell_function(self) -> Any:
        """Loaded only by a search, so that playing needs no leave to import it."""
        return load_named(self._config.cell_function or "")

    def save(self) -> bytes:
        return gym_states.save(self._env, (self._frames, self._over, self._cut, self._observation))

    def restore(self, state: bytes) -> None:
        self._env, more = gym_states.restore(self._env, state)
        self._frames, self._over, self._cut, observation = more
        self._env.set_wrapper_attr("_elapsed_steps", self._frames, force=False)  # TimeLimit's
        self.observe(observation)

    def reseed(self) -> None:
        generator = self._env.np_random.bit_generator  # in place: the environment may share it
        generator.state = type(generator)(*self._luck.spawn(1)).state
