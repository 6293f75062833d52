"""The learner: the policy, its optimizer, and one update from one batch."""

import copy
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..actors.buffers import Layout, Pool
from ..config import LearnerConfig
from ..envs.game import Spec
from ..networks.devices import Lane
from ..networks.policy import Policy
from ..networks.team import Team
from ..predictor.weights import Weights
from ..rewards.streams import Stream
from .batch import Batch, Sampler
from .losses import Losses, Targets, actor_critic_losses
from .optimizer import ClippedAdam

MOST_FAILED_UPDATES = 10


class Learner:
    def __init__(
        self,
        policy: Policy,
        spec: Spec,
        config: LearnerConfig,
        streams: list[Stream],
        team: Team,
        seed: int,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.policy, self.team, self._config, self._streams = policy, team, config, streams
        self.device = policy.head.weight.device
        self.version = self.steps = self._failed = 0
        self._lock = threading.Lock()
        self._lane = Lane(self.device)
        self._optimizer = ClippedAdam(policy.parameters(), config.max_grad_norm)
        if state:
            self._load(state)
        self.last_update = time.monotonic(), self.steps
        self._rng = np.random.default_rng([seed, self.version])
        self._step: Callable[..., Tensor] = self._gradient_step
        if self.device.type == "cuda" and team.size == 1:  # a graph cannot hold Gloo's calls
            before = copy.deepcopy(policy.state_dict())
            self._step = self._lane.graphed(self._step, *self._unusable_minibatch(spec))
            policy.load_state_dict(before)  # a forward pass alone changes BatchNorm's statistics
            torch.cuda.synchronize()
        with self._lane():
            self.weights = Weights(policy, self.version)

    def update(self, batch: Batch) -> dict[str, float]:
        """Learn from a batch, then publish the weights."""
        unrolls, config = batch.unrolls, self._config
        with self._lock:
            with self._lane():
                left = min(1, (1 - batch.progress) / config.decay) if config.decay else 1
                self._optimizer.rate.fill_(config.learning_rate * left)
                sampler, results = Sampler(batch), []
                targets, stats = sampler.targets(self.policy, config, self._streams)
                for rows in sampler.minibatches(config, self._rng):
                    inputs = sampler.inputs(rows)
                    wanted = (column[rows.flatten()] for column in targets)
                    results.append(self._step(*wanted, *inputs).clone())
                self.policy.encoder.observe(self.team.leaders(inputs[0]))
                published = self.weights.snapshot(self.version + 1)
                stats |= self._summarise(torch.stack(results).cpu())
            stats["learner/lag"] = (self.version - unrolls.versions[:-1][unrolls.valid]).mean()
            self.weights.publish(published)
            self.version += 1
        return stats

    def count(self, steps: int) -> None:
        """Add steps to those that the budget has paid for."""
        with self._lock:
            self.steps += steps
            self.last_update = time.monotonic(), self.steps

    def _gradient_step(self, *columns: Tensor) -> Tensor:
        """The columns are the targets' and then the policy's inputs."""
        targets, inputs = columns[: len(Targets._fields)], columns[len(Targets._fields) :]
        losses = actor_critic_losses(self.policy(*inputs), Targets(*targets), self._config)
        losses.total.backward()
        self.team.average(parameter.grad for parameter in self.policy.parameters())
        return torch.stack([*losses, self._optimizer.step()]).detach()

    def _unusable_minibatch(self, spec: Spec) -> list[Tensor]:
        """Columns on which a step is skipped, so that preparing a graph teaches nothing."""
        config, streams = self._config, self._streams
        blank = Pool(spec, Layout(1, config.unroll, 1, len(streams), self.policy.memory_size))[0]
        blank.valid[:] = True
        blank = blank._replace(rewards=np.full_like(blank.values[1:], np.nan))
        sampler = Sampler(Batch(blank, torch.from_numpy(blank.frames).to(self.device), 0, 1))
        rows = next(sampler.minibatches(config, np.random.default_rng(0)))
        targets, _ = sampler.targets(self.policy, config, streams)
        return [*(column[rows.flatten()] for column in targets), *sampler.inputs(rows)]

    def _summarise(self, results: Tensor) -> dict[str, float]:
        taken = results[results[:, -1].isfinite()]  # by the norm, on which all ranks agree
        if len(taken) < len(results):
            warnings.warn("A gradient was not finite, and its step was skipped.", stacklevel=1)
        self._failed = 0 if len(taken) else self._failed + 1
        if self._failed == MOST_FAILED_UPDATES:
            raise FloatingPointError(f"No gradient was finite in {self._failed} updates in a row.")
        names = [f"losses/{name}" for name in Losses._fields] + ["learner/gradient_norm"]
        stats = dict(zip(names, taken.mean(0).tolist(), strict=True)) if len(taken) else {}
        skipped, rate = len(results) - len(taken), self._optimizer.rate.item()
        return stats | {"learner/skipped_steps": skipped, "learner/rate": rate}

    def state(self) -> dict[str, Any]:
        """A copy of all that has been learned, taken between updates."""
        with self._lock, self._lane():
            tensors = {"policy": dict(self.policy.state_dict()), "optimizer": self._optimizer.state}
            return copy.deepcopy(tensors) | {"version": self.version, "steps": self.steps}

    def _load(self, state: dict[str, Any]) -> None:
        self.policy.load_state_dict(state["policy"])
        self._optimizer.load(state["optimizer"])
        self.version, self.steps = state["version"], state["steps"]
