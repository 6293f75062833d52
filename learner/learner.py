"""The learner: the policy, its optimizer, and one update from one batch."""

import copy
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..actors.buffers import UnrollBuffer
from ..config import LearnerConfig
from ..networks.devices import DeviceStream
from ..networks.policy import Network
from ..networks.process_group import ProcessGroup
from ..predictor.weights import Weights
from .batch import Batch, Steps
from .objective import Objective
from .optimizer import ClippedAdam

MOST_FAILED_UPDATES = 10


class Learner:
    def __init__(
        self,
        policy: Network,
        objective: Objective,
        config: LearnerConfig,
        group: ProcessGroup,
        seed: int,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.policy, self.objective, self.group, self._config = policy, objective, group, config
        self.device = next(policy.parameters()).device
        self.version = self.steps = self._failed = 0
        self._lock, self._stream = threading.Lock(), DeviceStream(self.device)
        self._optimizer = ClippedAdam(policy.parameters(), max_norm=config.max_grad_norm)
        if state:
            self._load(state)
        self.last_update = time.monotonic(), self.steps
        self._rng = np.random.default_rng([seed, self.version])
        self._step: Callable[..., Tensor] = self._gradient_step
        with self._stream():
            self.weights = Weights(policy, self.version)

    def capture(self, buffer: UnrollBuffer) -> None:
        """On a GPU, make the gradient step one CUDA graph. A graph cannot hold Gloo's calls."""
        if self.device.type != "cpu" and self.group.size == 1:
            before, blank = self.state(), buffer[0].map(np.zeros_like)
            blank = blank._replace(rewards=blank.values[1:], valid=~blank.valid)
            batch = Batch(blank, torch.from_numpy(blank.frames).to(self.device))
            example = next(self._minibatches(batch, 1, np.random.default_rng(0), {}))
            self._step = self._stream.graphed(self._step, *example)
            with self._stream():
                self._load(before)  # capturing has made some steps on the blank batch

    def update(self, batch: Batch, progress: float, most_steps: int) -> dict[str, float]:
        """Learn from a batch, then publish the weights.

        `progress` is the share of the budget that is spent, and `most_steps` the number of
        learnable steps on the rank that has the most.
        """
        u, config = batch.unrolls, self._config
        stats: dict[str, Any] = {"learner/reward_per_step": u.rewards[u.valid, 0].mean()}
        with self._lock:
            with self._stream():
                left = min(1, (1 - progress) / config.decay) if config.decay else 1
                self._optimizer.rate.fill_(config.learning_rate * left)
                results = []
                for tensors in self._minibatches(batch, most_steps, self._rng, stats):
                    results.append(self._step(*tensors).clone())
                self.policy.observe(self.group.leaders(tensors[len(self._columns)]))
                published = self.weights.snapshot(self.version + 1)
                stats |= self._summarise(torch.stack(results).cpu())
            stats["learner/lag"] = (self.version - u.versions[:-1][u.valid]).mean()
            self.weights.publish(published)
            self.version += 1
        return stats

    def _minibatches(
        self, batch: Batch, most: int, rng: np.random.Generator, stats: dict[str, Any]
    ) -> Iterator[list[Tensor]]:
        """Each is flat, as a graph takes it: the columns of `Steps`, then the network's inputs."""
        targets, curves = self.objective.targets(batch, self.policy)
        columns, learnable = batch.columns(targets), self.objective.learnable(batch.unrolls)
        self._columns = list(columns)
        stats |= curves
        for rows in batch.minibatches(learnable, most, self._config, rng):
            yield [*(column[rows.flatten()] for column in columns.values()), *batch.inputs(rows)]

    def count(self, steps: int) -> None:
        """Add steps to those that the budget has paid for."""
        with self._lock:
            self.steps += steps
            self.last_update = time.monotonic(), self.steps

    def _gradient_step(self, *tensors: Tensor) -> Tensor:
        """Returns the mean of each loss, and then the gradient's norm."""
        steps = Steps(**dict(zip(self._columns, tensors, strict=False)))
        losses = self.objective.losses(self.policy(*tensors[len(self._columns) :]), steps)
        self._losses = list(losses)
        each = torch.stack([loss.expand_as(steps.valid) for loss in losses.values()])
        means = (each * steps.valid).sum(1) / steps.valid.sum().clamp(min=1)
        means[self._losses.index("total")].backward()
        self.group.average(parameter.grad for parameter in self.policy.parameters())
        return torch.cat([means.detach(), self._optimizer.step()[None]])

    def _summarise(self, results: Tensor) -> dict[str, float]:
        taken = results[results[:, -1].isfinite()]  # by the norm, on which all ranks agree
        if len(taken) < len(results):
            warnings.warn("A gradient was not finite, and its step was skipped.", stacklevel=1)
        self._failed = 0 if len(taken) else self._failed + 1
        if self._failed == MOST_FAILED_UPDATES:
            raise FloatingPointError(f"No gradient was finite in {self._failed} updates in a row.")
        names = [f"losses/{name}" for name in self._losses] + ["learner/gradient_norm"]
        stats = dict(zip(names, taken.mean(0).tolist(), strict=True)) if len(taken) else {}
        skipped, rate = len(results) - len(taken), self._optimizer.rate.item()
        return stats | {"learner/skipped_steps": skipped, "learner/rate": rate}

    def state(self) -> dict[str, Any]:
        """A copy of all that has been learned, taken between updates."""
        with self._lock, self._stream():
            tensors = {"policy": dict(self.policy.state_dict()), "optimizer": self._optimizer.state}
            return copy.deepcopy(tensors) | {"version": self.version, "steps": self.steps}

    def _load(self, state: dict[str, Any]) -> None:
        self.policy.load_state_dict(state["policy"])
        self._optimizer.load(state["optimizer"])
        self.version, self.steps = state["version"], state["steps"]
