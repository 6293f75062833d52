"""The actor-critic loss."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..config import LearnerConfig


class Targets(NamedTuple):
    """What is known about each step before the update. All are [N]."""

    actions: Tensor
    log_probs: Tensor  # under the policy that ratios are measured from
    advantages: Tensor
    returns: Tensor
    advice: Tensor  # [N, A]


class Losses(NamedTuple):
    total: Tensor
    policy: Tensor
    value: Tensor
    entropy: Tensor
    kl: Tensor
    clipped: Tensor  # the share of ratios outside the clip


def actor_critic_losses(
    logits: Tensor, values: Tensor, targets: Targets, config: LearnerConfig
) -> Losses:
    """PPO's clipped objective. Where the ratio is 1, its gradient is A3C's policy gradient."""
    log_probs = logits.log_softmax(1)  # [N, A]
    log_ratios = log_probs.gather(1, targets.actions[:, None])[:, 0] - targets.log_probs
    ratios = log_ratios.exp()
    bounded = ratios.clamp(1 - config.clip, 1 + config.clip)
    policy = -torch.minimum(ratios * targets.advantages, bounded * targets.advantages).mean()
    value = 0.5 * (values - targets.returns).square().mean()
    entropy = -(log_probs.exp() * log_probs).sum(1).mean()
    total = policy + config.value_weight * value - config.entropy * entropy
    # Unlike the entropy's, this gradient does not fade as an action becomes rare.
    total = total - config.barrier * log_probs.mean()
    total = total - config.imitation * (targets.advice * log_probs).sum(1).mean()
    with torch.no_grad():
        kl = (ratios - 1 - log_ratios).mean()
        clipped = (ratios != bounded).float().mean()
    return Losses(total, policy, value, entropy, kl, clipped)
