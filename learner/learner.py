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
from .soap import Soap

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
        kind = Soap if config.optimizer == "soap" else ClippedAdam
        self._optimizer = kind(policy.parameters(), max_norm=config.max_grad_norm)
        if state:
            self._load(state)
        self.last_update = time.monotonic(), self.steps
        self._rng = np.random.default_rng([seed, self.version])
        self._step: Callable[..., tuple[list[str], Tensor]] = self._gradient_step
        with self._stream():
            self.weights = Weights(policy, self.version)

    def capture(self, buffer: UnrollBuffer) -> None:
        """On a GPU, make the gradient step one CUDA graph. A graph cannot hold Gloo's calls."""
        if self.device.type != "cpu" and self.group.size == 1:
            before, blank = self.state(), buffer[0].map(np.zeros_like)
            blank = blank._replace(rewards=blank.values[1:], valid=~blank.valid)
            batch = Batch(blank, torch.from_numpy(blank.frames).to(self.device))
            batch = self.objective.example(batch)
            targets, _ = self.objective.targets(batch, self.policy)
            example = next(self._minibatches(batch, targets, 1, np.random.default_rng(0)))
            self._step = self._stream.graphed(self._step, *example)
            with self._stream():
                self._load(before)  # capturing has made some steps on the blank batch

    def update(self, played: Batch, progress: float, most_steps: int) -> dict[str, float]:
        """Learn from a batch, or from what the objective replays, then publish the weights.

        `progress` is the share of the budget that is spent, and `most_steps` the number of
        learnable steps on the rank that has the most.
        """
        u = played.unrolls
        stats: dict[str, Any] = {"learner/reward_per_step": u.rewards[u.valid, 0].mean()}
        with self._lock:
            with self._stream():
                if not (batch := self.objective.replay(played, most_steps, self._rng)):
                    return stats
                stats |= self._learn(batch, progress, most_steps)
                published = self.weights.snapshot(self.version + 1)
            stats["learner/lag"] = (self.version - u.versions[:-1][u.valid]).mean()
            self.weights.publish(published)
            self.version += 1
        return stats

    def _learn(self, batch: Batch, progress: float, most_steps: int) -> dict[str, float]:
        config, results = self._config, []
        left = min(1, (1 - progress) / config.decay) if config.decay else 1
        self._optimizer.rate.fill_(config.learning_rate * left)
        targets, curves = self.objective.targets(batch, self.policy)
        for columns, inputs in self._minibatches(batch, targets, most_steps, self._rng):
            names, result = self._step(columns, inputs)
            results.append(result.clone())
            self._optimizer.adapt()
        self.policy.observe(self.group.leaders(inputs[0]))
        return curves | self._summarise(names, torch.stack(results).cpu())

    def _minibatches(
        self, batch: Batch, targets: dict[str, Any], most: int, rng: np.random.Generator
    ) -> Iterator[tuple[dict[str, Tensor], list[Tensor]]]:
        """The columns of `Steps`, and the network's inputs."""
        columns, learnable = batch.columns(targets), self.objective.learnable(batch.unrolls)
        order = batch.minibatches(learnable, most, self._config, rng)
        ordered = (column[order.flatten(1)] for column in columns.values())
        for rows, *values in zip(order, *ordered, strict=True):
            yield dict(zip(columns, values, strict=True)), batch.inputs(rows)

    def count(self, steps: int) -> None:
        """Add steps to those that the budget has paid for."""
        with self._lock:
            self.steps += steps
            self.last_update = time.monotonic(), self.steps

    def _gradient_step(
        self, columns: dict[str, Tensor], inputs: list[Tensor]
    ) -> tuple[list[str], Tensor]:
        """Returns the losses' names, and the mean of each followed by the gradient's norm."""
        steps = Steps(**columns)
        losses = self.objective.losses(self.policy(*inputs), steps)
        shares = steps.valid / steps.valid.sum().clamp(min=1)
        (losses["total"] * shares).sum().backward()
        with torch.no_grad():
            means = (
                torch.stack([loss.expand_as(shares) for loss in losses.values()]).float() @ shares
            )
        self.group.average(parameter.grad for parameter in self.policy.parameters())
        return list(losses), torch.cat([means, self._optimizer.step()[None]])

    def _summarise(self, losses: list[str], results: Tensor) -> dict[str, float]:
        taken = results[results[:, -1].isfinite()]  # by the norm, on which all ranks agree
        if len(taken) < len(results):
            warnings.warn("A gradient was not finite, and its step was skipped.", stacklevel=1)
        self._failed = 0 if len(taken) else self._failed + 1
        if self._failed == MOST_FAILED_UPDATES:
            raise FloatingPointError(f"No gradient was finite in {self._failed} updates in a row.")
        names = [f"losses/{name}" for name in losses] + ["learner/gradient_norm"]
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
