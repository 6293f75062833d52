"""--from-route, and --profile none."""

import json
import random

import pytest
from PIL import Image

import joyride
from helpers import TINY, call, summary
from joyride.config import GameConfig, UserError
from joyride.envs import make_exact_game
from joyride.envs.profiles import Montezuma
from joyride.methods.go_explore.robustify.found_profile import FoundProfile
from joyride.methods.go_explore.routes import follow
from joyride.runtime.records import checkpoints
from joyride.runtime.settings.resolve import resolve
from searching import searched

SERIAL = TINY | {"single_process": True, "clip_every": 0}
CROSSING = {"game": "Freeway", "actions": [1] * 200}


def test_a_route_is_taught_with_no_search_and_resumes_without_its_file(tmp_path):
    path, run = tmp_path / "my route.json", tmp_path / "run"
    path.write_text(json.dumps(CROSSING | {"game": "ALE/Freeway-v5"}), encoding="utf-8-sig")
    joyride.train(game="freeway", from_route=path, steps="60k", time=5, run_dir=run, **SERIAL)
    path.unlink()
    joyride.train(run_dir=run, resume=True, steps=summary(run)["steps"] + 64, search_share=0)
    taught = checkpoints.load(checkpoints.find(run))[1]["curriculum"]["actions"]
    assert set(taught) == {1}
    assert summary(run)["search"]["iterations"] == 0
    assert summary(run)["search"]["best_score"] >= 1
    assert summary(run)["aids"] == ["restored states", "RAM", "a given route"]
    played = call("play.py", tmp_path, checkpoint=run, json=True, episodes=1, max_frames=100)
    assert "training used restored states, RAM, a given route" in played.stderr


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


def test_profile_none_leaves_nothing_of_the_built_in_one(tmp_path, monkeypatch):
    monkeypatch.setattr(Montezuma, "__init__", lambda _: pytest.fail("the profile was made"))
    settings = {"game": "MontezumaRevenge", "profile": "none"}
    method = resolve(settings)
    assert (method.settings.cells, method.config.learner.glimpse) == ("pixels", False)
    joyride.train(run_dir=tmp_path, steps=500, **SERIAL, **settings | {"profile": "None"})
    assert summary(tmp_path)["search"]["rooms"] == 0


def test_a_game_with_no_profile_gets_a_map_of_the_rooms_that_were_found(tmp_path):
    actions = searched(9000, "PrivateEye", cells="pixels").verify().actions
    (path := tmp_path / "route.json").write_text(
        json.dumps({"game": "PrivateEye", "actions": [*actions]})
    )
    joyride.train(game="PrivateEye", from_route=path, steps=64, run_dir=tmp_path / "run", **SERIAL)
    colours = {c for _, c in Image.open(tmp_path / "run/map.png").getcolors(2**24)}
    assert {(0x4F, 0xD1, 0xFF), (0xFF, 0xE1, 0x4D)} <= colours


def test_found_bytes_put_the_player_where_the_profile_does():
    rules = GameConfig("MontezumaRevenge")
    rng = random.Random(0)
    actions = b"".join(bytes([rng.randrange(6)]) * 8 for _ in range(60))
    found = FoundProfile(3, (42, 43), make_exact_game(rules), actions)
    errors = [
        abs(ours - theirs)
        for t in follow(make_exact_game(rules), Montezuma(), actions)
        if t.position and not t.dying
        for ours, theirs in zip(found.position(t.game.ram()), t.position, strict=True)
    ]
    assert len(errors) > 50
    assert max(errors) < 14
