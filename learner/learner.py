"""The learner: the policy, its optimizer, and one update from one batch."""

import copy
import threading
import time
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..actors.buffers import Unrolls
from ..config import LearnerConfig
from ..envs.game import Spec
from ..networks.devices import Lane, graphed
from ..networks.policy import Policy
from ..predictor.weights import Weights
from .losses import Losses, Targets, actor_critic_losses
from .returns import Floats, advantages_and_returns

PIXEL_SAMPLE = 16  # observations of each batch that go into the input statistics
MOST_FAILED_UPDATES = 10


class Learner:
    def __init__(
        self,
        policy: Policy,
        spec: Spec,
        config: LearnerConfig,
        seed: int,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.policy, self._config = policy, config
        self.device = policy.head.weight.device
        self.version = self.steps = self._failed = 0
        self._lock = threading.Lock()
        self._lane = Lane(self.device)
        self._rate = torch.tensor(config.learning_rate, device=self.device)
        self._optimizer = torch.optim.Adam(
            policy.parameters(), self._rate, eps=1e-5, fused=True, capturable=self._rate.is_cuda
        )
        if state:
            self._load(state)
        self.last_update = time.monotonic(), self.steps
        self._rng = np.random.default_rng([seed, self.version])
        self._step = graphed(self._gradient_step, *self._unusable_minibatch(spec))
        with self._lane():
            self.weights = Weights(policy, self.version)

    def update(
        self, unrolls: Unrolls, frames: Tensor, discounts: Floats, progress: float
    ) -> dict[str, float]:
        """Learn from a batch whose frames are on the device, then publish the weights."""
        if not unrolls.valid.any():
            return {}
        with self._lock:
            with self._lane():
                config = self._config
                left = min(1, (1 - progress) / config.decay) if config.decay else 1
                self._rate.fill_(config.learning_rate * left)
                sources = torch.from_numpy(unrolls.sources).flatten(0, 1).to(self.device)
                targets, stats = self._targets(unrolls, frames, sources, discounts)
                results = []
                for rows in self._minibatches(np.flatnonzero(unrolls.valid)):
                    stacks = _stacks(frames, sources[rows])
                    results.append(self._step(stacks, *(t[rows] for t in targets)).clone())
                self.policy.pixels.observe(stacks[:PIXEL_SAMPLE])
                published = self.weights.snapshot(self.version + 1)
                stats |= self._summarise(torch.stack(results).cpu())
            self.weights.latest = published
            self.version += 1
            self.steps += int(unrolls.valid.sum())
            self.last_update = time.monotonic(), self.steps
        return stats

    def _targets(
        self, unrolls: Unrolls, frames: Tensor, sources: Tensor, discounts: Floats
    ) -> tuple[Targets, dict[str, float]]:
        valid, values, log_probs = unrolls.valid, unrolls.values, unrolls.log_probs
        weights = valid.astype(np.float32)
        if self._config.correction == "vtrace":
            log_probs, values = self._reconsider(unrolls, frames, sources)
            weights *= np.exp(np.minimum(log_probs - unrolls.log_probs, 0))
        advantages, returns = advantages_and_returns(
            unrolls.rewards, discounts, values, weights, self._config.gae_lambda, unrolls.idle
        )
        stats = {
            "learner/lag": (self.version - unrolls.versions[:-1][valid]).mean(),
            "learner/explained_variance": 1
            - advantages[valid].var() / (returns[valid].var() + 1e-8),
            "learner/reward_per_step": unrolls.rewards[valid].mean(),
        }
        if self._config.normalise_advantages and (chosen := advantages[valid & ~unrolls.idle]).size:
            advantages = (advantages - chosen.mean()) / (chosen.std() + 1e-8)
        columns = unrolls.actions, log_probs, advantages * ~unrolls.idle, returns, unrolls.advice
        return Targets._make(torch.from_numpy(c).flatten(0, 1).to(self.device) for c in columns), stats

    @torch.no_grad()
    def _reconsider(
        self, unrolls: Unrolls, frames: Tensor, sources: Tensor
    ) -> tuple[Floats, Floats]:
        """The present policy's log-probabilities [T, B] and values [T + 1, B]."""
        passes = [self.policy(_stacks(frames, s)) for s in sources.split(self._config.minibatch)]
        logits, values = (torch.cat(parts).cpu() for parts in zip(*passes, strict=True))
        log_probs = logits.log_softmax(1).numpy().reshape(*unrolls.values.shape, -1)
        taken = np.take_along_axis(log_probs[:-1], unrolls.actions[..., None], axis=2)
        return taken[..., 0], values.numpy().reshape(unrolls.values.shape)

    def _minibatches(self, rows: np.ndarray) -> Tensor:
        """[steps, minibatch] rows. All are full, the last by repeating some, as graphs need."""
        size = self._config.minibatch
        order = np.concatenate([self._rng.permutation(rows) for _ in range(self._config.epochs)])
        shape = (-(-len(order) // size), size)
        return torch.from_numpy(np.resize(order, shape)).to(self.device)

    def _gradient_step(self, stacks: Tensor, *targets: Tensor) -> Tensor:
        logits, values = self.policy(stacks)
        losses = actor_critic_losses(logits, values, Targets(*targets), self._config)
        self._optimizer.zero_grad()
        losses.total.backward()
        norm = torch.nn.utils.get_total_norm([p.grad for p in self.policy.parameters()])  # type: ignore[misc]
        # A fused optimizer divides by `grad_scale` and skips the step on `found_inf`, both on the
        # device: clipping costs no pass, and keeping NaNs from the weights costs no wait.
        self._optimizer.grad_scale = (norm / self._config.max_grad_norm).clamp(min=1)  # type: ignore[attr-defined]
        self._optimizer.found_inf = (~norm.isfinite()).float()  # type: ignore[attr-defined]
        self._optimizer.step()
        return torch.stack([*losses, norm]).detach()

    def _unusable_minibatch(self, spec: Spec) -> list[Tensor]:
        """Inputs on which a step is skipped, so that preparing a graph teaches nothing."""
        size, (channels, height, width) = self._config.minibatch, spec.frame
        stacks = torch.zeros(size, spec.stack * channels, height, width, dtype=torch.uint8)
        nans = (torch.full((size,), torch.nan) for _ in range(3))
        return [t.to(self.device) for t in (stacks, torch.zeros(size, dtype=torch.int64), *nans, torch.zeros(size, len(spec.actions)))]

    def _summarise(self, results: Tensor) -> dict[str, float]:
        taken = results[results.isfinite().all(1)]
        self._failed = 0 if len(taken) else self._failed + 1
        if self._failed == MOST_FAILED_UPDATES:
            raise FloatingPointError(f"No gradient was finite in {self._failed} updates in a row.")
        names = [f"losses/{name}" for name in Losses._fields] + ["learner/gradient_norm"]
        stats = dict(zip(names, taken.mean(0).tolist(), strict=True)) if len(taken) else {}
        skipped = len(results) - len(taken)
        return stats | {"learner/skipped_steps": skipped, "learner/rate": self._rate.item()}

    def state(self) -> dict[str, Any]:
        """A copy of all that has been learned, taken between updates."""
        with self._lock, self._lane():
            tensors = {
                "policy": dict(self.policy.state_dict()),
                "optimizer": self._optimizer.state_dict()["state"],
            }
            return copy.deepcopy(tensors) | {"version": self.version, "steps": self.steps}

    def _load(self, state: dict[str, Any]) -> None:
        self.policy.load_state_dict(state["policy"])
        groups = self._optimizer.state_dict()["param_groups"]
        self._optimizer.load_state_dict({"state": state["optimizer"], "param_groups": groups})
        self._optimizer.param_groups[0]["lr"] = self._rate  # loading made a copy of it
        self.version, self.steps = state["version"], state["steps"]


def _stacks(frames: Tensor, sources: Tensor) -> Tensor:
    """Frames [F, C, H, W] and their numbers [N, stack] as observations [N, stack * C, H, W]."""
    rows = frames.flatten(1).view(torch.int64).index_select(0, sources.flatten())
    return rows.view(torch.uint8).view(len(sources), -1, *frames.shape[2:])
