import json
import os
import subprocess
import sys
from types import SimpleNamespace

import ale_py
import gymnasium as gym
import pytest
from PIL import Image

import joyride
from helpers import ROOT, TINY, call, curve, summary
from joyride.cli import main
from joyride.config import GameConfig, UserError
from joyride.envs import make_exact_game
from joyride.envs.profiles import PROFILES
from joyride.methods.go_explore.cells import PixelCells, RamCells
from joyride.methods.go_explore.routes import Route, follow
from joyride.methods.go_explore.search.refit import FEW, MANY, WINDOW, Refit
from joyride.methods.go_explore.search.verify import Verifier
from joyride.methods.go_explore.trail import Tracker
from joyride.runtime.records import checkpoints
from searching import searched

gym.register_envs(ale_py)
MONTEZUMA = GameConfig("MontezumaRevenge")


@pytest.fixture(scope="module")
def search():
    return searched(12_000)


def essentials(search):
    cells = search.archive.cells.values()
    return [
        (c.key, c.trail, c.place, c.route.actions(), c.seen, c.chosen, c.fruitless) for c in cells
    ]


def test_cells_are_alive_and_are_where_their_routes_lead(search):
    for cell in list(search.archive.cells.values())[1::40]:
        game = make_exact_game(MONTEZUMA)
        *_, end = follow(game, search.profile, cell.route.actions())
        assert (search.cells.key(end), end.trail(), game.lives()) == (cell.key, cell.trail, 6)


@pytest.mark.parametrize(("room", "cells"), [(1, 4), (12, 16)])
def test_waiting_makes_more_cells_in_a_room_of_gates(room, cells):
    ram, keys = bytearray(128), set()
    ram[3], ram[86] = room, 255
    game = SimpleNamespace(ram=lambda: ram, lives=lambda: 5)
    tracker = Tracker(game, PROFILES["MontezumaRevenge"]())
    for ram[0] in range(0, 256, 4):
        tracker.note(0)
        keys.add(RamCells().key(tracker))
    assert len(keys) == cells


def test_an_archive_loads_whole_and_is_rebuilt_when_its_states_are_foreign(search):
    stored = search.state()
    loaded = searched(0, stored=stored)
    stored["fingerprint"] = stored["fingerprint"] | {"emulator": "ale-py 0.1"}
    stored["cells"]["states"]["data"][:] = 0
    rebuilt = searched(0, stored=stored)
    assert (loaded.rebuilt, rebuilt.rebuilt) == (False, True)
    for other in (loaded, rebuilt):
        assert essentials(other) == essentials(search)
        for cell in list(search.archive.cells.values())[::25]:
            assert (other.picture(other.archive.cells[cell.key]) == search.picture(cell)).all()


def test_keys_are_the_same_in_every_process():
    code = "import searching\nfrom joyride.methods.go_explore.search import search\n"
    code += "search.JOB_SIZE = 4\nfor c in ('ram', 'pixels'):\n"
    code += "    print(list(searching.searched(1, cells=c).archive.cells))"
    env = os.environ | {"PYTHONPATH": f"{ROOT}:{ROOT}/tests", "PYTHONHASHSEED": "5"}
    theirs = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).splitlines()
    assert theirs == [
        str(list(searched(1, cells=kind).archive.cells)) for kind in ("ram", "pixels")
    ]


def test_a_claimed_score_that_does_not_replay_is_not_believed():
    verifier = Verifier(lambda: make_exact_game(MONTEZUMA), None)
    verifier.advance(Route(None, bytes(50)), score=1000, steps=100)
    assert verifier.best.score == 0


def test_a_stay_in_a_bonus_room_is_capped(monkeypatch):
    profile = PROFILES["MontezumaRevenge"]
    monkeypatch.setattr(profile, "in_bonus_room", lambda *_: True)
    monkeypatch.setattr(profile, "bonus_limit", 20)
    search = searched(2000)
    assert search.capped > 0
    assert max(cell.trail.steps for cell in search.archive.cells.values()) in range(15, 21)


@pytest.mark.parametrize(("rate", "sign"), [(FEW / 2, 1), (FEW * 2, 0), (MANY * 2, -1)])
def test_pixel_cells_are_refitted_to_how_fast_new_ones_come(rate, sign):
    refit = Refit(PixelCells(11, 8, 8), 0)
    for _ in range(3):
        refit.note(WINDOW, int(rate * WINDOW / 1000))
    assert (
        refit.cells()
        == {1: PixelCells(11, 8, 11), 0: PixelCells(11, 8, 8), -1: PixelCells(11, 8, 6)}[sign]
    )


def test_a_game_that_does_not_restore_exactly_is_refused(tmp_path):
    with pytest.raises(UserError, match="Qbert cannot be searched"):
        joyride.train(game="Qbert", method="search", steps=1000, run_dir=tmp_path)


@pytest.mark.usefixtures("unexamined")
def test_a_search_run_leaves_a_true_route_and_resumes(tmp_path, monkeypatch):
    run = tmp_path / "runs" / "search"
    options = {"method": "search", "selection": "counts", "log_every": 0.2}
    joyride.train(game="Asterix", steps=300, run_dir=run, **options)
    first = summary(run)["search"]
    monkeypatch.chdir(tmp_path)
    steps = summary(run)["steps"] + 700
    main(["train", "--resume", f"--steps={steps}"])
    found, route = summary(run)["search"], json.loads((run / "route.json").read_text())
    assert found["frames"] == 4 * summary(run)["steps"] >= 4 * steps
    assert found["cells"] > first["cells"]
    assert curve(run, "search/cells")[-1][1] == found["cells"]

    env = gym.make(f"ALE/{route['game']}-v5", repeat_action_probability=0)
    env.reset(seed=123)
    replayed = sum(env.step(action)[1] for action in route["actions"])
    assert replayed == route["score"] == found["best_score"] >= first["best_score"] > 0

    played = call("play.py", tmp_path, route=True, json=True, record="route.gif")
    assert json.loads(played.stdout) == {"route_score": replayed}
    for picture in (run / "search.png", tmp_path / "route.gif"):
        Image.open(picture).verify()
    with pytest.raises(SystemExit, match="--route"):
        main(["play", f"--checkpoint={run}"])


@pytest.mark.usefixtures("unexamined")
def test_a_run_with_one_game_to_a_group_learns_agrees_with_itself_and_resumes_from_best(tmp_path):
    small = TINY | {"group_size": 1, "single_process": True, "frame_size": 36, "rollout": 10}
    joyride.train(
        game="Alien", teaching="route", steps=1200, frame_skip=2, run_dir=tmp_path, **small
    )
    result, route = summary(tmp_path), json.loads((tmp_path / "route.json").read_text())
    state = checkpoints.load(checkpoints.find(tmp_path))[1]
    assert state["learner"]["version"] > 0
    assert (route["frame_skip"], route["score"]) == (2, result["search"]["best_score"])
    for name in ("best_score", "cells", "frames"):
        assert curve(tmp_path, f"search/{name}")[-1][1] == result["search"][name]

    for path in tmp_path.glob("checkpoints/[ls]*"):
        path.unlink()
    joyride.train(run_dir=tmp_path, resume=True, steps=1400)
    assert summary(tmp_path)["search"]["best_score"] >= route["score"] > 0
    assert (
        checkpoints.load(checkpoints.find(tmp_path))[1]["learner"]["version"]
        > state["learner"]["version"]
    )
