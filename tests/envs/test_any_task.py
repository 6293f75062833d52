import subprocess
import sys
import tomllib
from functools import partial

import gymnasium as gym
import nbformat
import numpy as np
import pytest
from nbclient import NotebookClient

import joyride
from helpers import ROOT, TINY, TOYS, summary
from joyride.cli import main
from joyride.config import UserError

ALONE = {"single_process": True, "device": "cpu", "eval_games": 50}
SMALL = {"group_size": 8, "unroll": 8, "batch": 128, "minibatch": 64}


@pytest.mark.parametrize("kind", ["binary", "dials"])
def test_several_choices_at_once_are_learned(kind, tmp_path):
    game = {"game": f"{TOYS}:Switches-v0", "env_kwargs": {"kind": kind}}
    run = joyride.train(**game, steps="5k", run_dir=tmp_path, **ALONE, **SMALL)
    assert summary(run)["score"] > 0.9  # chance is 0.5 at most
    env = gym.make("Switches-v0", kind=kind)
    pattern, _ = env.reset(seed=0)
    assert (joyride.load(run, allow=str(TOYS)).act(pattern, greedy=True) == pattern).all()
    with pytest.raises(UserError, match="takes several"):
        joyride.train(**game, method="replay", run_dir=tmp_path / "b")


@pytest.mark.parametrize("method", ["rnd", "preferences", "a3c"])
@pytest.mark.parametrize("toy", ["Switches", "Dashboard"])
def test_other_methods_take_them_and_mixed_observations(method, toy, tmp_path):
    settings = (
        {
            "teacher": "synthetic",
            "labels": 4,
            "upfront": 0.5,
            "clip_time": 0.1,
            "warm_up": 100,
            "frame_size": 36,
        }
        | TINY
        | ALONE
    )
    run = joyride.train(
        game=f"{TOYS}:{toy}-v0", method=method, steps=300, run_dir=tmp_path, **settings
    )
    assert summary(run)["steps"] >= 300


def test_a_picture_and_a_number_are_seen_together(tmp_path, capsys):
    game = {"game": f"{TOYS}:Dashboard-v0", "frame_size": 36}
    run = joyride.train(**game, steps="4k", run_dir=tmp_path, **ALONE, **SMALL)
    assert "36x36 gray, 2 numbers" in capsys.readouterr().out
    assert summary(run)["score"] > 0.9  # either alone gives 0.5


def test_arguments_and_wrappers_are_kept_in_the_config_and_played_with(tmp_path, capsys):
    flags = [f"--game={TOYS}:Switches-v0", "--env-kwargs", "kind=dials", "prize=0", "--steps=100"]
    flags += [f"--wrapper={TOYS}:Bonus(extra=7)", f"--wrapper={TOYS}:Bonus", "--single-process"]
    main(["train", *flags, f"--run-dir={tmp_path}/a"])
    stored = tomllib.loads((tmp_path / "a/config.toml").read_text())
    assert stored["env_kwargs"] == {"kind": "dials", "prize": 0}
    main(["train", f"--config={tmp_path}/a/config.toml", f"--run-dir={tmp_path}/b"])
    main(["train", "--resume", f"--run-dir={tmp_path}/b", "--steps=3k", f"--allow={TOYS}"])
    assert summary(tmp_path / "a")["score"] == summary(tmp_path / "b")["score"] == 8
    assert joyride.load(tmp_path / "b", allow=str(TOYS)).evaluate(2)["mean"] == 8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"env_kwargs": "size"}, "NAME=VALUE"),
        ({"env_kwargs": {"size": None}}, "TOML can hold"),
        ({"env_kwargs": {"size": 1}}, "unexpected keyword argument 'size'"),
        ({"wrapper": f"{TOYS}:Bonus(extra=open('x'))"}, "plain values"),
        ({"game": "Pong", "env_kwargs": {"size": 1}}, "only for gym"),
        ({"game": gym.make("CartPole-v1")}, "function that makes"),
        ({"game": lambda: 3}, "must give a gymnasium.Env"),
    ],
)
def test_wrong_ones_are_refused(settings, message, tmp_path):
    with pytest.raises(UserError, match=message):
        joyride.train(**{"game": "CartPole-v1"} | settings, run_dir=tmp_path, **ALONE)


def test_a_checkpoints_wrapper_is_not_imported_without_leave(tmp_path):
    wrapper = "gymnasium.wrappers:TimeLimit(max_episode_steps=3)"
    run = joyride.train(
        game="CartPole-v1", wrapper=wrapper, steps=64, run_dir=tmp_path, **TINY | ALONE
    )
    with pytest.raises(UserError, match=r"--allow gymnasium\.wrappers"):
        joyride.load(run)


def test_each_run_keeps_the_function_that_it_was_given(tmp_path):
    def make(steps):
        return gym.make("CartPole-v1", max_episode_steps=steps)

    settings = {"steps": 64} | TINY | ALONE
    runs = [
        joyride.train(game=partial(make, n), run_dir=tmp_path / str(n), **settings) for n in (2, 3)
    ]
    assert [joyride.load(run).evaluate(1)["mean"] for run in runs] == [2, 3]
    assert summary(runs[0])["code"] != summary(runs[1])["code"]
    moved = runs[0].rename(tmp_path / "moved")
    with pytest.raises(UserError, match=r"joyride\.load\(run, game=\.\.\.\)"):
        joyride.load(moved)
    assert joyride.load(moved, game=partial(make, 4)).evaluate(1)["mean"] == 4


CELL = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
import gymnasium as gym, joyride

class Guess(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.cue = int(self.np_random.integers(3))
        return self.cue, {{}}

    def step(self, action):
        return self.cue, float(action == self.cue), True, False, {{}}

settings = dict(steps="3k", actors=1, device="cpu", **{SMALL})
"""


def test_a_notebook_trains_an_environment_from_a_cell(tmp_path):
    train = "run = joyride.train(game=lambda: Guess(), **settings)"
    cells = [CELL, train, "joyride.load(run).evaluate()['mean']"]
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    NotebookClient(notebook, timeout=200, resources={"metadata": {"path": tmp_path}}).execute()
    assert float(notebook.cells[-1].outputs[0]["data"]["text/plain"]) > 0.9
    assert summary(next(tmp_path.glob("runs/*")))["score"] > 0.8


def test_a_script_with_no_guard_trains_what_it_registers_with_its_own_role(tmp_path):
    (tmp_path / "script.py").write_text(f"""{CELL}
from joyride.actors.tasks import Role
from joyride.methods.ppo import PPO

class Loud(Role):
    def start(self, actor):
        actor.report("an actor has my role")

class Mine(PPO):
    def role(self):
        return Loud()

print("the script runs")
gym.register("Guess-v0", "__main__:Guess")
joyride.train(game="Guess-v0", method=Mine, run_dir="run", **settings)
""")
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.count("the script runs") == printed.count("an actor has my role") == 1
    assert summary(tmp_path / "run")["score"] > 0.8


def test_minigrid_is_taken_as_it_is_and_its_mission_is_seen(tmp_path):
    game = "minigrid:MiniGrid-DoorKey-5x5-v0"
    run = joyride.train(game=game, steps=64, run_dir=tmp_path, **TINY | ALONE)
    agent, (seen, _) = joyride.load(run, allow="minigrid"), gym.make(game).reset(seed=0)
    frames = []
    for mission in (seen["mission"], "go to the red door"):
        assert agent.act(seen | {"mission": mission}) in range(7)
        frames.append(agent._game.frame.copy())
    assert not np.array_equal(*frames)
