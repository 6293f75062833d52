"""The actor-critic loss."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..config import LearnerConfig
from ..networks.actions import Actions, Choice
from ..networks.policy import Outputs

FINDING_WEIGHT = 0.2


class Targets(NamedTuple):
    """What is known about each of N steps before the update."""

    valid: Tensor  # [N]; a recurrent network passes through steps that it does not learn from
    actions: Tensor  # [N], or [N, D]
    log_probs: Tensor  # [N], under the policy that ratios are measured from
    temperatures: Tensor  # [N, 1] at which the actions were sampled; [N, 0] if always 1
    advantages: Tensor  # [N]
    returns: Tensor  # [N, K]
    advice: Tensor  # [N, A]
    places: Tensor  # [N, 2]


class Losses(NamedTuple):
    total: Tensor
    policy: Tensor
    value: Tensor
    entropy: Tensor
    kl: Tensor
    clipped: Tensor  # the share of ratios outside the clip


def actor_critic_losses(outputs: Outputs, targets: Targets, config: LearnerConfig) -> Losses:
    """PPO's clipped objective. Where the ratio is 1, its gradient is A3C's policy gradient."""
    acting = tempered(outputs.actions, targets.temperatures)
    log_ratios = (acting.log_prob(targets.actions) - targets.log_probs) * targets.valid
    ratios = log_ratios.exp()
    bounded = ratios.clamp(1 - config.clip, 1 + config.clip)
    policy = -torch.minimum(ratios * targets.advantages, bounded * targets.advantages)
    value = 0.5 * (outputs.values - targets.returns).square().sum(1)
    entropy = outputs.actions.entropy()
    total = policy + config.value_weight * value - config.entropy * entropy
    total = total + outputs.actions.cross_entropy(targets.advice)
    if outputs.where is not None:
        total = total + FINDING_WEIGHT * _finding_loss(outputs.where, targets.places)
    each = torch.stack([total, policy, value, entropy, ratios - 1 - log_ratios, ratios != bounded])
    return Losses(*(each * targets.valid).sum(1) / targets.valid.sum().clamp(min=1))


def tempered(actions: Actions, temperatures: Tensor) -> Actions:
    return Choice(actions.logits / temperatures) if temperatures.shape[1] else actions


def _finding_loss(where: Tensor, places: Tensor) -> Tensor:
    side = where.shape[2]
    patches = (places * side).floor().long().clamp(-1, side - 1)
    losses = nn.functional.cross_entropy(where.mT, patches, ignore_index=-1, reduction="none")
    return losses.mean(1)
