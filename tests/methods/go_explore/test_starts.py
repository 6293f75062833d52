"""Teaching by start states, and the choice between the two ways of teaching."""

from types import SimpleNamespace

import pytest

import joyride
from helpers import TINY, TOYS, VAULT, summary
from joyride.config import GameConfig, UserError
from joyride.envs import make_exact_game
from joyride.methods.go_explore.starts.role import OWN, PATIENCE, Starts, StartTask
from joyride.runtime.settings.resolve import resolve

FREEWAY, UP, DOWN = GameConfig("Freeway"), 1, 2


@pytest.mark.parametrize(
    ("settings", "teaching"),
    [
        ({"game": "Hero"}, "starts"),
        ({"game": "Pong"}, "starts"),
        ({"game": "Venture"}, "route"),
        ({"game": VAULT}, "route"),
        ({"game": "Hero", "clip": 0.1}, "route"),
        ({"game": "MontezumaRevenge", "teaching": "starts"}, "starts"),
    ],
)
def test_the_route_is_followed_where_random_play_meets_no_reward(settings, teaching):
    method = resolve({"method": "go-explore"} | settings)
    assert method.settings.teaching == teaching
    assert method.config.learner.gamma == {"route": 0.9, "starts": 0.99}[teaching]


def crossing():
    starts = Starts()
    starts.follow(bytes([UP]) * 1500, SimpleNamespace(rules=FREEWAY, beat=lambda: None))
    return starts


def test_starts_move_along_the_route_as_the_policy_scores_more():
    starts, rng = crossing(), SimpleNamespace(randrange=lambda count: count - 1)
    first = starts.pick(rng)[1]
    starts.recent.extend([3] * 10)
    assert 300 <= first < 400 < 700 < starts.pick(rng)[1] < 1200


def test_the_column_holds_the_action_that_was_played():
    task, led = StartTask(make_exact_game(FREEWAY), crossing(), 0), 0
    for _ in range(12):
        task.restart()
        height = task.game.ram()[14]
        task.step(DOWN)
        if task.extras["led"] == OWN:
            assert task.game.ram()[14] <= height or height > 170
        else:
            led += task.game.ram()[14] > height and task.extras["led"] == UP
    assert 0 < led < 12


def test_with_no_route_an_episode_starts_at_reset_and_is_cut_when_nothing_scores():
    task = StartTask(make_exact_game(FREEWAY), Starts(), 0)
    task.restart()
    assert [task.step(0) for _ in range(PATIENCE + 1)][-2:] == [(0, False, False), (0, True, True)]


def test_starts_teach_a_lock_that_replay_alone_does_not_open(tmp_path):
    settings = {"game": f"{TOYS}:Lock-v0", "steps": "30k", "single_process": True, "hold": 0.5}
    settings |= {"epochs": 4, "device": "cpu"}
    joyride.train(teaching="starts", search_share=0.1, run_dir=tmp_path / "a", **settings)
    joyride.train(method="replay", run_dir=tmp_path / "b", **settings)
    agents = (joyride.load(tmp_path / name, allow=[str(TOYS)]) for name in "ab")
    with_starts, alone = (agent.evaluate(20)["mean"] for agent in agents)
    assert with_starts > 0.7 > 0.2 > alone


@pytest.mark.usefixtures("unexamined")
def test_with_no_route_that_scores_it_learns_all_the_same_and_keeps_its_way(tmp_path):
    settings = {"game": "Pong", "method": "go-explore", "search_share": 0, "actors": 1} | TINY
    joyride.train(steps=300, run_dir=tmp_path, **settings)
    assert summary(tmp_path)["stored"] >= 300
    with pytest.raises(UserError, match="teaching is starts"):
        joyride.train(run_dir=tmp_path, resume=True, teaching="route")
