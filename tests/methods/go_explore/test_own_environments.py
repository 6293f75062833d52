"""Searching a Gymnasium environment, and teaching what was found."""

import json

import gymnasium
import pytest

import joyride
from helpers import TINY, TOYS, VAULT, summary
from joyride.cli import main
from joyride.config import UserError
from joyride.envs.plugins import load_module
from joyride.runtime.records import checkpoints

SERIAL = {"single_process": True, "device": "cpu", "hold": 0.5}
LOCK = f"{TOYS}:Lock-v0"


def test_the_example_is_searched_and_its_route_replays_on_gymnasium(tmp_path):
    # In one process a search repeats for its seed.
    joyride.train(
        game=VAULT, method="search", steps="150k", run_dir=tmp_path / "run", single_process=True
    )
    route = json.loads((tmp_path / "run/route.json").read_text())
    load_module(VAULT.rpartition(":")[0])
    env = gymnasium.make("Vault-v0")
    env.reset(seed=0)
    *_, (_, reward, terminated, _, _) = map(env.step, route["actions"])
    assert (reward, terminated, route["score"]) == (1, True, 1)


@pytest.mark.parametrize("name", ["Lock-v0", "Lamps-v0"])
def test_a_copied_environment_whose_only_reward_ends_it_is_taught(name, tmp_path, capsys):
    sizes = {"batch": 256, "minibatch": 128, "frame_size": 36, "frame_stack": 1, "scenes": 1}
    settings = {"method": "go-explore", "steps": "16k", "learning_rate": 2e-3}
    joyride.train(game=f"{TOYS}:{name}", run_dir=tmp_path, **SERIAL, **sizes, **settings)
    assert joyride.load(tmp_path, allow=[str(TOYS)]).evaluate(20)["mean"] >= 0.8
    main(["compare", str(tmp_path), f"--plot={tmp_path}/plot.png"])
    assert "go-explore used restored states." in capsys.readouterr().out


def test_no_pickled_state_is_stored_and_the_search_resumes_whole(tmp_path):
    joyride.train(game=LOCK, method="search", steps=4000, run_dir=tmp_path, **SERIAL)
    stored = checkpoints.load(checkpoints.find(tmp_path, "search"))[1]["search"]
    assert len(stored["cells"]["states"]["data"]) == len(stored["first_state"]) == 0
    before = summary(tmp_path)["search"]
    joyride.train(run_dir=tmp_path, resume=True, steps=1, allow=[str(TOYS)])
    assert summary(tmp_path)["search"] == before
    assert (before["best_score"], before["cells"]) >= (1, 12)


def test_the_users_function_gives_the_cells_and_needs_leave_to_be_imported(tmp_path):
    (tmp_path / "halves.py").write_text("def cell(observation):\n    return observation[0] > 0, 1")
    function, run = f"{tmp_path}/halves.py:cell", tmp_path / "run"
    settings = {"game": "CartPole-v1", "cell_function": function, "steps": 3000}
    joyride.train(run_dir=run, **SERIAL, **settings)
    assert 3 <= summary(run)["search"]["cells"] <= 4  # with the start, and an end
    assert joyride.load(run).evaluate(1)["mean"] > 0
    with pytest.raises(UserError, match=r"--allow .*halves"):
        joyride.train(run_dir=run, resume=True)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"game": f"{TOYS}:Dice-v0"}, "does not play the same.*np_random"),
        ({"game": LOCK, "cell_function": f"{TOYS}:wordy"}, "could not convert string"),
        ({"game": LOCK, "cell_function": f"{TOYS}:nothing"}, "has no nothing"),
        ({"game": LOCK, "cells": "pixels"}, "cells are observation"),
        ({"game": "Pong", "cells": "observation"}, "cells are observation"),
        ({"game": "Pong", "cell_function": f"{TOYS}:wordy"}, "only for gym"),
    ],
)
def test_what_cannot_be_searched_is_refused_with_the_reason(settings, reason, tmp_path):
    with pytest.raises(UserError, match=reason):
        joyride.train(method="go-explore", steps=9, run_dir=tmp_path / "run", **TINY, **settings)
    assert not (tmp_path / "run").exists()
