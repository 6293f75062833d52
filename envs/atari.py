"""An Atari 2600 game on the Arcade Learning Environment."""

import hashlib
from collections.abc import Callable

import ale_py
import numpy as np
from ale_py import roms

from ..config import GameConfig, UserError
from .frames import FrameMaker
from .game import Game, Pixels, Spec
from .names import rom_ids

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class Atari(Game):
    """Plays as Gymnasium's `ALE/<game>-v5` under `AtariPreprocessing` does with the same seed."""

    def __init__(self, config: GameConfig, seed: int) -> None:
        self._config = config
        noop_seed, sticky_seed = np.random.SeedSequence(seed).generate_state(2)
        self._rng = np.random.default_rng(int(noop_seed))
        rom = roms.get_rom_path(rom_ids()[config.game])
        assert rom is not None
        self.fingerprint = {
            "rom": hashlib.sha256(rom.read_bytes()).hexdigest(),
            "emulator": f"ale-py {ale_py.__version__}",
        }
        ale = self._ale = ale_py.ALEInterface()
        ale.setInt("random_seed", int(sticky_seed.astype(np.int32)))
        ale.setFloat("repeat_action_probability", config.sticky)
        ale.setInt("max_num_frames_per_episode", config.max_frames)
        ale.loadROM(rom)
        self._switch("mode", config.mode, ale.getAvailableModes(), ale.setMode)
        self._switch(
            "difficulty", config.difficulty, ale.getAvailableDifficulties(), ale.setDifficulty
        )
        actions = ale.getLegalActionSet() if config.full_actions else ale.getMinimalActionSet()
        self._actions = [action.value for action in actions]

        height, width = ale.getScreenDims()
        shape = (3 if config.colour else 1, config.frame_size, config.frame_size)
        names, rate = tuple(action.name for action in actions), 60 / config.frame_skip
        self.spec = Spec(names, shape, config.frame_stack, (height, width), rate=rate)
        self._scratch = np.zeros((height, width), np.uint8)
        self._ram = np.zeros(ale.getRAMSize(), np.uint8)
        colours = ale.getScreenRGB if config.colour else ale.getScreenGrayscale
        self._frames = FrameMaker((height, width), shape, colours)
        self.frame = self._frames.frame
        self.reset()

    def _switch(
        self, name: str, value: int | None, available: list[int], apply: Callable[[int], None]
    ) -> None:
        if value is None:
            return
        if value not in available:
            raise UserError(f"{name} must be one of {available} for {self._config.game}.")
        apply(value)

    def reset(self) -> None:
        self._ale.reset_game()
        if self._config.noops:
            for _ in range(self._rng.integers(1, self._config.noops + 1)):
                self._ale.act(self._actions[0])
        self._capture(0)
        self._capture(1)
        self._frames.update()

    def step(self, action: int) -> float:
        act, button = self._ale.act, self._actions[action]
        reward = 0
        for _ in range(self._config.frame_skip - 1):
            reward += act(button)
        self._capture(0)
        reward += act(button)
        self._capture(1)
        if self._config.frame_skip == 1:  # a step of one frame has nothing to pool with
            self._capture(0)
        self._frames.update()
        return reward

    def _capture(self, which: int) -> None:
        self._ale.getScreen(self._scratch)
        self._frames.capture(which, self._scratch)

    def advance(self, action: int) -> float:
        act, button = self._ale.act, self._actions[action]
        reward = 0
        for _ in range(self._config.frame_skip):
            reward += act(button)
        return reward

    def ended(self) -> bool:
        return self._ale.game_over()

    def timed_out(self) -> bool:
        return self._ale.game_truncated() and not self._ale.game_over(with_truncation=False)

    def lives(self) -> int:
        return self._ale.lives()

    def ram(self) -> memoryview:
        self._ale.getRAM(self._ram)
        return self._ram.data

    def screen(self) -> Pixels:
        return self._ale.getScreenRGB()

    def gray_screen(self) -> Pixels:
        self._ale.getScreenGrayscale(self._scratch)
        return self._scratch

    def save(self) -> bytes:
        return self._ale.cloneState().serialize()

    def restore(self, state: bytes) -> None:
        self._ale.restoreState(ale_py.ALEState(state))
