import json

import pytest

import joyride
from helpers import TINY, TOYS, summary
from joyride.cli import main
from joyride.config import UserError
from joyride.envs.names import game_name

SERIAL = {"single_process": True, "device": "cpu"}


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("cartpole", "CartPole-v1"), (" CartPole-v0", "CartPole-v0"), ("Blackjack", "Blackjack"),
        ("Blackjack-v1", "Blackjack-v1"), ("airstriker-genesis", "Airstriker-Genesis-v0"),
    ],
)  # fmt: skip
def test_names(typed, name):
    assert game_name(typed) == name


def test_cartpole_is_learned_played_recorded_and_exported(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    main(["train", "--game=CartPole-v1", "--steps=30k", "--single-process"])
    main(["play", "--json", "--record=a.gif", "--max-frames=150"])
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["mean"] > 100  # random play gets 22
    assert (tmp_path / "a.gif").stat().st_size > 5000
    joyride.load(next((tmp_path / "runs").iterdir())).export(tmp_path / "a.pt2")
    assert (tmp_path / "a.pt2").exists()


def test_continuous_actions_are_learned_from_pictures(tmp_path):
    small = {"frame_size": 36, "frame_stack": 1, "batch": 128, "minibatch": 64, "unroll": 8}
    joyride.train(game=f"{TOYS}:Aim-v0", steps="2k", run_dir=tmp_path, **small, **SERIAL)
    assert (
        joyride.load(tmp_path, [str(TOYS)]).evaluate(greedy=True)["mean"] > -10
    )  # blind: about -27


@pytest.mark.parametrize(("memory", "solved"), [("none", False), ("gru", True), ("lstm", True)])
def test_only_a_recurrent_network_solves_a_memory_task(memory, solved, tmp_path):
    sizes = {"unroll": 8, "batch": 256, "minibatch": 128, "epochs": 2}
    correction = "vtrace" if memory == "lstm" else "clip"
    joyride.train(
        game=f"{TOYS}:Recall-v0", memory=memory, correction=correction, steps="12k",
        run_dir=tmp_path, **sizes, **SERIAL,
    )  # fmt: skip
    score = joyride.load(tmp_path, [str(TOYS)]).evaluate(episodes=100)["mean"]
    assert score > 0.95 if solved else score < 0.65
    assert summary(tmp_path)["steps"] >= 12_000


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"game": f"{TOYS}:Lever-v0"}, "Tuple.*not supported"),
        ({"game": f"{TOYS}:Words-v0"}, "no fixed size"),
        ({"game": f"{TOYS}:Lok-v0"}, "Lok"),
        ({"game": "nowhere:Lock-v0"}, "no module nowhere"),
        pytest.param(
            {"game": "Pendulum-v1", "method": "search"},
            "cannot be searched",
            marks=pytest.mark.go_explore,
        ),
        ({"game": "CartPole-v1", "sticky": 0.1}, "sticky is only for"),
    ],
)
def test_what_is_unsupported_is_refused_with_the_reason(settings, reason, tmp_path):
    with pytest.raises(UserError, match=reason):
        joyride.train(run_dir=tmp_path / "run", **TINY, **settings)
    assert not (tmp_path / "run").exists()
