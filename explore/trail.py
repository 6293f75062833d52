"""What a player has done since reset, as far as the emulator's state does not hold it."""

import math
from typing import NamedTuple

from ..envs.game import Game
from ..envs.profiles import Profile

LEAP = 90  # pixels; further than any jump


class Trail(NamedTuple):
    score: float = 0.0
    steps: int = 0
    points: float = 0.0  # the score less what bonus rooms paid
    bonus_steps: int = 0  # of the present stay in a bonus room
    finds: int = 0  # a bit for each room of this level in which an item was picked up


class Place(NamedTuple):
    level: int
    room: int
    items: int
    x: int
    y: int


class Tracker:
    """Follows one game step by step. With no profile it knows only score, steps and lives."""

    def __init__(self, game: Game, profile: Profile | None) -> None:
        self.game = game
        self.profile = profile
        self.begin(Trail())

    def begin(self, trail: Trail) -> None:
        """Start following the game from where it is now, which `trail` led to."""
        self.score, self.steps, self.points, self.bonus_steps, self.finds = trail
        self._lives = self.game.lives()
        self.life_lost = self.dying = self.farming = self.dark = False
        self.level = self.room = self.items = 0
        self.position: tuple[int, int] | None = None
        self._last_position: tuple[int, int] | None = None
        if self.profile:
            self._read(self.profile, self.game.ram())

    def note(self, reward: float) -> None:
        """Take in the step that the game has just made."""
        self.steps += 1
        self.score += reward
        lives = self.game.lives()
        self.life_lost = self.dying = lives < self._lives
        self._lives = lives
        if profile := self.profile:
            ram, level, room, items = self.game.ram(), self.level, self.room, self.items
            last = self._last_position
            self._read(profile, ram)
            # Room and position change a frame apart, in either order. In between, the player
            # seems to be on the far side of one of the two rooms.
            if self.room != room:
                self.position = self._last_position = None
            elif last and self.position and math.dist(last, self.position) > LEAP:
                self.position = None
            self.dying |= profile.dying(ram)
            self.bonus_steps = self.bonus_steps + 1 if profile.in_bonus_room(ram) else 0
            self.farming = self.bonus_steps > profile.bonus_limit
            if self.level != level:
                self.finds = 0
            elif self.items.bit_count() > items.bit_count():
                self.finds |= 1 << self.room
        if not self.bonus_steps:
            self.points += reward

    def _read(self, profile: Profile, ram: memoryview) -> None:
        self.level, self.room = profile.level(ram), profile.room(ram)
        self.items, self.position = profile.items(ram), profile.position(ram)
        self._last_position = self.position or self._last_position
        self.dark = profile.dark(ram)

    def trail(self) -> Trail:
        return Trail(self.score, self.steps, self.points, self.bonus_steps, self.finds)

    def place(self) -> Place | None:
        return self.position and Place(self.level, self.room, self.items, *self.position)
