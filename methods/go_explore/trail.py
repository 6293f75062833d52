"""What a player has done since reset, as far as the emulator's state does not hold it."""

import math
from typing import NamedTuple

from ...envs.game import Game
from ...envs.profiles import Profile
from .found_profile import FoundProfile
from .motion import MotionSensor

LEAP = 90  # pixels; further than any jump
HORIZON, LUCK = 2000, 0.3  # steps at which a point is worth a quarter; worth in a bonus room
LEVEL_WORTH = 2.0  # times, for each that is finished


class Trail(NamedTuple):
    score: float = 0.0
    steps: int = 0
    points: float = 0.0  # the score without penalties, and without what bonus rooms paid
    bonus_steps: int = 0  # of the present stay in a bonus room
    finds: int = 0  # a bit for each room of this level in which an item was picked up
    worth: float = 0.0  # to a policy: early points count more, and a bonus room's luck less

    def worth_on(self, level: int) -> float:
        """A route that takes all of a level's points may be stuck in it."""
        return self.worth * LEVEL_WORTH**level


class Place(NamedTuple):
    level: int
    room: int
    items: int
    x: int
    y: int


class Exit(NamedTuple):
    room: int
    position: tuple[int, int]


class Tracker:
    """Follows one game step by step. With no profile it knows only score, steps and lives."""

    def __init__(self, game: Game, profile: Profile | None, enemies: bool = True) -> None:
        """A search has no use for `enemies`."""
        self.game, self._enemies = game, enemies
        self.profile, self._sensor = profile, MotionSensor()
        self.begin(Trail())

    def begin(self, trail: Trail) -> None:
        """Start following the game from where it is now, which `trail` led to."""
        self.score, self.steps, self.points, self.bonus_steps, self.finds, self.worth = trail
        self._lives = self.game.lives()
        self.life_lost = self.dying = self.farming = False
        self.level = self.room = self.items = 0
        self.position: tuple[int, int] | None = None
        self._left: Exit | None = None
        self._left_at = 0  # step
        self.beat: int | None = None
        self.clock: int | None = None
        self.enemy: tuple[int, int] | None = None
        self.heading = self._still = 0  # of the enemy: -1, 0 or 1; steps since it moved across
        self._last_position: tuple[int, int] | None = None
        if self.profile:
            self._read(self.profile, self.game.ram())
            self.enemy = self.profile.enemy(self.game.ram())
        self._sensor.forget()  # a restored state has no screen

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
            if self._enemies:
                self._watch(profile, ram)
            self._doubt_position(room, last)
            self.dying |= profile.dying(ram)
            self.bonus_steps = self.bonus_steps + 1 if profile.in_bonus_room(ram) else 0
            self.farming = profile.overstayed(self.bonus_steps)
            if self.level != level:
                self.finds = 0
            elif self.items.bit_count() > items.bit_count():
                self.finds |= 1 << self.room
        if reward > 0 and not self.bonus_steps:
            self.points += reward
        if reward:
            self.worth += (
                reward * (LUCK if self.bonus_steps else 1) / (1 + self.steps / HORIZON) ** 2
            )

    def _doubt_position(self, last_room: int, last: tuple[int, int] | None) -> None:
        """Room and position change some frames apart, in either order.

        In between, the player seems to be on the far side of one of the two rooms.
        """
        left = self._left if self.steps - self._left_at < 4 else None
        if self.room != last_room:
            self._left, self._left_at = left or (last and Exit(last_room, last)), self.steps
            self.position = self._last_position = None
        elif self.position and left:
            # The player is near the exit only if back in the room that was left.
            if (math.dist(left.position, self.position) < LEAP / 2) != (self.room == left.room):
                self.position = self._last_position = None
        elif self.position and last and math.dist(last, self.position) > LEAP:
            self._left, self._left_at, self.position = Exit(self.room, last), self.steps, None

    def _read(self, profile: Profile, ram: memoryview) -> None:
        self.level, self.room = profile.level(ram), profile.room(ram)
        self.items, self.position = profile.items(ram), profile.position(ram)
        self._last_position = self.position or self._last_position
        self.beat = profile.beat(ram)
        self.clock = None if self.beat is None else profile.clock(ram)

    def _watch(self, profile: Profile, ram: memoryview) -> None:
        before, self.enemy = self.enemy, profile.enemy(ram)
        if isinstance(profile, FoundProfile):
            self.enemy = self._sensor.nearest(
                self.game.gray_screen(), self.room, profile.place(ram)
            )
        moved = self.enemy[0] - before[0] if self.enemy and before else 0
        self._still = 0 if moved else self._still + 1
        if moved or self._still > 2:
            self.heading = (moved > 0) - (moved < 0)

    def trail(self) -> Trail:
        return Trail(self.score, self.steps, self.points, self.bonus_steps, self.finds, self.worth)

    def loot(self) -> int:
        return self.profile.loot(self.game.ram()) if self.profile else 0

    def place(self) -> Place | None:
        return self.position and Place(self.level, self.room, self.items, *self.position)
