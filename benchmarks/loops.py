"""What the predictor's and trainer's loops can carry, with a GPU's settings and no network."""

import multiprocessing
import time
from multiprocessing.connection import Connection, wait
from typing import Any

import numpy as np
import torch

from joyride.actors import wire
from joyride.actors.buffers import Layout, UnrollBuffer
from joyride.actors.exchange import Exchange, Pipes
from joyride.config import PRESETS, Config, GameConfig, LearnerConfig
from joyride.envs import make_game
from joyride.learner.batch import Batch
from joyride.learner.trainer import Trainer, slots_per_batch
from joyride.methods.ppo import PPO
from joyride.networks.process_group import ProcessGroup
from joyride.predictor.predictor import Predictor
from joyride.rewards.chain import Chain
from joyride.rewards.modifiers import Clip
from joyride.runtime.records.metrics import Meter
from joyride.runtime.workers.threads import WorkerThreads

from .harness import Options, report

ACTORS, WANTED = 16, 100_000
GAMES = PRESETS["cuda"]["group_size"]
CONFIG = LearnerConfig(**{k: PRESETS["cuda"][k] for k in ("batch", "minibatch", "epochs")})


class NoNetwork:
    """Stands for both the inference and the learner, and does only what they do on the host."""

    device, group, version, steps = torch.device("cpu"), ProcessGroup(), 0, 0

    def __init__(self, pool: UnrollBuffer) -> None:
        self.objective = PPO(Config(learner=CONFIG), pool.spec)
        most = 2 * ACTORS * GAMES
        self.stacks = np.zeros((most, pool.spec.stack, *pool.spec.frame), np.uint8)
        self.memory, self._outputs = np.zeros((most, 0)), np.ones((most, pool.spec.outputs + 1))

    def __call__(self, count: int) -> np.ndarray:
        return self._outputs[:count]

    def update(self, batch: Batch, progress: float, most: int) -> dict[str, float]:
        targets, curves = self.objective.targets(batch, None)
        batch.columns(targets)
        batch.minibatches(batch.unrolls.valid, most, CONFIG, np.random.default_rng(0))
        return curves

    def count(self, steps: int) -> None:
        self.steps += steps


def echo(pipes: dict[Connection, Connection]) -> None:
    """Actors whose games take no time."""
    for ask in pipes.values():
        for group in (0, 1):
            wire.send(ask, group, wire.NO_SLOT, 0)
    while True:
        ready: list[Any] = wait(list(pipes))
        for listen in ready:
            for group, slot, t in wire.receive(listen):
                wire.send(pipes[listen], group, slot, t + 1)


def run(options: Options) -> None:
    slots = 2 * ACTORS + 2 * slots_per_batch(CONFIG, GAMES)
    pool = UnrollBuffer(make_game(GameConfig("Pong"), 0).spec, Layout(slots, CONFIG.unroll, GAMES))
    for unrolls in map(pool.__getitem__, range(slots)):
        unrolls.valid[:] = True
        unrolls.sources.flat = np.arange(unrolls.sources.size) % len(unrolls.frames)
    exchange, pipes = Exchange(slots, CONFIG.unroll), {}
    for _ in range(ACTORS):
        (requests, ask), (listen, answers) = (multiprocessing.Pipe(False) for _ in range(2))
        exchange.connect(Pipes(requests, answers))
        pipes[listen] = ask
    actors = multiprocessing.get_context("spawn").Process(target=echo, args=(pipes,), daemon=True)
    actors.start()
    network, record, chain = (
        NoNetwork(pool),
        Meter().record,
        Chain({"clip": Clip(1)}, False, {}, NoNetwork.device),
    )
    trainer = Trainer(exchange, pool, network, chain, CONFIG, lambda: 0, record, lambda: None)
    all_threads = [
        WorkerThreads("", [worker], 1)
        for worker in (Predictor(exchange, pool, network, record), trainer)
    ]
    for threads in all_threads:
        threads.resize(1)
    while not network.steps:
        time.sleep(0.01)
        for threads in all_threads:
            threads.attend()
    before, seconds = network.steps, options.seconds / 4
    time.sleep(seconds)
    report(f"{ACTORS} actors, against {WANTED:,}", (network.steps - before) / seconds, WANTED)
    for threads in all_threads:
        threads.close()
    actors.kill()
