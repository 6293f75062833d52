import math
from statistics import fmean

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from joyride.config import LearnerConfig
from joyride.learner.losses import Targets, actor_critic_losses

CONFIG = LearnerConfig(clip=0.2, entropy=0.03, value_weight=0.7)


def batch(seed):
    torch.manual_seed(seed)
    targets = Targets(torch.randint(3, (9,)), -2 * torch.rand(9), torch.randn(9), torch.randn(9))
    return torch.randn(9, 3, requires_grad=True), torch.randn(9), targets


@given(st.integers(0, 10**6))
def test_matches_a_sample_by_sample_version(seed):
    logits, values, targets = batch(seed)
    totals, kls = [], []
    for row, value, action, old, advantage, target in zip(
        *(t.tolist() for t in (logits, values, *targets)), strict=True
    ):
        probs = [math.exp(x) / sum(map(math.exp, row)) for x in row]
        ratio = probs[action] / math.exp(old)
        gain = advantage * (min(ratio, 1.2) if advantage > 0 else max(ratio, 0.8))
        entropy = -sum(p * math.log(p) for p in probs)
        totals.append(-gain + 0.7 * (value - target) ** 2 / 2 - 0.03 * entropy)
        kls.append(ratio - 1 - math.log(ratio))
    losses = actor_critic_losses(logits, values, targets, CONFIG)
    assert losses.total.item() == pytest.approx(fmean(totals), abs=1e-5)
    assert losses.kl.item() == pytest.approx(fmean(kls), abs=1e-5)


def test_without_lag_the_gradient_is_the_plain_policy_gradient():
    logits, values, targets = batch(0)
    log_probs = logits.log_softmax(1)[range(9), targets.actions]
    losses = actor_critic_losses(
        logits, values, targets._replace(log_probs=log_probs.detach()), CONFIG
    )
    (expected,) = torch.autograd.grad(-(log_probs * targets.advantages).mean(), logits)
    assert torch.allclose(torch.autograd.grad(losses.policy, logits)[0], expected, atol=1e-6)
