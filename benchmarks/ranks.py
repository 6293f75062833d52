"""The all-reduce of each network's gradients between two ranks on this machine, over Gloo."""

import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch import distributed

from joyride.config import GameConfig, LearnerConfig
from joyride.envs import make_game
from joyride.networks.policy import Policy
from joyride.networks.process_group import ProcessGroup
from joyride.playback.agent import first_stack, next_stack

from .harness import Options

REPEATS = 30


def rank(number: int, meeting: Path) -> None:
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", meeting.as_uri(), rank=number, world_size=2)
    group, game = ProcessGroup(distributed.group.WORLD), make_game(GameConfig("Pong"), 0)
    played = [first_stack(game)]
    for step in range(1, LearnerConfig.minibatch):
        game.step(step // 8 % len(game.spec.actions))
        played.append(next_stack(played[-1], game))
    stacks = torch.from_numpy(np.stack(played))
    for model in ("small", "nature"):
        policy = Policy(game.spec, LearnerConfig(model=model))
        learning = sharing = 0.0
        for repeat in range(-3, REPEATS):
            began = time.perf_counter()
            policy(stacks).values.sum().backward()
            group.poll([0])  # so that waiting for the slower rank is not taken for the all-reduce
            learned = time.perf_counter()
            group.average(parameter.grad for parameter in policy.parameters())
            if repeat >= 0:
                learning, sharing = (
                    learning + learned - began,
                    sharing + time.perf_counter() - learned,
                )
        if number == 0:
            size = sum(parameter.nbytes for parameter in policy.parameters()) / 1e6
            print(
                f"  {model}: {size:.1f} MB in {1000 * sharing / REPEATS:.1f} ms, "
                f"{sharing / learning:.2f}x a minibatch's forward and backward pass",
                flush=True,
            )
    distributed.destroy_process_group()


def run(options: Options) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        multiprocessing.get_context("spawn").Pool(2) as pool,
    ):
        pool.starmap(rank, [(number, Path(scratch, "meeting")) for number in (0, 1)], chunksize=1)
