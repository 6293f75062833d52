"""A trainer: takes finished unrolls, works out their rewards and has the learner learn them."""

import time
from collections.abc import Callable

import numpy as np

from ..actors.buffers import Pool
from ..actors.exchange import Exchange
from ..config import LearnerConfig, RewardConfig
from ..networks.devices import Lane, host_buffer
from ..rewards.modifiers import make_modifiers
from .learner import Learner


def slots_per_batch(config: LearnerConfig, games: int) -> int:
    return -(-config.batch // (config.unroll * games))


class Trainer:
    def __init__(
        self,
        exchange: Exchange,
        pool: Pool,
        learner: Learner,
        config: LearnerConfig,
        rewards: RewardConfig,
        progress: Callable[[], float],
        record: Callable[[dict[str, float]], None],
    ) -> None:
        self._exchange, self._pool, self._learner = exchange, pool, learner
        self._progress, self._record = progress, record
        self._gamma, self._life_ends = np.float32(config.gamma), rewards.end_on_life_loss
        self._modifiers = make_modifiers(rewards)
        self._slots = slots_per_batch(config, pool.games)
        frames = self._slots * len(pool[0].frames)
        self._frames = host_buffer((frames, *pool.spec.frame), learner.device)
        self._lane = Lane(learner.device)

    def work(self, timeout: float) -> None:
        """Train on one batch, if it is complete in time."""
        began = time.perf_counter()
        slots = self._exchange.take(self._slots, timeout)
        self._record({"waits/trainer_ms": 1000 * (time.perf_counter() - began)})
        if not slots:
            return
        unrolls = self._pool.copy(slots, self._frames.numpy())
        with self._lane():
            frames = self._frames.to(self._learner.device, non_blocking=True)
        for modifier in self._modifiers:
            unrolls = unrolls._replace(rewards=modifier(unrolls))
        over = unrolls.terminals | (unrolls.lives_lost & self._life_ends)
        self._record(self._learner.update(unrolls, frames, self._gamma * ~over, self._progress()))
        # Only now, so that the pool's size bounds the lag however many trainers there are.
        self._exchange.release(slots)
