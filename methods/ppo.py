"""Proximal Policy Optimization (Schulman et al. 2017): the targets, and then the loss."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..actors.buffers import Unrolls
from ..config import Values, setting
from ..learner.batch import Batch, Steps
from ..learner.returns import advantages_and_returns
from ..networks.policy import Network, Outputs
from .base import Method


@dataclass(frozen=True)
class PPOSettings:
    gae_lambda: float = setting(0.95, "1 gives n-step returns, 0 one-step", 0, 1)
    entropy: float = setting(0.004, "weight of the entropy bonus", 0, 10)
    value_weight: float = setting(2.0, "weight of the value loss", 0, 100)
    clip: float = setting(0.2, "how far a probability ratio may move from 1", 0.001, 10)
    normalise_advantages: bool = setting(True, "standardise advantages in each batch")
    correction: Literal["clip", "vtrace"] = setting("clip", "how policy lag is corrected")


class PPO(Method):
    """Clipped policy updates, several passes over each batch."""

    Settings = PPOSettings
    charts = {"Entropy": ["losses/entropy"], "Explained variance": ["learner/explained_variance"]}

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        if "vector" not in kinds:
            return {}
        plain = settings.get("memory", "none") == "none"
        return {"entropy": 0.003, "value_weight": 0.5, "separate_critic": plain}

    def targets(self, batch: Batch, network: Network) -> tuple[dict[str, Any], dict[str, Any]]:
        u, streams = batch.unrolls, self.streams()
        valid, values, log_probs = u.valid, u.values, u.log_probs
        weights = valid.astype(np.float32)
        if self.settings.correction == "vtrace":
            size = self.config.learner.minibatch
            log_probs, values = batch.reevaluate(network, self.log_prob, size)
            weights *= np.exp(np.minimum(log_probs - u.log_probs, 0))
        discounts = [np.float32(s.gamma) * ~(u.terminals & s.episodic) for s in streams]
        # A step with no choice adds no variance, so the return looks through it.
        choices = self.choices(u)
        lambdas = np.where(choices, np.float32(self.settings.gae_lambda), 1)
        errors, returns = advantages_and_returns(
            u.rewards, np.stack(discounts, 2), values, weights[..., None], lambdas[..., None]
        )
        advantages = errors @ np.array([stream.weight for stream in streams], np.float32)
        if self.settings.normalise_advantages and (chosen := advantages[choices]).size:
            advantages = (advantages - chosen.mean()) / (chosen.std() + 1e-8)
        targets = {"log_probs": log_probs, "advantages": advantages * choices, "returns": returns}
        explained = 1 - errors[valid].var() / (returns[valid].var() + 1e-8)
        return targets, {"learner/explained_variance": explained}

    def losses(self, outputs: Outputs, steps: Steps) -> dict[str, Tensor]:
        settings = self.settings
        log_ratios = (self.log_prob(outputs, steps) - steps.log_probs) * steps.valid
        ratios = log_ratios.exp()
        policy = self.policy_loss(ratios, steps.advantages)
        value = 0.5 * (outputs.values - steps.returns).square().sum(1)
        entropy = outputs.actions.entropy()
        return {
            "total": policy + settings.value_weight * value - settings.entropy * entropy,
            "policy": policy,
            "value": value,
            "entropy": entropy,
            "kl": ratios - 1 - log_ratios,
            "clipped": (ratios - 1).abs() > settings.clip,
        }

    def policy_loss(self, ratios: Tensor, advantages: Tensor) -> Tensor:
        """Where the ratio is 1, its gradient is the plain policy gradient."""
        clipped = ratios.clamp(1 - self.settings.clip, 1 + self.settings.clip)
        return -torch.minimum(ratios * advantages, clipped * advantages)

    def log_prob(self, outputs: Outputs, steps: Steps) -> Tensor:
        return outputs.actions.log_prob(steps.actions)

    def choices(self, unrolls: Unrolls) -> NDArray[np.bool_]:
        """[T, B]: the steps at which the action could make a difference."""
        return unrolls.valid
