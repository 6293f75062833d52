import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from helpers import CueGame
from joyride.actors.group import sample_numbers
from joyride.config import Config
from joyride.learner.batch import Steps
from joyride.methods.ppo import PPO
from joyride.networks.actions import Choice, Gaussian
from joyride.networks.policy import Outputs

METHOD = PPO(Config(method={"clip": 0.2, "entropy": 0.03, "value_weight": 0.7}), CueGame().spec)


def batch(seed):
    torch.manual_seed(seed)
    steps = Steps(actions=torch.randint(3, (9,)), log_probs=-2 * torch.rand(9))
    steps.advantages, steps.returns, steps.valid = torch.randn(9), torch.randn(9, 2), torch.ones(9)
    logits = torch.randn(9, 3, requires_grad=True)
    return Outputs(Choice(logits), torch.randn(9, 2), None, {}), steps


@given(st.integers(0, 10**6))
def test_matches_a_sample_by_sample_version(seed):
    outputs, steps = batch(seed)
    totals, kls = [], []
    for row, values, action, old, advantage, returns, _ in zip(
        *(t.tolist() for t in (outputs.actions.logits, outputs.values, *vars(steps).values())),
        strict=True,
    ):
        probs = [math.exp(x) / sum(map(math.exp, row)) for x in row]
        ratio = probs[action] / math.exp(old)
        gain = advantage * (min(ratio, 1.2) if advantage > 0 else max(ratio, 0.8))
        entropy = -sum(p * math.log(p) for p in probs)
        error = sum((v - r) ** 2 / 2 for v, r in zip(values, returns, strict=True))
        totals.append(-gain + 0.7 * error - 0.03 * entropy)
        kls.append(ratio - 1 - math.log(ratio))
    losses = METHOD.losses(outputs, steps)
    assert losses["total"].tolist() == pytest.approx(totals, abs=1e-5)
    assert losses["kl"].tolist() == pytest.approx(kls, abs=1e-5)


def test_without_lag_the_gradient_is_the_plain_policy_gradient():
    outputs, steps = batch(0)
    logits = outputs.actions.logits
    log_probs = logits.log_softmax(1)[range(9), steps.actions]
    steps.log_probs = log_probs.detach()
    (expected,) = torch.autograd.grad(-(log_probs * steps.advantages).sum(), logits)
    (actual,) = torch.autograd.grad(METHOD.losses(outputs, steps)["policy"].sum(), logits)
    assert torch.allclose(actual, expected, atol=1e-6)


def test_actors_and_the_learner_agree_with_torch_on_a_gaussian():
    outputs, draws = torch.randn(5, 6, generator=torch.manual_seed(0)), torch.randn(5, 3)
    reference = torch.distributions.Normal(outputs[:, :3], outputs[:, 3:].exp())
    actions, log_probs = map(torch.from_numpy, sample_numbers(outputs.numpy(), draws.numpy()))
    expected = reference.log_prob(actions).sum(1)
    assert torch.allclose(log_probs, expected, atol=1e-4)
    assert torch.allclose(Gaussian(outputs).log_prob(actions), expected, atol=1e-4)
    assert torch.allclose(Gaussian(outputs).entropy(), reference.entropy().sum(1), atol=1e-5)
