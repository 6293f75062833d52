"""A batch on its way to the optimizer, and its division into minibatches."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..actors.buffers import Unrolls
from ..config import LearnerConfig
from ..networks.policy import Network, Outputs
from .returns import Floats

# Tensors [N, ...] about N steps: `valid`, `actions`, the method's columns and its targets.
Steps = SimpleNamespace


class Batch:
    def __init__(self, unrolls: Unrolls, frames: Tensor) -> None:
        """The rewards of `unrolls` are [T, B, K], and `frames` are its frames on the device."""
        self.unrolls, self.frames = unrolls, frames
        self._sources = self._tensor(unrolls.sources).flatten(0, 1)
        self._recurrent = unrolls.memory.size > 0
        if self._recurrent:
            self._memory = self._tensor(unrolls.memory[0])
            self._fresh = self._tensor(unrolls.fresh).flatten()

    def _tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.frames.device)

    def columns(self, targets: dict[str, NDArray[Any]]) -> dict[str, Tensor]:
        """What `Steps` are taken from: [T * B, ...] on the device."""
        u = self.unrolls
        arrays = {"valid": u.valid, "actions": u.actions} | u.extras | targets
        return {name: self._tensor(array).flatten(0, 1) for name, array in arrays.items()}

    def inputs(self, rows: Tensor) -> list[Tensor]:
        """For a recurrent network, `rows` are [steps, games] from the start of the unrolls."""
        stacks = gather_stacks(self.frames, self._sources[rows.flatten()])
        return [stacks, self._memory[rows[0]], self._fresh[rows]] if self._recurrent else [stacks]

    def minibatches(
        self, learnable: NDArray[Any], most: int, config: LearnerConfig, rng: np.random.Generator
    ) -> Tensor:
        """Each one's rows: enough for `most` learnable steps, so that all ranks take equally many.

        All minibatches are full, as CUDA graphs need: the last is filled up or left out.
        """
        steps, games = learnable.shape
        items, size = np.flatnonzero(learnable), config.minibatch
        if self._recurrent:
            items, size, most = np.arange(games), max(1, size // config.unroll), games
        order = np.concatenate([rng.permutation(items) for _ in range(config.epochs)])
        rows = np.resize(order, (max(1, round(config.epochs * most / size)), size))
        if self._recurrent:
            rows = rows[:, None] + games * np.arange(steps)[:, None]
        return self._tensor(rows)

    @torch.no_grad()
    def reevaluate(
        self, network: Network, log_prob: Callable[[Outputs, Steps], Tensor], size: int
    ) -> tuple[Floats, Floats]:
        """The present network's log-probabilities [T, B] and values [T + 1, B, K]."""
        u, columns = self.unrolls, self.columns({})
        rows = self._tensor(np.arange(u.fresh.size).reshape(u.fresh.shape))
        log_probs, values = [], []
        network.eval()
        for part in rows.split(max(1, size // len(rows)), dim=1):
            outputs = network(*self.inputs(part))
            acted = part.flatten() % u.valid.size  # the last observation borrows an action
            steps = Steps(**{name: column[acted] for name, column in columns.items()})
            log_probs.append(log_prob(outputs, steps).view(part.shape))
            values.append(outputs.values.unflatten(0, part.shape))
        network.train()
        return torch.cat(log_probs, 1)[:-1].cpu().numpy(), torch.cat(values, 1).cpu().numpy()


def gather_stacks(frames: Tensor, sources: Tensor) -> Tensor:
    """Frames [F, C, ...] and their numbers [N, stack] as observations [N, stack * C, ...]."""
    wide = torch.int64 if frames.dtype == torch.uint8 else frames.dtype  # copied eight at a time
    rows = frames.flatten(1).view(wide).index_select(0, sources.flatten())
    return rows.view(frames.dtype).view(len(sources), -1, *frames.shape[2:])
