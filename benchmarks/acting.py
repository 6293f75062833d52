"""Playing with no network, on one core: an actor's group beside `AtariVectorEnv` and EnvPool."""

from collections.abc import Callable

import numpy as np

from joyride.actors.buffers import Layout, UnrollBuffer
from joyride.actors.group import Group
from joyride.actors.tasks import Task, WholeGame
from joyride.config import GameConfig
from joyride.envs import make_game

from .harness import VECTORS, Options, peer, report, time_loop

GAMES, STEPS = 16, 32
ROUNDS = 3  # taken in turn, so that a change in the machine's speed falls on all alike


def joyride_group(game: str) -> Callable[[], int]:
    games = [make_game(GameConfig(game), seed) for seed in range(GAMES)]
    tasks: list[Task] = [WholeGame(game, None, lambda _: None) for game in games]
    pool = UnrollBuffer(games[0].spec, Layout(1, STEPS, GAMES))
    pool.probs[:] = 1
    group = Group(tasks, np.random.default_rng(0).spawn(GAMES), pool)

    def step() -> int:
        group.begin(0)
        for t in range(STEPS):
            group.step(t)
        return GAMES * STEPS

    return step


def run(options: Options) -> None:
    seconds = options.seconds / ROUNDS / 3
    for game in options.games:
        rounds = [
            [peer(options, "vectors.py", kind, game, GAMES, seconds) for kind in VECTORS]
            + [time_loop(joyride_group, game, seconds)]
            for _ in range(ROUNDS)
        ]
        rates = np.mean(rounds, axis=0)
        for name, rate in zip([*VECTORS, "Joyride"], rates, strict=True):
            report(f"{game}: {name}", rate, max(rates[:-1]))
