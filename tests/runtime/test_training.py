import csv
import shutil

import pytest
import torch
from PIL import Image

import joyride
from helpers import TINY, call, curve, summary
from joyride.config import UserError
from joyride.runtime.records import checkpoints

SERIAL = TINY | {"game": "Pong", "single_process": True, "max_frames": 200}


def learned(run):
    return checkpoints.load(checkpoints.find(run))[1]["learner"]


def same_weights(a, b):
    return all(torch.equal(a["policy"][name], b["policy"][name]) for name in a["policy"])


def test_a_run_leaves_its_records(pong):
    result = summary(pong)
    with (pong / "episodes.csv").open() as file:
        games = list(csv.DictReader(file))
    assert 4000 <= result["steps"] < 4500
    assert result["steps_per_second"] > result["steps"] / result["seconds"]  # start-up is left out
    assert len(games) == result["episodes"] >= 20
    assert {(game["actor"], game["length"]) for game in games} == {("0", "100"), ("1", "100")}
    assert result["training_score"] == pytest.approx(
        sum(float(g["score"]) for g in games[-20:]) / 20
    )
    for tag in ("game/score", "losses/kl", "learner/lag", "waits/predictor_ms", "system/memory_mb"):
        assert curve(pong, tag)
    output = (pong.parent.parent / "stdout").read_text()
    assert "Pong: 6 actions, 4 frames a step, 84x84 gray, 4 stacked, sticky actions 0.25" in output
    assert "\x1b" not in output


def test_resuming_continues_optimizer_counters_and_curves(pong, tmp_path):
    run = shutil.copytree(pong, tmp_path / "runs" / "pong")
    result = call("train.py", tmp_path, resume=True, steps=5000)
    assert result.returncode == 0, result.stderr
    before, after = learned(pong), learned(run)
    assert 5000 <= after["steps"] < 5500
    assert after["optimizer"][0]["step"] >= before["optimizer"][0]["step"] + 40
    assert summary(run)["seconds"] > summary(pong)["seconds"]
    assert (run / "episodes.csv").read_text().startswith((pong / "episodes.csv").read_text())
    old, new = curve(pong, "learner/rate"), curve(run, "learner/rate")
    assert new[: len(old)] == old
    assert sorted({step for step, _ in new}) == [step for step, _ in new]
    assert 0 < new[len(old)][1] < 0.55 * old[0][1]  # a fifth of the new budget was left


def test_a_single_process_repeats_bit_for_bit_also_from_its_config(tmp_path):
    first = joyride.train(steps=200, run_dir=tmp_path / "a", **SERIAL)
    again = joyride.train(config=first / "config.toml", run_dir=tmp_path / "b")
    other = joyride.train(steps=200, run_dir=tmp_path / "c", seed=1, **SERIAL)
    assert same_weights(learned(first), learned(again))
    assert not same_weights(learned(first), learned(other))


def test_a_clip_is_saved_as_a_gif(tmp_path):
    small = {"group_size": 1, "frame_size": 36, "method": "ppo"}
    joyride.train(steps=2500, run_dir=tmp_path, clip_every=0.1, **SERIAL | small)
    with Image.open(next((tmp_path / "clips").iterdir())) as gif:
        assert gif.size == (160, 210)
        assert gif.n_frames > 100


def test_init_starts_a_new_run_from_trained_weights(pong, tmp_path):
    start = SERIAL | {"steps": 64, "learning_rate": 1e-9, "init": pong}
    for game in ("Pong", "Breakout"):
        new = learned(joyride.train(**start | {"game": game}, run_dir=tmp_path / game))
        assert new["steps"] < 200
        assert torch.allclose(
            new["policy"]["encoder.dense.weight"],
            learned(pong)["policy"]["encoder.dense.weight"],
            atol=1e-6,
        )
    with pytest.raises(UserError, match="model is"):
        joyride.train(**start, model="impala", run_dir=tmp_path / "c")


def test_a_new_run_never_overwrites_an_old_one(pong):
    with pytest.raises(UserError, match="holds a run"):
        joyride.train(steps=64, run_dir=pong, **SERIAL)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_says_so():
    with pytest.raises(UserError, match="no such GPU"):
        joyride.train(game="Pong", device="cuda")


@pytest.mark.gpu
def test_a_gpu_run_adds_actors_as_it_goes_and_plays_on_the_cpu(tmp_path):
    settings = TINY | {"device": "cuda", "start_actors": 1, "trial_time": 0.5, "log_every": 0.2}
    run = joyride.train(game="Pong", steps="15k", run_dir=tmp_path, **settings)
    assert max(count for _, count in curve(run, "workers/actors")) > 1
    agent, blank = joyride.load(run), torch.zeros(4, 84, 84, dtype=torch.uint8)
    assert learned(run)["version"] > 100
    assert agent.consider(blank.numpy()).values.item() < 0  # it has learned that it mostly loses
