"""A user's environment trains, or is refused in one line that names the cause."""

import json
import os
import signal
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch

import joyride
from helpers import AWKWARD, NO_DISPLAY, TINY, Run, call, summary, wait_for
from joyride.config import UserError
from joyride.runtime.records import checkpoints

SERIAL = TINY | {"single_process": True, "frame_size": 36}


def train(name, folder, **settings):
    return joyride.train(game=f"{AWKWARD}:{name}-v0", run_dir=folder, **SERIAL | settings)


@pytest.fixture
def log(tmp_path, monkeypatch):
    path = tmp_path / "notes"
    path.touch()
    monkeypatch.setenv("AWKWARD_LOG", str(path))
    return lambda: path.read_text().split()


@pytest.mark.parametrize(
    ("name", "frame"),
    [
        ("Plain", (2,)), ("Widest", (2,)), ("Unbounded", (2,)), ("Torque", (2,)), ("Parts", (5,)),
        ("Camera", (1, 36, 36)),
        ("FourChannels", (4, 36, 36)), ("Stacked", (4, 36, 36)), ("FloatPicture", (1, 36, 36)),
    ],
)  # fmt: skip
def test_it_trains_and_the_agent_then_acts_in_the_environments_own_spaces(name, frame, tmp_path):
    agent = joyride.load(train(name, tmp_path, steps=128), str(AWKWARD))
    assert agent.spec.frame == frame
    env, actions = gym.make(f"{name}-v0"), []
    observation, _ = env.reset()
    for _ in range(60):
        actions.append(agent.act(observation))
        observation, reward, *_ = env.step(actions[-1])  # which asserts that it is in the space
        assert abs(reward) < 100
    assert len(np.unique(actions)) >= 3


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Film", r"looks like a picture.*--flatten"),
        ("Mission", r"\['mission'\] is a Space"), ("OldStep", "terminated, truncated, info"),
        ("OldReset", r"reset\(\) must return"), ("WrongShape", "does not fit"),
        ("NoReward", "NoneType"), ("NeedsPackage", "a_package_that_is_missing"),
    ],
)  # fmt: skip
def test_it_is_refused_at_once_in_one_line(name, cause, tmp_path):
    with pytest.raises(UserError, match=cause) as refusal:
        train(name, tmp_path / "run")
    assert "\n" not in str(refusal.value)
    assert not (tmp_path / "run").exists()


@pytest.mark.filterwarnings("ignore:.*out of date")
def test_a_built_in_environment_whose_package_is_missing_is_refused():
    with pytest.raises(UserError, match=r"Ant-v3.*mujoco"):
        joyride.train(game="Ant-v3", single_process=True)


@pytest.mark.parametrize(
    ("name", "cause", "single_process"),
    [
        ("NanReward", "nan as a reward", False),
        ("HugeReward", r"1e\+39 as a reward", True),
        ("InfSeen", "inf as number 1 of an observation", True),
    ],
)
def test_a_number_that_is_not_finite_ends_the_run_with_good_weights(
    name, cause, single_process, tmp_path
):
    with pytest.raises(UserError, match=rf"{name}-v0: step\(\) returned {cause}"):
        train(name, tmp_path, single_process=single_process, actors=1)
    learner = checkpoints.load(checkpoints.find(tmp_path))[1]["learner"]
    assert learner["version"] > 0
    assert all(tensor.isfinite().all() for tensor in learner["policy"].values())
    assert summary(tmp_path)["training_score"] == 10


def test_a_connection_error_of_the_environments_is_shown(tmp_path):
    with pytest.raises(UserError, match=r"(?s)awkward\.py.*ConnectionRefusedError"):
        train("Refused", tmp_path, single_process=False, actors=1)


def test_one_that_is_slow_to_reset_gets_fewer_games_and_is_not_taken_for_frozen(
    log, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("joyride.runtime.settings.resolve.LOADING_TIME", 3)
    sizes = {"actors": 1, "batch": 64, "minibatch": 32, "steps": 64, "frozen_after": 2}
    sizes["evaluations"] = 0
    joyride.train(game=f"{AWKWARD}:Slow-v0", run_dir=tmp_path / "run", **sizes)
    assert "Replacing" not in capsys.readouterr().out
    assert summary(tmp_path / "run")["steps"] >= 64
    assert len(log()) <= 3 + 2 * 4


def test_a_hang_up_during_a_slow_start_saves(log, tmp_path):
    with Run(tmp_path, game=f"{AWKWARD}:Slow-v0", group_size=200, batch=1600) as run:
        wait_for(log)
        os.killpg(run.process.pid, signal.SIGHUP)
        assert run.process.wait(60) == 0
    assert checkpoints.latest(run.folder)


def test_one_may_start_a_process_and_every_copy_is_closed(log, tmp_path):
    train("Parent", tmp_path / "run", steps=64, single_process=False, actors=1, group_size=1)
    joyride.load(tmp_path / "run", str(AWKWARD)).evaluate(episodes=2)
    counts = Counter(log())
    assert counts["opened"] == counts["closed"] >= 4


def test_global_random_numbers_follow_the_seed_and_the_callers_are_left_alone(tmp_path):
    def scores(name, seed):
        run = train(
            "Global", tmp_path / name, steps=2000, seed=seed, single_process=False, actors=1
        )
        return {row.split(",")[3] for row in (run / "episodes.csv").read_text().split()[1:]}

    np.random.seed(7)
    assert scores("a", 1) == scores("b", 1) != scores("c", 2)
    agent = joyride.load(tmp_path / "a", str(AWKWARD))
    assert agent.evaluate(3) == agent.evaluate(3) != agent.evaluate(3, seed=9)
    assert np.random.random() == np.random.RandomState(7).random()


def test_a_render_that_raises_costs_only_the_clips(tmp_path, capsys):
    train("Blind", tmp_path, steps=3000, single_process=False, actors=1, clip_every=0.01)
    said = capsys.readouterr().out
    assert said.count("render() raised RuntimeError: no OpenGL") == 1
    assert "Replacing" not in said


def test_its_prints_stay_out_of_the_json(tmp_path):
    train("Chatty", tmp_path, steps=64)
    env = NO_DISPLAY | {"PYTHONUNBUFFERED": ""}
    played = call("play.py", tmp_path, env, checkpoint=tmp_path, allow=AWKWARD, json=True)
    assert json.loads(played.stdout)["mean"] == 70
    assert "hello" in played.stderr


class Regularised(torch.nn.Sequential):
    def __init__(self, shape):
        nn = torch.nn
        layers = nn.Flatten(), nn.Linear(np.prod(shape), 16), nn.BatchNorm1d(16), nn.Dropout(0.5)
        super().__init__(*layers)


@pytest.mark.parametrize("name", ["Plain", "FloatPicture"])
def test_batch_norm_and_dropout_train_but_do_not_act(name, tmp_path, monkeypatch):
    modes = set()
    forward = Regularised.forward

    def spy(self, x):
        modes.add((self.training, torch.is_grad_enabled() and self[1].weight.requires_grad))
        return forward(self, x)

    monkeypatch.setattr(Regularised, "forward", spy)
    monkeypatch.setattr("joyride.networks.encoders.load_named", lambda _: Regularised)
    train(name, tmp_path, steps=128, model="json:Own", correction="vtrace", group_size=1)
    joyride.load(tmp_path, [str(AWKWARD), "json"]).evaluate(episodes=1)
    assert modes == {(True, True), (False, False)}
