"""The replay buffer: a ring of past steps, from which short sequences are drawn."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..actors.buffers import Indices, Unrolls
from ..config import LearnerConfig
from .batch import Batch

ENTRY_BYTES = 100  # besides the frame and the recurrent state


class Sequences(Batch):
    """Replayed steps. A minibatch is `width` whole sequences, and each is used once."""

    def __init__(self, unrolls: Unrolls, frames: torch.Tensor, width: int) -> None:
        super().__init__(unrolls, frames)
        self._width = width

    def minibatches(
        self, learnable: NDArray[Any], most: int, config: LearnerConfig, rng: np.random.Generator
    ) -> torch.Tensor:
        rows = np.arange(learnable.size).reshape(len(learnable), -1, self._width)
        return self._tensor(rows.swapaxes(0, 1))


class Tail(NamedTuple):
    """The last observation of a game's last unroll, with which its next one begins."""

    numbers: Indices  # [stack]
    stack: NDArray[Any]


class ReplayBuffer:
    """An entry is one observation and the step that was taken from it.

    It holds only the observation's newest frame, and points to older entries for the others.
    Entries are numbered as they come, and number n lies at n modulo the capacity. The frames are
    on the device that learns, and the rest is on the host.
    """

    def __init__(self, steps: int, most_bytes: float, like: Batch) -> None:
        """It holds `steps` if they fit in `most_bytes`, and at least two batches."""
        entry = like.frames[0].nbytes + like.unrolls.memory[0, 0].nbytes + ENTRY_BYTES
        capacity = max(min(steps, int(most_bytes / entry)), 2 * len(like.frames))
        self.capacity, self._written = capacity, 0
        self._frames = like.frames.new_empty((capacity, *like.frames.shape[1:]))
        nothing = np.zeros(0, np.uint8)
        self._unkept = {"frames": nothing, "screens": nothing, "games": nothing}
        self._entries = like.unrolls.map(
            lambda array: np.zeros((capacity, *array.shape[2:]), array.dtype), **self._unkept
        )
        self._next = np.zeros(capacity, np.int64)  # where the same game goes on, if it has yet
        self._tails: dict[int, Tail] = {}

    def __len__(self) -> int:
        return min(self._written, self.capacity)

    def add(self, batch: Batch) -> None:
        u, first = batch.unrolls, self._written
        numbers, new = self._number_frames(u)
        places = np.arange(first, self._written) % self.capacity
        there, here = torch.from_numpy(np.stack([places, new])).to(self._frames.device)
        self._frames[there] = batch.frames[here]
        self._entries.valid[places], self._next[places] = False, places
        u = u._replace(sources=numbers[u.sources])
        places = u.sources[..., -1] % self.capacity  # [T + 1, B]
        self._next[places[:-1]] = places[1:]
        kept = self._entries._asdict() | self._entries.extras
        for name, array in (u._asdict() | u.extras).items():
            if name not in (*self._unkept, "extras"):
                kept[name][places[: len(array)]] = array

    def _number_frames(self, u: Unrolls) -> tuple[Indices, Indices]:
        """The number of each frame's entry, and which frames are new, in the order of those."""
        numbers, new = np.zeros(len(u.frames), np.int64), []
        oldest = self._written + len(u.frames) - self.capacity
        for game, sources in zip(u.games[0].tolist(), u.sources.swapaxes(0, 1), strict=True):
            tail, unseen = self._tails.get(game), sources[1:, -1]
            # Two trainers can pass a game's unrolls on out of order, and a modifier can drop one.
            if tail and tail.numbers[0] >= oldest and (tail.stack == u.frames[sources[0]]).all():
                numbers[sources[0]] = tail.numbers
            else:
                unseen = np.concatenate([sources[0], unseen])
            numbers[unseen] = self._written + np.arange(len(unseen))
            self._written += len(unseen)
            self._tails[game] = Tail(numbers[sources[-1]], u.frames[sources[-1]])
            new.append(unseen)
        return numbers, np.concatenate(new)

    def sample(self, count: int, width: int, length: int, rng: np.random.Generator) -> Sequences:
        """`count` minibatches of `width` sequences, of `length` steps and a masked one.

        The masked step brings the observation from which a sequence's returns are bootstrapped.
        """
        places = np.empty((length + 1, count * width), np.int64)
        places[0] = rng.integers(len(self), size=count * width)
        for t in range(length):
            places[t + 1] = self._next[places[t]]
        u = self._entries.map(lambda array: array[places], **self._unkept)
        overwritten = u.sources[0, :, 0] < self._written - self.capacity
        u.valid[-1] = u.valid[:, overwritten] = False
        return Sequences(u._replace(sources=u.sources % self.capacity), self._frames, width)
