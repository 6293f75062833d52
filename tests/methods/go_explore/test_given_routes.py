"""--from-route, and --profile none."""

import json

import pytest
from PIL import Image

import joyride
from helpers import TINY, summary
from joyride.cli import main
from joyride.config import UserError
from joyride.envs.profiles import Montezuma
from joyride.runtime.records import checkpoints
from joyride.runtime.settings.resolve import resolve

SERIAL = TINY | {"single_process": True, "clip_every": 0}
CROSSING = {"game": "Freeway", "actions": [1] * 60}


def test_a_route_is_taught_with_no_search_and_resumes_without_its_file(tmp_path, capsys):
    path, run = tmp_path / "my route.json", tmp_path / "run"
    path.write_text(json.dumps(CROSSING | {"game": "ALE/Freeway-v5"}), encoding="utf-8-sig")
    joyride.train(game="freeway", from_route=path, steps=200, run_dir=run, **SERIAL)
    path.unlink()
    joyride.train(run_dir=run, resume=True, steps=summary(run)["steps"] + 64, search_share=0)
    taught = checkpoints.load(checkpoints.find(run))[1]["curriculum"]["actions"]
    assert set(taught) == {1}
    assert summary(run)["search"]["iterations"] == 0
    assert summary(run)["search"]["best_score"] >= 1
    assert summary(run)["aids"] == ["restored states", "RAM", "a given route"]
    main(["play", f"--checkpoint={run}", "--json", "--episodes=1", "--max-frames=100"])
    assert "training used restored states, RAM, a given route" in capsys.readouterr().err


@pytest.mark.usefixtures("unexamined")
@pytest.mark.parametrize(
    ("route", "reason"),
    [
        (CROSSING | {"game": "Pong"}, "for Pong, not for Freeway"),
        (CROSSING | {"frame_skip": 3}, "frame_skip is 3 in"),
        (CROSSING | {"actions": [1, 3]}, "has action 3"),
        (CROSSING | {"actions": [0] * 9}, "never scores"),
        (CROSSING | {"actions": 200}, "not a route"),
        (CROSSING | {"actions": ["UP"]}, "not a route"),
        (CROSSING | {"version": 2}, "newer Joyride"),
        ([1, 1], "not a route"),
    ],
)
def test_a_route_that_cannot_be_taught_is_refused_with_the_reason(route, reason, tmp_path):
    (path := tmp_path / "route.json").write_text(json.dumps(route))
    with pytest.raises(UserError, match=reason):
        joyride.train(game="Freeway", from_route=path, steps=9, run_dir=tmp_path / "run", **SERIAL)
    assert not (tmp_path / "run").exists()


@pytest.mark.usefixtures("unexamined")
def test_profile_none_leaves_nothing_of_the_built_in_one(tmp_path, monkeypatch):
    monkeypatch.setattr(Montezuma, "__init__", lambda _: pytest.fail("the profile was made"))
    settings = {"game": "MontezumaRevenge", "profile": "none"}
    assert "a profile" not in resolve(settings).aids()
    joyride.train(run_dir=tmp_path, steps=500, **SERIAL, **settings | {"profile": "None"})
    assert summary(tmp_path)["search"]["rooms"] == 0


def test_a_search_with_no_profile_finds_one_and_keeps_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("joyride.methods.go_explore.search.search.FIRST_DISCOVERY", 3000)
    monkeypatch.setattr("joyride.methods.go_explore.search.search.JOB_SIZE", 6)
    joyride.train(game="PrivateEye", method="search", steps="6k", run_dir=tmp_path, **SERIAL)
    assert "x 63" in capsys.readouterr().out
    before = summary(tmp_path)["search"]
    assert before["rooms"] > 2
    colours = {colour for _, colour in Image.open(tmp_path / "map.png").getcolors(2**24)}
    assert (0x4F, 0xD1, 0xFF) in colours
    joyride.train(run_dir=tmp_path, resume=True, steps=summary(tmp_path)["steps"] + 100)
    assert "Found" not in capsys.readouterr().out
    assert summary(tmp_path)["search"]["rooms"] >= before["rooms"]


@pytest.mark.usefixtures("unexamined")
def test_an_archive_that_was_made_with_a_profile_needs_one(tmp_path):
    settings = {"game": "MontezumaRevenge", "steps": 100} | SERIAL
    first = joyride.train(method="search", run_dir=tmp_path / "a", **settings)
    with pytest.raises(UserError, match="made with a profile"):
        joyride.train(from_search=first, profile="none", run_dir=tmp_path / "b", **settings)
