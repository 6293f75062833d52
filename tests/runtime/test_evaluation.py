import json
import os
import struct
import subprocess

import pytest

import joyride
from helpers import TINY, TOYS, call, curve, summary
from joyride.cli import main

SCORED = TINY | {"evaluations": 1}


def test_the_score_is_what_play_gives_and_the_run_says_where_it_came_from(tmp_path):
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    subprocess.run([*git, "init", "-q"], cwd=tmp_path, check=True)
    subprocess.run([*git, "commit", "-qm", "first", "--allow-empty"], cwd=tmp_path, check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], cwd=tmp_path, text=True).strip()
    settings = SCORED | {"steps": 200, "eval_games": 3, "tag": "my idea", "sticky": 0, "actors": 1}
    trained = call("train.py", tmp_path, game="Breakout", run_dir="a", max_frames=100, **settings)
    result = summary(tmp_path / "a")
    assert "over 3 games" in trained.stdout
    (evaluation,) = result["evaluations"]
    played = joyride.load(tmp_path / "a").evaluate(3)
    assert (evaluation["scores"], result["score"]) == (played["scores"], played["mean"])
    assert result["score"] > result["training_score"] == 0  # training's games were cut short
    (launch,) = result["launches"]
    assert (launch["commit"], result["tags"]) == (commit, ["my idea"])
    assert "train.py --game=Breakout" in launch["command"]


def test_evaluations_recur_and_the_last_is_within_the_time(tmp_path):
    settings = SCORED | {"evaluations": 3, "actors": 1}
    run = joyride.train(game="CartPole-v1", time=12, run_dir=tmp_path, **settings)
    result = summary(run)
    steps = [evaluation["steps"] for evaluation in result["evaluations"]]
    assert len(steps) > 1 and steps == sorted(steps) and steps[-1] == result["steps"]
    assert [step for step, _ in curve(run, "evaluation/score")] == steps
    assert result["finished"] and result["seconds"] < 12 + 2
    joyride.train(resume=True, run_dir=run)
    assert {k: summary(run)[k] for k in ("steps", "score", "evaluations")}.items() <= result.items()


def test_games_that_outlast_the_budget_are_cut_and_counted(tmp_path, capsys):
    settings = SCORED | {"max_frames": 100, "single_process": True, "eval_games": 2}
    run = joyride.train(game=f"{TOYS}:Dice-v0", time=5, frame_skip=1, run_dir=tmp_path, **settings)
    assert summary(run)["evaluations"][0]["cut"] >= 1
    assert "of which the time budget cut" in capsys.readouterr().out


def test_a_run_that_has_unlearned_ends_with_its_best_weights(tmp_path, capsys):
    (tmp_path / "perverse.py").write_text(
        "class Perverse:\n"
        "    def __init__(self, spec): pass\n"
        "    def __call__(self, unrolls): return -unrolls.rewards\n"
    )
    settings = {"game": f"{TOYS}:Switches-v0", "run_dir": tmp_path / "run", "single_process": True}
    settings |= {"group_size": 8, "unroll": 8, "batch": 128, "minibatch": 64, "device": "cpu"}
    joyride.train(steps="4k", **settings)
    run = joyride.train(
        steps="14k", resume=True, reward=f"{tmp_path}/perverse.py:Perverse", **settings
    )
    assert "Going back to best.pt" in capsys.readouterr().out
    assert summary(run)["score"] > 0.8 > 0.6 > summary(run)["training_score"]
    agents = (joyride.load(name, allow=str(TOYS)) for name in (run, run / "checkpoints/last.pt"))
    ended, last = (agent.evaluate(10)["mean"] for agent in agents)
    assert ended == summary(run)["score"] and last < 0.6


def test_play_takes_another_temperature(tmp_path, capsys):
    settings = {"group_size": 8, "unroll": 8, "batch": 128, "minibatch": 64, "device": "cpu"}
    joyride.train(
        game=f"{TOYS}:Switches-v0", steps="4k", run_dir=tmp_path, single_process=True, **settings
    )
    capsys.readouterr()
    for temperature in (0.1, 100):
        main(
            [
                "play",
                f"--checkpoint={tmp_path}",
                f"--allow={TOYS}",
                "--json",
                f"--temperature={temperature}",
            ]
        )
    cold, hot = (json.loads(line)["mean"] for line in capsys.readouterr().out.splitlines())
    assert cold > 0.95 and hot < 0.7


def wandb_records(data):
    """W&B's offline file is a LevelDB log: blocks of pieces, each after a head of seven bytes."""
    from wandb.proto.wandb_internal_pb2 import Record

    place, record = 7, b""
    while place < len(data):
        if (room := -place % 2**15) < 7:
            place += room
        _, length, kind = struct.unpack_from("<IHB", data, place)
        record, place = record + data[place + 7 : place + 7 + length], place + 7 + length
        if kind in (1, 4):
            yield Record.FromString(record)
            record = b""


def test_a_run_is_mirrored_to_wandb_under_one_name_when_resumed(tmp_path):
    env = os.environ | {
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        "HOME": str(tmp_path),
    }
    settings = SCORED | {"run_dir": "a", "single_process": True, "track": "wandb", "tag": "idea"}
    for more in ({"steps": 200}, {"steps": 400, "resume": True}):
        result = call("train.py", tmp_path, env, game="CartPole-v1", **settings, **more)
        assert result.returncode == 0, result.stderr
    files = sorted(tmp_path.glob("a/wandb/offline-run-*/*.wandb"))
    assert len(files) == 2 and files[0].name == files[1].name
    records = list(wandb_records(files[1].read_bytes()))
    logged = {
        item.nested_key[0]: json.loads(item.value_json) for r in records for item in r.history.item
    }
    assert logged["evaluation/score"] == pytest.approx(summary(tmp_path / "a")["score"])
    assert logged["steps"] == summary(tmp_path / "a")["steps"] and "losses/policy" in logged
    assert next(list(r.run.tags) for r in records if r.HasField("run")) == ["idea"]
