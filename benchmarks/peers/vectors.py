"""The peers' C++ Atari environments, set as Joyride's are.

Run as `vectors.py KIND GAME GAMES SECONDS`, it prints their steps per second on one thread.
"""

import re
import sys
import time
from typing import Any

import numpy as np


def make(kind: str, game: str, count: int, threads: int = 0, **more: Any) -> Any:
    same = {"repeat_action_probability": 0.25, "use_fire_reset": False, "num_threads": threads}
    if kind == "EnvPool":
        import envpool

        return envpool.make_gymnasium(f"{game}-v5", num_envs=count, noop_max=1, **same)
    from ale_py.vector_env import AtariVectorEnv

    rom = re.sub(r"(?<=.)(?=[A-Z])", "_", game).lower()
    return AtariVectorEnv(rom, count, noop_max=0, autoreset_mode="SameStep", **same, **more)


def spaces(games: Any) -> tuple[Any, Any]:
    """Of one game's observations and actions."""
    prefix = "single_" if hasattr(games, "single_action_space") else ""
    return getattr(games, f"{prefix}observation_space"), getattr(games, f"{prefix}action_space")


def main(kind: str, game: str, count: int, seconds: float) -> None:
    games, rng = make(kind, game, count, threads=1), np.random.default_rng(0)
    games.reset()
    choices, steps, began = spaces(games)[1].n, 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        games.step(rng.integers(choices, size=count))
        steps += count
    print(steps / elapsed)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), float(sys.argv[4]))
