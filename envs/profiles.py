"""What a game's RAM says about the player. No other file knows an address."""

from abc import ABC, abstractmethod
from types import MappingProxyType

from ..config import GameConfig, UserError
from .plugins import load_named

NONE = "none"  # as --profile, turns a built-in one off


class Profile(ABC):
    """Reads a game of rooms. A new one is a subclass and a line in `PROFILES`."""

    actions: tuple[str, ...] = ()  # if some are enough to play with, their names
    bonus_limit = 0  # most steps of four frames that one stay in a bonus room may last
    frame_skip = 4  # the run's, set when the profile is made

    @abstractmethod
    def room(self, ram: memoryview) -> int: ...

    @abstractmethod
    def position(self, ram: memoryview) -> tuple[int, int] | None:
        """The player's (x, y) on the screen, or None in the air."""

    @abstractmethod
    def dying(self, ram: memoryview) -> bool: ...

    @abstractmethod
    def items(self, ram: memoryview) -> int:
        """One bit for each thing carried that opens up more of the game."""

    def level(self, ram: memoryview) -> int:
        """How many levels have been finished."""
        return 0

    def loot(self, ram: memoryview) -> int:
        """What is left to score from in this room, if some things there pay the same."""
        return 0

    def in_bonus_room(self, ram: memoryview) -> bool:
        """Whether the player is where points keep coming until a timer ends."""
        return False

    def overstayed(self, steps: int) -> bool:
        return steps * self.frame_skip > 4 * self.bonus_limit

    def beat(self, ram: memoryview) -> int | None:
        """In a room where things come and go by the clock, the part of its cycle.

        Tell apart only what a few frames can show, such as "just opened" from "open".
        """
        return None

    def clock(self, ram: memoryview) -> int | None:
        """The step of that cycle, whether it shows or not."""
        return self.beat(ram)

    def enemy(self, ram: memoryview) -> tuple[int, int] | None:
        """Where the room's enemy is, measured as `position` is. One that is still is ignored."""
        return None

    def map_square(self, room: int) -> tuple[int, int]:
        """The (column, row) of a room on the map."""
        return room % 8, room // 8


WALK_AND_JUMP = ("NOOP", "UP", "DOWN", "LEFT", "RIGHT", "FIRE", "LEFTFIRE", "RIGHTFIRE")


class Montezuma(Profile):
    actions = WALK_AND_JUMP
    KEYS, TORCH = 0x1E, 0x80
    GEM, DOORS = 1, 0xC  # the kind of a room's things; bits among those that are left
    TIMED_ROOMS = frozenset({0, 7, 12, 8, 10, 18, 20, 22})  # gates, then floors that vanish
    ROLLING_SKULLS = MappingProxyType({1: 172, 5: 125, 18: 85})  # by room, the y of its floor
    # A stay in the treasure room takes 171 to 173 steps. A bug can stop its timer for good.
    bonus_limit = 175

    def room(self, ram: memoryview) -> int:
        return ram[3]

    def position(self, ram: memoryview) -> tuple[int, int] | None:
        jumping, falling = ram[86] != 255, ram[88] != 0
        return None if jumping or falling else (ram[42] + 4, 320 - ram[43])

    def dying(self, ram: memoryview) -> bool:
        return ram[55] != 0

    def items(self, ram: memoryview) -> int:
        return ram[65] & (self.KEYS | self.TORCH)

    def level(self, ram: memoryview) -> int:
        return ram[57]

    def loot(self, ram: memoryview) -> int:
        return ram[66] & (0xF if ram[49] == self.GEM else self.DOORS)

    def in_bonus_room(self, ram: memoryview) -> bool:
        return ram[3] == 15

    def beat(self, ram: memoryview) -> int | None:
        if ram[3] not in self.TIMED_ROOMS:
            return None
        tick = self._frame(ram) // 4  # gates and floors are away for the first nine
        return min(tick, 3) if tick < 9 else 4 + min(tick - 9, 3)

    def clock(self, ram: memoryview) -> int:
        return self._frame(ram) // self.frame_skip

    def _frame(self, ram: memoryview) -> int:
        return (ram[0] - 3) % 128

    def enemy(self, ram: memoryview) -> tuple[int, int]:
        if ram[3] in self.ROLLING_SKULLS:
            return ram[47] + 37, self.ROLLING_SKULLS[ram[3]]
        return ram[44] + 4, 320 - ram[45]

    def map_square(self, room: int) -> tuple[int, int]:
        row = sum(room >= first for first in (3, 8, 15))  # a pyramid of 3, 5, 7 and 9 rooms
        return 4 + room - (1, 5, 11, 19)[row], row


def _jungle_order() -> dict[int, int]:
    """Pitfall names a room by a shift register. This numbers them from the start, rightwards."""
    order, register = {}, 0xC4
    for room in range(255):
        order[register] = room
        register = (register << 1) & 0xFF | (register & 0xB8).bit_count() % 2
    return order


class Pitfall(Profile):
    actions = WALK_AND_JUMP
    ROOMS = _jungle_order()
    HOLES, VINES, CROCODILES = (0, 1), (2, 3, 6), 4  # kinds of room; the rest have a moving pit

    def room(self, ram: memoryview) -> int:
        return self.ROOMS.get(ram[1], 0)

    def position(self, ram: memoryview) -> tuple[int, int] | None:
        x, y = ram[97], ram[105]
        standing = y in (32, 86) and ram[103] == 0
        on_vine_or_ladder = ram[106] != 0 or ram[108] != 0
        return (x + 4, y + 82) if standing or on_vine_or_ladder else None

    def dying(self, ram: memoryview) -> bool:
        return ram[30] != 0

    def items(self, ram: memoryview) -> int:
        return int.from_bytes(ram[109:113])  # a bit for each treasure taken

    def beat(self, ram: memoryview) -> int | None:
        if ram[20] in self.HOLES or self._underground(ram):
            return None
        tick = self._frame(ram) // 4
        if self._has_vine(ram):
            return tick // 2
        if ram[20] == self.CROCODILES:  # jaws are open for the first half
            return 4 * (tick // 32) + min(tick % 32, 3)
        tick = (tick - 43) % 64  # the pit opens from 0 and shuts from 22, in five ticks each
        return min(tick, 7 if tick < 22 else 29)

    def clock(self, ram: memoryview) -> int:
        return self._frame(ram) // self.frame_skip

    def _frame(self, ram: memoryview) -> int:
        return ram[94 if self._has_vine(ram) else 83]

    def enemy(self, ram: memoryview) -> tuple[int, int] | None:
        scorpion = self._underground(ram) and ram[20] not in self.HOLES
        return (ram[99] + 4, 168) if scorpion else None

    def _has_vine(self, ram: memoryview) -> bool:
        return ram[20] in self.VINES or (ram[20] == self.CROCODILES and bool(ram[19] & 2))

    def _underground(self, ram: memoryview) -> bool:
        return ram[105] > 54

    def map_square(self, room: int) -> tuple[int, int]:
        row, column = divmod((room + 124) % 255, 8)  # the start is in the middle
        return column, row


PROFILES: dict[str, type[Profile]] = {"MontezumaRevenge": Montezuma, "Pitfall": Pitfall}


def profile_for(config: GameConfig) -> Profile | None:
    if config.profile == NONE:
        return None
    kind = load_named(config.profile) if config.profile else PROFILES.get(config.game)
    if kind is None:
        return None
    if not isinstance(profile := kind(), Profile):
        raise UserError(f"profile: {config.profile} is not a subclass of Profile.")
    profile.frame_skip = config.frame_skip
    return profile
