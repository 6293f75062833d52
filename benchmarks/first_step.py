"""A profile that reads nothing, but says when its actor has made a step."""

from functools import cache

from joyride.envs.profiles import Pitfall

WORD = "Stepped."


@cache
def _say_once() -> None:
    print(WORD, flush=True)


class Herald(Pitfall):
    def room(self, ram: memoryview) -> int:
        _say_once()
        return 0
