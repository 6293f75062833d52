import math
from statistics import fmean

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from joyride.actors.group import sample, sample_numbers
from joyride.config import LearnerConfig
from joyride.learner.losses import Targets, actor_critic_losses
from joyride.networks.actions import Choice, Gaussian
from joyride.networks.policy import Outputs

CONFIG = LearnerConfig(clip=0.2, entropy=0.03, value_weight=0.7)


def batch(seed):
    torch.manual_seed(seed)
    actions, log_probs, advantages = torch.randint(3, (9,)), -2 * torch.rand(9), torch.randn(9)
    targets = Targets(
        torch.arange(9) != 4,
        actions,
        log_probs,
        torch.ones(9, 0),
        advantages,
        torch.randn(9, 2),
        torch.rand(9, 3),
        None,
    )
    logits = torch.randn(9, 3, requires_grad=True)
    return Outputs(Choice(logits), torch.randn(9, 2), None, None), targets


@given(st.integers(0, 10**6))
def test_matches_a_sample_by_sample_version(seed):
    outputs, targets = batch(seed)
    totals, kls = [], []
    for row, values, valid, action, old, _, advantage, returns, advice in zip(
        *(t.tolist() for t in (outputs.actions.logits, outputs.values, *targets[:-1])), strict=True
    ):
        probs = [math.exp(x) / sum(map(math.exp, row)) for x in row]
        ratio = probs[action] / math.exp(old)
        gain = advantage * (min(ratio, 1.2) if advantage > 0 else max(ratio, 0.8))
        entropy = -sum(p * math.log(p) for p in probs)
        error = sum((v - r) ** 2 / 2 for v, r in zip(values, returns, strict=True))
        imitation = -sum(w * math.log(p) for w, p in zip(advice, probs, strict=True))
        totals += [-gain + 0.7 * error - 0.03 * entropy + imitation] * valid
        kls += [ratio - 1 - math.log(ratio)] * valid
    losses = actor_critic_losses(outputs, targets, CONFIG)
    assert losses.total.item() == pytest.approx(fmean(totals), abs=1e-5)
    assert losses.kl.item() == pytest.approx(fmean(kls), abs=1e-5)


def test_without_lag_the_gradient_is_the_plain_policy_gradient():
    outputs, targets = batch(0)
    logits = outputs.actions.logits
    log_probs = logits.log_softmax(1)[range(9), targets.actions]
    losses = actor_critic_losses(outputs, targets._replace(log_probs=log_probs.detach()), CONFIG)
    plain = -(log_probs * targets.advantages)[targets.valid].mean()
    (expected,) = torch.autograd.grad(plain, logits)
    assert torch.allclose(torch.autograd.grad(losses.policy, logits)[0], expected, atol=1e-6)


def test_actors_and_the_learner_agree_with_torch_on_a_gaussian():
    outputs, draws = torch.randn(5, 6, generator=torch.manual_seed(0)), torch.randn(5, 3)
    reference = torch.distributions.Normal(outputs[:, :3], outputs[:, 3:].exp())
    actions, log_probs = map(torch.from_numpy, sample_numbers(outputs.numpy(), draws.numpy()))
    expected = reference.log_prob(actions).sum(1)
    assert torch.allclose(log_probs, expected, atol=1e-4)
    assert torch.allclose(Gaussian(outputs).log_prob(actions), expected, atol=1e-4)
    assert torch.allclose(Gaussian(outputs).entropy(), reference.entropy().sum(1), atol=1e-5)


def test_ratios_start_from_one_for_actions_sampled_at_a_temperature():
    outputs, targets = batch(0)
    probs = outputs.actions.for_actors().detach().numpy()
    actions, log_probs = sample(probs, np.full(9, 0.5), np.linspace(0, 0.9, 9))
    acted = {"actions": torch.tensor(actions), "log_probs": torch.tensor(log_probs)}
    targets = targets._replace(temperatures=torch.full((9, 1), 0.5), **acted)
    assert actor_critic_losses(outputs, targets, CONFIG).kl.item() == pytest.approx(0, abs=1e-6)
