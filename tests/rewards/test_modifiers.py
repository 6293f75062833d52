import csv

import pytest

import joyride
from helpers import TINY, CueGame
from joyride.actors.buffers import Pool
from joyride.config import RewardConfig
from joyride.learner.learner import Learner
from joyride.rewards.modifiers import make_modifiers


@pytest.mark.parametrize(("clip", "expected"), [(1, [0.5, -2.5, 0]), (0, [50, -3.5, 0])])
def test_clip_then_scale_then_life_penalty(clip, expected):
    unrolls = Pool(CueGame().spec, 1, 3, 1)[0]
    unrolls.rewards[:, 0], unrolls.lives_lost[:, 0] = [100, -3, 0], [False, True, False]
    for modifier in make_modifiers(RewardConfig(clip, reward_scale=0.5, life_penalty=2)):
        unrolls = unrolls._replace(rewards=modifier(unrolls))
    assert unrolls.rewards[:, 0].tolist() == expected


def test_lives_shape_training_and_leave_the_score_alone(tmp_path, monkeypatch):
    seen, update = [], Learner.update

    def spy(self, unrolls, frames, discounts, progress):
        assert ((discounts == 0) == unrolls.lives_lost).all()
        seen.extend(unrolls.rewards[unrolls.lives_lost])
        return update(self, unrolls, frames, discounts, progress)

    monkeypatch.setattr(Learner, "update", spy)
    shaping = {"reward_scale": 0.01, "life_penalty": 7, "end_on_life_loss": True}
    joyride.train(
        game="Breakout", steps=2000, single_process=True, run_dir=tmp_path, **TINY, **shaping
    )
    with (tmp_path / "episodes.csv").open() as file:
        scores = [float(row["score"]) for row in csv.DictReader(file)]
    assert len(seen) >= 5 * len(scores) > 0  # a game is all five lives
    assert max(seen) < -6.9
    assert min(scores) >= 0
    assert max(scores) >= 1
