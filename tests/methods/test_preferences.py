import sqlite3
from collections import Counter

import numpy as np
import pytest
import torch

import joyride
from helpers import TINY, CueGame, curve, summary
from joyride.config import GameConfig, UserError
from joyride.envs import make_game
from joyride.methods.preferences.fitting import Fitting
from joyride.methods.preferences.labels import Clip, Labels
from joyride.methods.preferences.modifier import (
    Candidate,
    LearnedReward,
    PreferenceSettings,
    Teacher,
    labels_due,
)
from joyride.methods.preferences.reward_model import RewardModel, preference_losses
from joyride.methods.preferences.score_rows import score_bands
from joyride.runtime.settings.resolve import resolve

SPEC = CueGame().spec


def clip(reward):
    return Clip(np.full((3, *SPEC.frame), reward, np.uint8), np.zeros(2, np.int64), reward)


def test_the_synthetic_teacher_calls_ties_ties(tmp_path):
    labels = Labels(tmp_path / "l.db", "")
    for left, right in ((1, 0), (0, 2), (3, 3)):
        Teacher(labels).ask(clip(left), clip(right))
    assert list(labels.verdicts().values()) == ["left", "right", "tie"]


def test_a_tie_is_best_explained_by_equal_returns():
    gaps = torch.linspace(-3, 3, 7)
    best = [gaps[preference_losses(gaps, 0, torch.tensor(t)).argmin()] for t in (1.0, 0.5, 0.0)]
    assert best == [3, 0, -3]


def test_labels_are_due_at_once_and_then_ever_more_slowly():
    due = [labels_due(PreferenceSettings(labels=1000, upfront=0.2), part / 4) for part in range(5)]
    assert due == [200, 550, 800, 950, 1000]


def test_the_pair_that_is_asked_about_is_one_that_the_members_dispute(tmp_path):
    labels = Labels(tmp_path / "l.db", "")
    fitting = Fitting(RewardModel(SPEC, 0, 0), labels, 0)
    fitting.steps = 1
    modifier = LearnedReward(PreferenceSettings(), 2, labels, fitting, None, lambda: 0)
    returns = [[n, n, n] for n in range(19)] + [[-99, 99, 0]]
    modifier._candidates = [Candidate(clip(n), np.array(r)) for n, r in enumerate(returns)]
    assert 19 in [c.reward for c in modifier._most_disputed()]


@pytest.mark.parametrize(("name", "rows"), [("Pong", slice(0, 24)), ("MsPacman", slice(186, 196))])
def test_the_model_cannot_see_the_score(name, rows):
    game = make_game(GameConfig(name), 0)
    model, first = RewardModel(game.spec, *score_bands(name)), game.frame.copy()
    while not game.step(3):
        pass
    game.step(0)
    band = slice(rows.start * 84 // 210, rows.stop * 84 // 210 + 1)
    rescored = first.copy()
    rescored[:, band] = game.frame[:, band]
    assert (rescored != first).any()
    views = [model.view(torch.from_numpy(frame)) for frame in (first, rescored, game.frame)]
    assert views[0].equal(views[1])
    assert not views[0].equal(views[2])


def test_an_episodes_end_does_not_stop_the_returns():
    method = resolve({"game": "Pong", "method": "preferences"})
    assert [stream.episodic for stream in method.streams()] == [False]


def test_a_task_is_learned_from_labels_alone_and_they_seed_another_run(tmp_path, monkeypatch):
    monkeypatch.setattr("joyride.envs.atari.Atari", CueGame)
    settings = TINY | {"game": "Pong", "method": "preferences", "teacher": "synthetic"}
    settings |= {"single_process": True, "clip_every": 0, "hide_top": 0, "log_every": 0.2}
    settings |= {"batch": 256, "minibatch": 64, "group_size": 8, "clip_time": 0.4, "labels": 400}
    first = joyride.train(steps="12k", run_dir=tmp_path / "a ?#%", gamma=0.8, **settings)
    assert summary(first)["training_score"] >= 0.9  # chance is 0.5
    assert summary(first)["labels"] in (399, 400)
    assert curve(first, "preferences/held_out_accuracy")[-1][1] > 0.7
    assert max(value for _, value in curve(first, "preferences/correlation")) > 0.3

    def verdicts(run):
        db = sqlite3.connect(run / "labels.db")
        return Counter(db.execute("SELECT verdict, left_clip FROM labels"))

    second = joyride.train(steps=256, run_dir=tmp_path / "b", labels_from=first, **settings)
    assert verdicts(second) == verdicts(first)
    for wrong, message in (
        ({"labels_from": first, "clip_time": 0.2}, "has clips of .* 6 steps"),
        ({"labels_from": first / "config.toml"}, "cannot be read as Joyride's labels"),
        ({"labels_from": tmp_path / "missing"}, "missing"),
    ):
        with pytest.raises(UserError, match=message):
            joyride.train(steps=256, run_dir=tmp_path / "c", **settings | wrong)
