"""Playing with no network, on one core: an actor's group beside ALE's `AtariVectorEnv`."""

from collections.abc import Callable

import numpy as np
from ale_py.vector_env import AtariVectorEnv

from joyride.actors.buffers import Pool
from joyride.actors.group import Group
from joyride.actors.tasks import Task, WholeGame
from joyride.config import GameConfig
from joyride.envs import make_game
from joyride.envs.names import rom_ids

from .harness import Options, bare_emulator, report, time_loop

GAMES, STEPS = 16, 32
ROUNDS = 3  # taken in turn, so that a change in the machine's speed falls on all alike


def joyride_group(game: str) -> Callable[[], int]:
    games = [make_game(GameConfig(game), seed) for seed in range(GAMES)]
    tasks: list[Task] = [WholeGame(game, None, lambda _: None) for game in games]
    pool = Pool(games[0].spec, 1, STEPS, GAMES)
    pool.probs[:] = 1
    group = Group(tasks, np.random.default_rng(0).spawn(GAMES), pool)

    def step() -> int:
        group.begin(0)
        for t in range(STEPS):
            group.step(t)
        return GAMES * STEPS

    return step


def vector_env(game: str) -> Callable[[], int]:
    options = {"repeat_action_probability": 0.25, "noop_max": 0, "use_fire_reset": False}
    games = AtariVectorEnv(rom_ids()[game], GAMES, num_threads=1, **options)
    games.reset()
    return lambda: len(games.step(games.action_space.sample())[0])


def run(options: Options) -> None:
    loops = {
        "AtariVectorEnv": vector_env,
        "Joyride": joyride_group,
        "the bare emulator": bare_emulator,
    }
    seconds = options.seconds / ROUNDS / len(loops)
    for game in options.games:
        rounds = [
            [time_loop(loop, game, seconds) for loop in loops.values()] for _ in range(ROUNDS)
        ]
        rates = np.mean(rounds, axis=0)
        for name, rate in zip(loops, rates, strict=True):
            report(f"{game}: {name}", rate, rates[0])
