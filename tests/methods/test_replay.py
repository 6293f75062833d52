import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import joyride
from helpers import TINY, TOYS, CueGame, summary
from joyride.config import Config, UserError
from joyride.learner.batch import Steps
from joyride.methods.replay import Replay
from joyride.networks.action_values import BINS, REACH, histogram_loss, symexp
from joyride.runtime.records import checkpoints
from joyride.runtime.settings.resolve import resolve

SERIAL = {"method": "replay", "single_process": True, "clip_every": 0}


def learned(run):
    return checkpoints.load(checkpoints.find(run))[1]["learner"]


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_returns_are_the_weighted_mean_of_n_step_returns(seed, weight):
    torch.manual_seed(seed)
    values, rewards = torch.randn(2, 6, 3)
    discounts, valid = 0.9 * (torch.rand(6, 3) > 0.2), torch.rand(6, 3) > 0.2
    valid[-1] = False
    method = Replay(Config(method={"sequence": 5, "q_lambda": weight}), CueGame().spec)
    steps = Steps(rewards=rewards.flatten(), discounts=discounts.flatten(), valid=valid.flatten())
    returns = method.returns(values.flatten(), steps).view(6, 3)
    for first, b in valid.nonzero().tolist():
        expected, paid, discount, left, t = 0, 0, 1, 1, first
        while valid[t, b]:
            paid, discount, t = paid + discount * rewards[t, b], discount * discounts[t, b], t + 1
            share = left * (1 - weight if valid[t, b] else 1)
            expected, left = expected + share * (paid + discount * values[t, b]), left - share
        assert abs(returns[first, b] - expected) < 1e-4


@pytest.mark.parametrize("target", [-30, -0.4, 0, 0.05, 1, 60])
def test_the_histogram_that_the_loss_asks_for_has_the_target_as_its_value(target):
    logits = torch.zeros(1, BINS, requires_grad=True)
    histogram_loss(logits, torch.tensor([float(target)])).backward()
    wanted = 1 / BINS - logits.grad[0]
    value = symexp(wanted @ torch.linspace(-REACH, REACH, BINS))
    assert value.item() == pytest.approx(target, rel=0.01, abs=1e-3)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_late_reward_is_learned_and_the_export_never_rules_an_action_out(
    device, tmp_path, monkeypatch
):
    monkeypatch.setattr("joyride.envs.atari.Atari", CueGame)
    sizes = {"batch": 128, "minibatch": 64, "unroll": 8, "sequence": 4, "epochs": 2}
    sizes["player_view"] = True
    run = joyride.train(game="Pong", device=device, steps="9k", run_dir=tmp_path, **sizes, **SERIAL)
    assert summary(run)["training_score"] >= 0.9  # chance is 0.5
    agent = joyride.load(run)
    agent.export(run / "a.pt2")
    stack = np.concatenate([CueGame().frame] * 4)
    logits = torch.export.load(run / "a.pt2").module()(torch.from_numpy(stack)[None])
    assert torch.allclose(logits, agent.consider(stack).actions.logits, atol=1e-3)
    assert 0.002 < logits.softmax(1).min() < 0.05


def test_a_recurrent_network_solves_a_memory_task_from_replay(tmp_path):
    sizes = {"unroll": 8, "batch": 256, "minibatch": 128, "epochs": 4, "model": "small"}
    settings = {"memory": "gru", "learning_rate": 2e-3, "device": "cpu"}
    joyride.train(
        game=f"{TOYS}:Recall-v0", steps="15k", run_dir=tmp_path, **settings, **sizes, **SERIAL
    )
    assert joyride.load(tmp_path, [str(TOYS)]).evaluate(episodes=100)["mean"] > 0.9


@pytest.mark.parametrize("workers", [{"actors": 1, "trainers": 1}, {"actors": 3, "trainers": 2}])
def test_the_ratio_of_learning_to_acting_does_not_follow_the_workers(workers, tmp_path):
    settings = {"method": "replay", "epochs": 3}
    joyride.train(game="CartPole", steps="3k", run_dir=tmp_path, **settings, **TINY, **workers)
    state = learned(tmp_path)
    samples = state["optimizer"][0]["step"] * TINY["minibatch"]
    assert samples.item() / state["steps"] == pytest.approx(3, rel=0.02)


def test_a_resumed_run_refills_its_buffer_before_it_learns(tmp_path):
    settings = TINY | SERIAL | {"game": "CartPole", "epochs": 1}
    before = learned(joyride.train(steps=5000, run_dir=tmp_path, **settings))
    waited = learned(joyride.train(steps=5300, run_dir=tmp_path, resume=True))
    assert waited["steps"] > before["steps"]
    assert waited["version"] == before["version"]
    went_on = learned(joyride.train(steps=6500, run_dir=tmp_path, resume=True))
    assert went_on["version"] > before["version"]


@pytest.mark.parametrize(
    ("given", "method"),
    [
        ({"game": "Breakout"}, "replay"),
        ({"game": "Breakout", "entropy": 0.02}, "ppo"),
        ({"game": "CartPole-v1"}, "ppo"),
    ],
)
def test_auto_picks_it_for_atari_unless_ppo_is_being_tuned(given, method):
    assert resolve(given).config.run.method == method


@pytest.mark.parametrize("method", ["ppo", "replay"])
def test_auto_goes_on_with_the_method_whose_weights_it_starts_from(method, tmp_path):
    joyride.train(game="Pong", steps=64, run_dir=tmp_path, **TINY, **SERIAL | {"method": method})
    assert resolve({"game": "Pong", "init": str(tmp_path)}).config.run.method == method


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"game": "Pendulum-v1"}, "needs a choice of actions"),
        ({"game": "CartPole-v1", "player_view": True}, "player_view needs pictures"),
        ({"game": "Pong", "method": "ppo", "player_view": True}, "is for replay, and not for ppo"),
        ({"game": "CartPole-v1", "sequence": 64}, r"sequence \(64\) must not exceed"),
    ],
)
def test_what_it_cannot_learn_is_refused(settings, reason, tmp_path):
    with pytest.raises(UserError, match=reason):
        joyride.train(run_dir=tmp_path / "run", **TINY, **SERIAL | settings)
