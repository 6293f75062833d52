"""A console game on stable-retro.

A process can hold only one emulator, so its games take turns on it. A swap of states costs a tenth
of a step, and lets actors, evaluation and replays have as many games as they do on Atari.
"""

import hashlib
import random
import re
import struct
from compression import zstd
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from PIL import Image

from ..config import GameConfig, UserError
from .game import Game, Pixels, Spec, shrink

try:
    import stable_retro
except ModuleNotFoundError:
    raise UserError("Console games need stable-retro: pip install stable-retro") from None

DIRECTIONS = ("UP", "DOWN", "LEFT", "RIGHT")
MENU_BUTTONS = (None, "START", "SELECT", "MODE", "RESET", "PAUSE")
HEADER = struct.Struct("q")  # of a saved state: the frames played


def game_ids() -> list[str]:
    return stable_retro.data.list_games()


class Console:
    """The process's emulator, and the game whose state is in it."""

    _open: ClassVar["Console | None"] = None

    def __init__(self, game: str) -> None:
        try:
            rom = Path(stable_retro.data.get_romfile_path(game))
        except FileNotFoundError:
            raise UserError(
                f"The ROM of {game} is missing. Put your copy in a folder, and run: "
                "python -m stable_retro.import FOLDER"
            ) from None
        self.game, self.env = game, stable_retro.make(game, render_mode=None)
        self.rom = hashlib.sha256(rom.read_bytes()).hexdigest()
        self._state_size = len(self.env.em.get_state())
        self.holder: Retro | None = None

    @classmethod
    def of(cls, game: str) -> "Console":
        if cls._open and cls._open.game != game:
            cls._open.vacate()
            cls._open.env.close()
            cls._open = None
        cls._open = cls._open or cls(game)
        return cls._open

    def vacate(self) -> None:
        if self.holder:
            self.holder.parked, self.holder = self.env.em.get_state(), None

    def state(self) -> bytes:
        """The state, for keeping.

        The emulator fills only part of the buffer that it takes, and stale memory in the rest would
        not compress. So a block of that size is cleared and freed first, for it to take.
        """
        bytes(self._state_size)
        return self.env.em.get_state()

    def load(self, state: bytes) -> None:
        if not self.env.em.set_state(state):
            raise UserError(f"The emulator refused a saved state of {self.game}.")
        self.env.data.reset()  # or the next step would pay the difference of the two scores
        self.env.data.update_ram()


class Retro(Game):
    def __init__(self, config: GameConfig, seed: int) -> None:
        self._config, self._rng = config, random.Random(seed)
        self.parked = b""  # its state, while another game has the emulator
        console = Console.of(config.game)
        version = f"stable-retro {stable_retro.__version__}"
        self.fingerprint = {"rom": console.rom, "emulator": version}
        buttons = console.env.buttons
        combos = _combinations(config.buttons, buttons)
        self._masks = [np.array([b in combo for b in buttons], np.uint8) for combo in combos]
        self.frame = np.zeros((3 if config.colour else 1, *[config.frame_size] * 2), np.uint8)
        self.reset()
        names = tuple("+".join(combo) or "NOOP" for combo in combos)
        rate, (height, width, _) = console.env.em.get_screen_rate(), self._screen.shape
        shapes = self.frame.shape, config.frame_stack, (height, width)
        self.spec = Spec(names, *shapes, rate=rate / config.frame_skip)

    def _console(self) -> Console:
        """The emulator, with this game in it."""
        console = Console.of(self._config.game)
        if console.holder is not self:
            console.vacate()
            console.holder = self
            if self.parked:
                console.load(self.parked)
        return console

    def reset(self) -> None:
        env = self._console().env
        env.reset()
        self._frames, self._held = 0, np.zeros_like(self._masks[0])
        if self._config.noops:
            self._play(self._held, self._rng.randint(1, self._config.noops))
        self._read(env)
        self._screen = env.get_screen(apply_rotation=True)
        shrink(self._screen, self.frame)

    def step(self, action: int) -> float:
        reward = self.advance(action)
        shrink(self._screen, self.frame)
        return reward

    def advance(self, action: int) -> float:
        return self._play(self._masks[action], self._config.frame_skip)

    def _play(self, mask: Pixels, frames: int) -> float:
        env, reward = self._console().env, 0.0
        for _ in range(frames):
            if self._rng.random() >= self._config.sticky:
                self._held = mask
            env.em.set_button_mask(self._held, 0)
            env.em.step()
            env.data.update_ram()
            reward += env.data.current_reward()
            self._frames += 1
            if env.data.is_done():
                break
        self._read(env)
        self._screen = env.get_screen(apply_rotation=True)
        return reward

    def _read(self, env: Any) -> None:
        self._over: bool = env.data.is_done()
        self._lives: int = env.data.lookup_all().get("lives", 0)

    def native(self, action: int) -> Any:
        return self._masks[action].astype(np.int8)

    def ended(self) -> bool:
        return self._over or self.timed_out()

    def timed_out(self) -> bool:
        return not self._over and self._frames >= self._config.max_frames

    def lives(self) -> int:
        return self._lives

    def ram(self) -> memoryview:
        return self._console().env.get_ram().data

    def screen(self) -> Pixels:
        """Of one size throughout, though some consoles change theirs."""
        return np.asarray(Image.fromarray(self._screen).resize(self.spec.screen[::-1]))

    def gray_screen(self) -> Pixels:
        return np.array(Image.fromarray(self._screen).convert("L"))

    def save(self) -> bytes:
        state = self._console().state()
        return HEADER.pack(self._frames) + zstd.compress(state, 1)

    def restore(self, state: bytes) -> None:
        console = self._console()
        console.load(zstd.decompress(state[HEADER.size :]))
        (self._frames,) = HEADER.unpack_from(state)
        self._read(console.env)


def _combinations(given: str | None, buttons: list[str | None]) -> list[list[str]]:
    """By default each direction or none, with one of the first three buttons or none."""
    if not given:
        others = [b for b in buttons if b and b not in DIRECTIONS + MENU_BUTTONS][:3]
        moves = [[], *([d] for d in DIRECTIONS if d in buttons)]
        return [move + press for press in [[], *([b] for b in others)] for move in moves]
    words = re.sub(r"\s*\+\s*", "+", given.upper()).replace(",", " ").split()
    combos = [[b for b in word.split("+") if b != "NOOP"] for word in words]
    if unknown := [b for combo in combos for b in combo if b not in buttons]:
        known = ", ".join(filter(None, buttons))
        raise UserError(f"buttons: there is no {unknown[0]!r}. This console has {known}.")
    if not 2 <= len(combos) <= 256:
        raise UserError("buttons must name from 2 to 256 combinations, as in NOOP,LEFT,LEFT+B.")
    return combos
