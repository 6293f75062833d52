"""A profile that a run has worked out for itself. `search/discovery.py` says how."""

from dataclasses import dataclass, field

from ...envs.profiles import Profile


@dataclass
class FoundProfile(Profile):
    """Its fields are plain numbers and text, so that a checkpoint can hold them."""

    room_bytes: tuple[int, ...]  # all that number the known rooms equally well; the first is used
    axes: tuple[tuple[int, int, int], ...]  # x and y on the screen: (address, slope, offset)
    at_rest: tuple[tuple[int, int], ...]  # (address, its value while the player is in control)
    actions: tuple[str, ...] = ()
    counter: tuple[int, int] = (0, 1)  # the clock's address, and what a step adds to it
    beats: dict[int, tuple[int, ...]] = field(default_factory=dict)  # by room, then by `clock`

    def room(self, ram: memoryview) -> int:
        return ram[self.room_bytes[0]] if self.room_bytes else 0

    def position(self, ram: memoryview) -> tuple[int, int] | None:
        if any(ram[address] != value for address, value in self.at_rest):
            return None
        return self.place(ram)

    def place(self, ram: memoryview) -> tuple[int, int]:
        """In control or not."""
        x, y = (slope * ram[address] + offset for address, slope, offset in self.axes)
        return x, y

    def dying(self, ram: memoryview) -> bool:
        return False  # the count of lives tells of a death, and until the next there is no position

    def items(self, ram: memoryview) -> int:
        return 0  # the points that they pay stand in for them

    def beat(self, ram: memoryview) -> int | None:
        beats = self.beats.get(self.room(ram))
        return beats[self.clock(ram)] if beats else None

    def clock(self, ram: memoryview) -> int:
        return ram[self.counter[0]] // self.counter[1] % len(self.beats[self.room(ram)])

    def describe(self) -> str:
        x, y = ([address] * bool(slope) for address, slope, _ in self.axes)
        room = list(self.room_bytes[:1])
        parts = {"room": room, "x": x, "y": y, "control": [address for address, _ in self.at_rest]}
        parts["clock"] = [self.counter[0]] * bool(self.beats)
        found = (f"{name} {' and '.join(map(str, part))}" for name, part in parts.items() if part)
        return f"Found in RAM: {', '.join(found)}. {len(self.actions)} actions are enough."
