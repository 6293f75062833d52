"""The methods in examples/, run as a user runs them."""

import json
import shutil
import tomllib

import pytest
import torch

import joyride
from helpers import ROOT, TINY, call, curve, summary
from joyride.cli import main
from joyride.config import UserError
from joyride.runtime.records import checkpoints

SERIAL = {"game": "CartPole-v1", "single_process": True, "device": "cpu", "log_every": 0.1}


def example(name):
    return f"{ROOT}/examples/{name}"


def test_a_changed_loss_is_trained_resumed_and_played_like_any_method(tmp_path, monkeypatch):
    source = shutil.copy(example("kl_penalty.py"), tmp_path / "mine.py")
    assert len(source.read_text().splitlines()) < 30
    own = {"method": "mine.py:KLPenalty", "beta": 2, "actors": 1}
    result = call("train.py", tmp_path, game="CartPole", steps="25k", **own)
    assert result.returncode == 0, result.stderr
    result = call("train.py", tmp_path, resume=True, steps="26k", allow="mine.py", entropy=0)
    assert result.returncode == 0, result.stderr
    (run,) = (tmp_path / "runs").iterdir()
    settings = tomllib.loads((run / "config.toml").read_text())
    assert [settings[name] for name in ("beta", "epochs", "entropy", "steps")] == [2, 4, 0, 26_000]
    played = call("play.py", tmp_path, allow="mine", json=True, episodes=5)
    assert json.loads(played.stdout)["mean"] > 60  # random play gets 22
    monkeypatch.chdir(tmp_path)
    for arguments in (["play"], ["train", "--resume"]):
        with pytest.raises(SystemExit, match=r"add --allow mine\.py"):
            main(arguments)


def test_an_auxiliary_head_learns_and_can_be_added_to_trained_weights(tmp_path):
    plain = joyride.train(steps=64, run_dir=tmp_path / "plain", **SERIAL | TINY)
    method = example("reward_prediction.py:RewardPrediction")
    run = joyride.train(method=method, init=plain, steps="8k", run_dir=tmp_path / "a", **SERIAL)
    first, *_, last = (value for _, value in curve(run, "losses/reward"))
    assert last < first / 2
    joyride.load(run, example("reward_prediction.py")).export(tmp_path / "a.pt2")
    assert torch.export.load(tmp_path / "a.pt2").module()(torch.zeros(3, 4)).shape == (3, 2)


def test_a_network_is_used_exactly_as_written(tmp_path):
    method, file = example("own_network.py:TwoTowers"), example("own_network.py")
    joyride.train(method=method, width=32, steps="30k", run_dir=tmp_path, **SERIAL)
    assert summary(tmp_path)["training_score"] > 60
    from own_network import ActorCritic

    mine, observations = ActorCritic(4, 32, 2), torch.randn(3, 4)
    weights = checkpoints.load(checkpoints.find(tmp_path))[1]["learner"]["policy"]
    mine.load_state_dict({k.removeprefix("module."): v for k, v in weights.items()})
    joyride.load(tmp_path, file).export(tmp_path / "a.pt2")
    exported = torch.export.load(tmp_path / "a.pt2").module()
    assert torch.allclose(exported(observations), mine(observations)[0] / 0.5)  # the temperature
    with pytest.raises(UserError, match="width is 32"):
        joyride.train(resume=True, run_dir=tmp_path, width=8, allow=file)


MISTAKES = """
from torch import nn
from joyride.methods.ppo import PPO, PPOSettings

class Plain(PPO):
    class Settings(PPOSettings):
        weight: float = 1.0
        loud: bool = True

class Clash(PPO):
    class Settings(PPOSettings):
        seed: int = 1

class OnlyLogits(PPO):
    def network(self):
        return nn.Linear(4, 2)
"""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--method=own_mistakes:Plain", "--weight", "lots"], "weight must be a number"),
        (["--method=own_mistakes:Plain", "--wieght=2"], "Did you mean weight"),
        (["--method=own_mistakes:Clash"], "declares seed"),
        (["--method=own_mistakes:nn"], "not a subclass"),
        (["--method=own_mistakes:OnlyLogits"], r"must return logits \[2, 2\] and values"),
        (["--method=own_mistakes:Plain", "--no-loud", "--weight", "-2"], None),
    ],
)
def test_a_mistake_in_a_method_or_its_flags_is_named(flags, message, tmp_path, monkeypatch):
    (tmp_path / "own_mistakes.py").write_text(MISTAKES)
    monkeypatch.chdir(tmp_path)
    arguments = ["train", "--game=CartPole", "--steps=9", "--single-process", "--run-dir=a", *flags]
    if message:
        with pytest.raises(SystemExit, match=message):
            main(arguments)
    else:
        main(arguments)
        settings = tomllib.loads((tmp_path / "a/config.toml").read_text())
        assert (settings["weight"], settings["loud"]) == (-2, False)
