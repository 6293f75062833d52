import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from joyride.learner import returns as module

seeds, lengths = st.integers(0, 10**6), st.integers(1, 12)


def advantages_and_returns(rewards, discounts, values, weights, lambdas):
    lambdas = np.broadcast_to(lambdas, rewards.shape)
    return module.advantages_and_returns(rewards, discounts, values, weights, lambdas)


def episode(seed, steps):
    rng = np.random.default_rng(seed)
    discounts = 0.9 * (rng.random((steps, 1)) > 0.2)
    return rng.normal(size=(steps, 1)), discounts, rng.normal(size=(steps + 1, 1)), rng


def n_step_return(rewards, discounts, values, t, end):
    if t == end:
        return values[t]
    return rewards[t] + discounts[t] * n_step_return(rewards, discounts, values, t + 1, end)


@given(seeds, lengths, st.floats(0, 1))
def test_on_policy_it_is_the_lambda_mix_of_n_step_returns(seed, steps, lam):
    rewards, discounts, values, _ = episode(seed, steps)
    advantages, returns = advantages_and_returns(
        rewards, discounts, values, np.ones((steps, 1)), lam
    )
    for t in range(steps):
        expected = sum(
            lam ** (end - t - 1)
            * (1 if end == steps else 1 - lam)
            * n_step_return(rewards, discounts, values, t, end)
            for end in range(t + 1, steps + 1)
        )
        assert returns[t] == pytest.approx(expected)
        assert advantages[t] == pytest.approx(expected - values[t])


@given(seeds, lengths)
def test_off_policy_it_is_the_sum_that_defines_vtrace(seed, steps):
    rewards, discounts, values, rng = episode(seed, steps)
    rho = np.minimum(1, rng.random((steps, 1)) * 2)
    advantages, returns = advantages_and_returns(rewards, discounts, values, rho, 1.0)
    errors = rho * (rewards + discounts * values[1:] - values[:-1])
    targets = values.copy()
    for s in range(steps):
        targets[s] += sum(np.prod(discounts[s:t] * rho[s:t]) * errors[t] for t in range(s, steps))
    assert returns == pytest.approx(targets[:-1])
    assert advantages == pytest.approx(rho * (rewards + discounts * targets[1:] - values[:-1]))


def test_a_time_out_bootstraps_from_its_final_observation_and_no_further():
    rewards, values = np.array([[1.0], [0.0], [100.0]]), np.array([[0.0], [10.0], [50.0], [50.0]])
    mask = np.array([[1.0], [0.0], [1.0]])
    _, returns = advantages_and_returns(rewards, np.full((3, 1), 0.5), values, mask, 1.0)
    assert returns[0, 0] == 1 + 0.5 * 10


def test_a_jump_is_judged_by_its_landing_whatever_the_values_in_the_air():
    rewards, values = np.array([[0.0], [0.0], [8.0]]), np.array([[0.0], [99.0], [-99.0], [0.0]])
    everything = np.full((3, 1), 0.5), values, np.ones((3, 1))
    advantages, _ = advantages_and_returns(rewards, *everything, [[0], [1], [1]])
    assert advantages[0, 0] == 0.25 * 8
