"""A trainer: takes finished unrolls, works out their rewards and has the learner learn them."""

import time
from collections.abc import Callable
from dataclasses import dataclass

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


@dataclass
class Trainer:
    exchange: Exchange
    buffer: UnrollBuffer
    learner: Learner
    rewards: Chain
    config: LearnerConfig
    progress: Callable[[], float]
    record: Callable[[dict[str, float]], None]
    updated: Callable[[], None]  # called after each update

    def __post_init__(self) -> None:
        buffer, device = self.buffer, self.learner.device
        self._count = slots_per_batch(self.config, buffer.games)
        shape = self._count * len(buffer[0].frames), *buffer.spec.frame
        self._frames = host_buffer(shape, buffer.spec.dtype, device)
        self._stream = DeviceStream(device)
        self._slots: list[int] = []  # in hand, until every rank has a batch
        self._alone = False  # another rank has left

    def work(self, timeout: float) -> None:
        """Train on one batch, if every rank has one in time."""
        began = time.perf_counter()
        self._slots = self._slots or self.exchange.take(self._count, timeout)
        self.record({"waits/trainer_ms": 1000 * (time.perf_counter() - began)})
        held = [self.buffer[slot] for slot in self._slots]
        steps = sum(int(self.learner.objective.learnable(unrolls).sum()) for unrolls in held)
        ready, played, progress = self._agree(steps, sum(int(u.valid.sum()) for u in held))
        if min(ready) > 0:
            self._train(self.buffer.copy(self._slots, self._frames.numpy()), progress, max(ready))
            self.learner.count(played)
            self.updated()
        elif steps:
            return time.sleep(timeout * self._alone)
        # Only now, so that the buffer's size bounds the lag however many trainers there are.
        self.exchange.release(self._slots)
        self._slots = []

    def finish(self) -> None:
        self._agree(LEAVING, 0)

    def _agree(self, steps: int, played: int) -> tuple[list[int], int, float]:
        """The steps that each rank has to learn from, all that were played, and the progress."""
        if self._alone:
            return [LEAVING], 0, 1
        votes = self.learner.group.poll([steps, played, self.progress()])
        ready = [int(vote[0]) for vote in votes]
        self._alone = LEAVING in ready
        return ready, int(sum(vote[1] for vote in votes)), votes[0][2]

    def _train(self, unrolls: Unrolls, progress: float, most_steps: int) -> None:
        with self._stream():
            frames = self._frames.to(self.learner.device, non_blocking=True)
            rewarded = self.rewards(unrolls)
        if rewarded:
            self.record(self.learner.update(Batch(rewarded, frames), progress, most_steps))
