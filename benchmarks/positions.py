"""A profile that writes down each new place of Montezuma's player, to compare how far methods get.

Train with `--profile benchmarks/positions.py:Logged`, then count with
`cat positions/* | sort -u | wc -l`.
"""

import os
from pathlib import Path

from joyride.envs.profiles import Montezuma


class Logged(Montezuma):
    def __init__(self) -> None:
        self._seen: set[tuple[int, ...]] = set()

    def room(self, ram: memoryview) -> int:
        room, position = super().room(ram), self.position(ram)
        if position and not self.dying(ram) and (room, *position) not in self._seen:
            self._seen.add((room, *position))
            Path("positions").mkdir(exist_ok=True)
            with Path("positions", str(os.getpid())).open("a") as file:
                print(room, *position, file=file)
        return room
