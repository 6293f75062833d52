import json
import shutil

import ale_py
import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
import torch
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation
from PIL import Image

import joyride
from helpers import TINY, call
from joyride.cli import main

gym.register_envs(ale_py)


def test_the_exported_policy_gets_the_same_scores_on_stock_gymnasium(tmp_path, monkeypatch, capsys):
    settings = {"steps": 200, "temperature": 0.5, "single_process": True, "sticky": 0}
    joyride.train(game="SpaceInvaders", run_dir=tmp_path / "runs/a", **TINY, **settings)
    monkeypatch.chdir(tmp_path)
    main(["play", "--checkpoint=best", "--export=policy.pt2"])
    capsys.readouterr()
    main(["play", "--json", "--episodes=3", "--seed=5", "--noops=30", "--max-frames=1600"])
    played = capsys.readouterr().out

    policy = torch.export.load(tmp_path / "policy.pt2").module()
    make = {"frameskip": 1, "max_num_frames_per_episode": 1600}
    envs = [gym.make("ALE/SpaceInvaders-v5", **make) for _ in range(3)]
    envs = [FrameStackObservation(AtariPreprocessing(env, noop_max=30), 4) for env in envs]
    seen, scores = {i: env.reset(seed=5 + i)[0] for i, env in enumerate(envs)}, [0, 0, 0]
    assert policy(torch.from_numpy(seen[0][None])).shape == (1, 6)
    torch.manual_seed(5)
    while seen:
        logits = policy(torch.from_numpy(np.stack(list(seen.values()))))
        actions = torch.distributions.Categorical(logits=logits).sample()
        for i, action in zip(list(seen), actions.tolist(), strict=True):
            seen[i], reward, over, cut, _ = envs[i].step(action)
            scores[i] += reward
            if over or cut:
                del seen[i]
    assert len(set(scores)) > 1
    expected = {"mean": sum(scores) / 3, "median": sorted(scores)[1], "scores": sorted(scores)}
    assert json.loads(played) == expected


def test_render_without_a_display_records_and_says_where(pong, tmp_path):
    run = shutil.copytree(pong, tmp_path / "runs" / "ça va")
    result = call("play.py", tmp_path, checkpoint="latest", render=True, max_frames=200)
    assert "Recorded runs/ça va/play.mp4" in result.stderr
    assert imageio_ffmpeg.count_frames_and_secs(run / "play.mp4")[0] == 50


def test_a_gif_shows_the_game_in_its_own_colours(pong, tmp_path):
    main(["play", f"--checkpoint={pong}", f"--record={tmp_path}/new/a.GIF", "--max-frames=400"])
    with Image.open(tmp_path / "new/a.GIF") as gif:
        gif.seek(gif.n_frames - 1)
        assert gif.n_frames > 50
        assert gif.convert("RGB").getpixel((3, 100)) == (144, 72, 17)


@pytest.mark.parametrize(
    ("flag", "message"),
    [("--record=a.avi", ".gif or .mp4"), ("--route", "no search"), ("--episodes=0", "episodes")],
)
def test_wrong_options_are_refused(pong, flag, message):
    with pytest.raises(SystemExit, match=message):
        main(["play", f"--checkpoint={pong}", flag])


def test_python_can_load_a_policy_and_act(pong):
    agent, blank = joyride.load(pong), np.zeros((4, 84, 84), np.uint8)
    assert len({agent.act(blank, greedy=True) for _ in range(30)}) == 1
    assert {agent.act(blank) for _ in range(100)} > {agent.act(blank, greedy=True)}
    with pytest.raises(ValueError, match=r"uint8 \(4, 84, 84\)"):
        agent.act(blank / 255)
