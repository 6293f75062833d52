"""A trainer: takes finished unrolls, works out their rewards and has the learner learn them."""

import time
from collections.abc import Callable

from ..actors.buffers import UnrollBuffer, Unrolls
from ..actors.exchange import Exchange
from ..config import LearnerConfig
from ..networks.devices import DeviceStream, host_buffer
from ..rewards.chain import Chain
from .batch import Batch
from .learner import Learner

LEAVING = -1  # in place of the steps that a rank has ready


def slots_per_batch(config: LearnerConfig, games: int) -> int:
    return -(-config.batch // (config.unroll * games))


class Trainer:
    def __init__(
        self,
        exchange: Exchange,
        pool: UnrollBuffer,
        learner: Learner,
        rewards: Chain,
        config: LearnerConfig,
        progress: Callable[[], float],
        record: Callable[[dict[str, float]], None],
        updated: Callable[[], None],
    ) -> None:
        self._exchange, self._pool, self._learner, self._rewards = exchange, pool, learner, rewards
        self._progress, self._record, self._updated = progress, record, updated
        self._count = slots_per_batch(config, pool.games)
        shape = self._count * len(pool[0].frames), *pool.spec.frame
        self._frames = host_buffer(shape, pool.spec.dtype, learner.device)
        self._stream = DeviceStream(learner.device)
        self._slots: list[int] = []  # in hand, until every rank has a batch
        self._alone = False  # another rank has left

    def work(self, timeout: float) -> None:
        """Train on one batch, if every rank has one in time."""
        began = time.perf_counter()
        self._slots = self._slots or self._exchange.take(self._count, timeout)
        self._record({"waits/trainer_ms": 1000 * (time.perf_counter() - began)})
        held = [self._pool[slot] for slot in self._slots]
        steps = sum(int(self._learner.objective.learnable(unrolls).sum()) for unrolls in held)
        ready, played, progress = self._agree(steps, sum(int(u.valid.sum()) for u in held))
        if min(ready) > 0:
            self._train(self._pool.copy(self._slots, self._frames.numpy()), progress, max(ready))
            self._learner.count(played)
            self._updated()
        elif steps:
            return time.sleep(timeout * self._alone)
        # Only now, so that the pool's size bounds the lag however many trainers there are.
        self._exchange.release(self._slots)
        self._slots = []

    def finish(self) -> None:
        self._agree(LEAVING, 0)

    def _agree(self, steps: int, played: int) -> tuple[list[int], int, float]:
        """The steps that each rank has to learn from, all that were played, and the progress."""
        if self._alone:
            return [LEAVING], 0, 1
        votes = self._learner.group.poll([steps, played, self._progress()])
        ready = [int(vote[0]) for vote in votes]
        self._alone = LEAVING in ready
        return ready, int(sum(vote[1] for vote in votes)), votes[0][2]

    def _train(self, unrolls: Unrolls, progress: float, most_steps: int) -> None:
        with self._stream():
            frames = self._frames.to(self._learner.device, non_blocking=True)
            rewarded = self._rewards(unrolls)
        if rewarded:
            self._record(self._learner.update(Batch(rewarded, frames), progress, most_steps))
