"""What every release has stored still opens, whole."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import joyride
from helpers import summary
from joyride.rewards.labels import Labels
from joyride.runtime import checkpoints
from joyride.runtime.cli import main
from joyride.runtime.settings import read_toml

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("version", range(1, checkpoints.VERSION + 1))
def test_a_go_explore_run_plays_and_resumes(version, tmp_path, capsys):
    run = shutil.copytree(SAMPLES / f"format-{version}", tmp_path / "run")
    raw = torch.load(checkpoints.find(run))
    assert raw["version"] == version
    assert read_toml(run / "config.toml")["game"] == raw["settings"]["game"]
    main(["play", f"--checkpoint={run}", "--route", "--json"])
    route = json.loads((run / "route.json").read_text())
    assert json.loads(capsys.readouterr().out) == {"route_score": route["score"]}
    assert len(joyride.load(run).evaluate(episodes=1)["scores"]) == 1

    steps = checkpoints.steps_in(raw) + 100
    joyride.train(run_dir=run, resume=True, steps=steps, learning_rate=1e-9, search_share=0)
    after = checkpoints.load(checkpoints.find(run))[1]
    assert summary(run)["search"]["cells"] == len(raw["search"]["cells"]["links"])
    assert after["learner"]["steps"] > raw["learner"]["steps"] > 0
    for number, moments in raw["learner"]["optimizer"].items():
        assert after["learner"]["optimizer"][number]["step"] > moments["step"]
        assert after["learner"]["optimizer"][number]["exp_avg"].shape == moments["exp_avg"].shape
    weights = {name.removeprefix("encoder."): w for name, w in after["learner"]["policy"].items()}
    for name, before in raw["learner"]["policy"].items():
        if "pixels" not in name:
            assert torch.allclose(weights[name.removeprefix("encoder.")], before, atol=1e-6)


def test_labels(tmp_path):
    about = "Pong, 6 actions, 8 steps of (1, 36, 36)"
    labels = Labels(tmp_path / "labels.db", about, SAMPLES / "labels-1.db")
    assert len(labels) == 3
    assert [clip.frames.shape for clip in labels.clips(3)] == [(9, 1, 36, 36)] * 2
