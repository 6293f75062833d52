"""What every release has stored still opens, whole."""

import json
import shutil
from pathlib import Path

import pytest
import torch

import joyride
from helpers import AWKWARD, TINY, summary
from joyride.cli import main
from joyride.methods.preferences.labels import Labels
from joyride.runtime.records import checkpoints
from joyride.runtime.settings.values import read_toml

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.go_explore
@pytest.mark.parametrize("sample", ["format-1", "format-2", "format-2-ram"])
def test_a_go_explore_run_plays_and_resumes(sample, tmp_path, capsys):
    run = shutil.copytree(SAMPLES / sample, tmp_path / "run")
    raw = torch.load(checkpoints.find(run))
    assert read_toml(run / "config.toml")["game"] == raw["settings"]["game"]
    main(["play", f"--checkpoint={run}", "--route", "--json"])
    route = json.loads((run / "route.json").read_text())
    assert json.loads(capsys.readouterr().out) == {"route_score": route["score"]}
    main(["play", f"--checkpoint={run}", "--json", "--episodes=1", "--max-frames=2000"])
    assert len(json.loads(capsys.readouterr().out)["scores"]) == 1

    steps = checkpoints.steps_in(raw) + 100
    still = {"learning_rate": 1e-9, "search_share": 0, "evaluations": 0}
    joyride.train(run_dir=run, resume=True, steps=steps, **still)
    after = checkpoints.load(checkpoints.find(run))[1]
    assert summary(run)["search"]["cells"] == len(raw["search"]["cells"]["links"])
    assert after["learner"]["steps"] > raw["learner"]["steps"] > 0
    for number, moments in raw["learner"]["optimizer"].items():
        assert after["learner"]["optimizer"][number]["step"] > moments["step"]
        assert after["learner"]["optimizer"][number]["exp_avg"].shape == moments["exp_avg"].shape
    weights = {name.removeprefix("encoder."): w for name, w in after["learner"]["policy"].items()}
    for name, before in raw["learner"]["policy"].items():
        if "pixels" not in name:
            assert torch.allclose(
                weights[name.removeprefix("encoder.").replace("glimpse.", "attention.")],
                before,
                atol=1e-6,
            )


@pytest.mark.go_explore  # whose settings every run of format 2 stored
@pytest.mark.parametrize("sample", ["format-2-rnd", "format-2-preferences"])
def test_a_run_with_a_reward_model_plays_and_resumes(sample, tmp_path):
    run = shutil.copytree(SAMPLES / sample, tmp_path / "run")
    raw = torch.load(checkpoints.find(run))
    assert joyride.load(run).evaluate(episodes=2)["mean"] > 7
    joyride.train(run_dir=run, resume=True, steps=raw["learner"]["steps"] + 1)
    after = checkpoints.load(checkpoints.find(run))[1]
    assert after["learner"]["version"] == raw["learner"]["version"] + 1
    assert after["rewards"].keys() == raw["rewards"].keys()
    assert (
        (run / "episodes.csv")
        .read_text()
        .startswith((SAMPLES / sample / "episodes.csv").read_text())
    )


def test_a_picture_that_format_2_took_for_a_vector_is_still_one(tmp_path):
    small = TINY | {"single_process": True, "allow": str(AWKWARD), "run_dir": tmp_path}
    joyride.train(game=f"{AWKWARD}:FourChannels-v0", flatten=True, steps=64, **small)
    shutil.move(checkpoints.find(tmp_path), tmp_path / "old.pt")
    old = torch.load(tmp_path / "old.pt") | {"version": 2}
    del old["settings"]["flatten"]
    old["settings"]["device"] = "mps"
    torch.save(old, tmp_path / "old.pt")
    assert not joyride.load(tmp_path / "old.pt", str(AWKWARD)).spec.visual


def test_labels(tmp_path):
    about = "Pong, 6 actions, 8 steps of (1, 36, 36)"
    labels = Labels(tmp_path / "labels.db", about, SAMPLES / "labels-1.db")
    assert len(labels.verdicts()) == 3
    assert [clip.frames.shape for clip in labels.clips(3)] == [(9, 1, 36, 36)] * 2
