"""Files that a released Joyride stored. Add a folder for each new format; change none."""

import json
import shutil

import pytest

import joyride
from helpers import ROOT, summary
from joyride.runtime import checkpoints
from joyride.runtime.cli import main
from joyride.runtime.settings import build, read_toml


@pytest.mark.parametrize("sample", sorted((ROOT / "tests/samples").iterdir()), ids=lambda p: p.name)
def test_a_stored_run_plays_and_resumes(sample, tmp_path, capsys):
    run = shutil.copytree(sample, tmp_path / "run")
    config, before = checkpoints.load(checkpoints.find(run))
    assert build(read_toml(run / "config.toml")) == config
    main(["play", f"--checkpoint={run}", "--route", "--json"])
    score = json.loads((run / "route.json").read_text())["score"]
    assert json.loads(capsys.readouterr().out)["route_score"] == score > 0

    joyride.train(run_dir=run, resume=True, steps=checkpoints.steps_in(before) + 100)
    after = checkpoints.load(checkpoints.find(run))[1]
    assert after["learner"]["version"] > before["learner"]["version"] > 0
    assert summary(run)["search"]["cells"] >= len(before["search"]["cells"]["links"]) > 1
    assert after["curriculum"]["actions"] == before["curriculum"]["actions"] != []
