import csv

import numpy as np
import pytest
import torch

import joyride
from helpers import TINY, CueGame
from joyride.actors.buffers import Layout, UnrollBuffer
from joyride.config import UserError
from joyride.learner.learner import Learner
from joyride.networks.process_group import ProcessGroup
from joyride.rewards.chain import Chain
from joyride.rewards.modifiers import Clip, LifePenalty, Normalise, Scale

CPU = torch.device("cpu")


def blank(steps, games):
    return UnrollBuffer(CueGame().spec, Layout(1, steps, games))[0]


def test_each_modifier_sees_what_the_one_before_returned():
    unrolls = blank(3, 1)
    unrolls.rewards[:, 0], unrolls.lives_lost[:, 0] = [100, -3, 0], [False, True, False]
    chain = Chain({"a": Clip(1), "b": Scale(0.5), "c": LifePenalty(2)}, False, {}, CPU)
    assert chain(unrolls).rewards.ravel().tolist() == [0.5, -2.5, 0]


def test_rewards_of_a_wrong_shape_name_their_modifier():
    with pytest.raises(UserError, match=r"mine:Flat returned rewards of \(6,\), not \(3, 2\)"):
        Chain({"mine:Flat": lambda u: u.rewards.ravel()}, False, {}, CPU)(blank(3, 2))


def test_returns_are_discounted_over_each_games_own_time():
    normalise, unrolls, rng = Normalise(0.9, ProcessGroup()), blank(4, 3), np.random.default_rng(0)
    histories = {7: [], 8: []}
    for games in ([7, 8, 7], [8, 8, 7]):  # a game can fill two columns of a batch
        unrolls.games[0], unrolls.rewards[:] = games, rng.random((4, 3))
        result = normalise(unrolls)
        for column, game in enumerate(games):
            histories[game] += unrolls.rewards[:, column].tolist()
        sums = [
            sum(0.9 ** (t - s) * history[s] for s in range(t + 1))
            for history in histories.values()
            for t in range(len(history))
        ]
        assert result == pytest.approx(unrolls.rewards / np.std(sums))


def test_lives_shape_training_and_leave_the_score_alone(tmp_path, monkeypatch):
    seen, update = [], Learner.update

    def spy(self, batch, *rest):
        assert (batch.unrolls.terminals == batch.unrolls.lives_lost).all()
        seen.extend(batch.unrolls.rewards[batch.unrolls.lives_lost])
        return update(self, batch, *rest)

    monkeypatch.setattr(Learner, "update", spy)
    shaping = {"reward_scale": 0.01, "life_penalty": 7, "end_on_life_loss": True}
    shaping |= {"method": "ppo", "frame_size": 36, "epochs": 1}
    joyride.train(
        game="Breakout", steps=2000, single_process=True, run_dir=tmp_path, **TINY, **shaping
    )
    with (tmp_path / "episodes.csv").open() as file:
        scores = [float(row["score"]) for row in csv.DictReader(file)]
    assert len(seen) >= 5 * len(scores) > 0  # a game is all five lives
    assert max(seen) < -6.9
    assert min(scores) >= 0
    assert max(scores) >= 1


def test_a_reward_that_is_not_finite_names_its_modifier():
    with pytest.raises(UserError, match="mine:Log returned -inf as a reward"):
        Chain({"mine:Log": lambda u: u.rewards - np.inf}, False, {}, CPU)(blank(3, 2))


@pytest.mark.parametrize("end", ["terminals", "fresh"])
def test_the_discounted_sum_starts_again_with_each_episode(end):
    unrolls = blank(4, 1)
    unrolls.rewards[:] = 1
    getattr(unrolls, end)[-3] = True  # after the second step, also by a time-out
    assert Normalise(0.5, ProcessGroup())(unrolls) == pytest.approx(1 / np.std([1, 1.5, 1, 1.5]))
