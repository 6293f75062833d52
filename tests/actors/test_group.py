import numpy as np
import pytest

from helpers import CueGame
from joyride.actors.buffers import Layout, UnrollBuffer
from joyride.actors.group import Group, sample
from joyride.actors.tasks import WholeGame

STEPS, GAMES = 7, 3


def fill(times_out, slots=2):
    episodes = []
    tasks = [WholeGame(CueGame(None, i, times_out), None, episodes.append) for i in range(GAMES)]
    pool = UnrollBuffer(tasks[0].game.spec, Layout(slots, STEPS, GAMES))
    pool.probs[:] = [0.25, 0.75]
    group = Group(tasks, [np.random.default_rng(i) for i in range(GAMES)], pool)
    for slot in range(slots):
        group.begin(slot)
        for t in range(STEPS):
            group.step(t)
    return pool, episodes


def clocks(unrolls, t, game=0):
    """The time that each frame of an observation shows."""
    return (unrolls.stacks(t)[game, :, 0, 0, 0] // 50).tolist()


def test_no_observation_spans_a_reset_and_the_last_reward_is_kept():
    pool, episodes = fill(times_out=False)
    first, second = pool[0], pool[1]
    assert [clocks(first, t) for t in (0, 3, 4, 5)] == [
        [0] * 4,
        [0, 1, 2, 3],
        [0] * 4,
        [0, 0, 0, 1],
    ]
    assert first.terminals[:, 0].tolist() == [t == 3 for t in range(STEPS)]
    assert first.valid.all()
    assert (second.stacks(0) == first.stacks(STEPS)).all()
    assert first.rewards.sum() + second.rewards.sum() == sum(e.score for e in episodes) > 0


def test_a_time_out_keeps_its_final_observation_behind_a_masked_step():
    unrolls = fill(times_out=True)[0][0]
    assert not unrolls.terminals.any()
    assert unrolls.valid[:, 0].tolist() == [t != 4 for t in range(STEPS)]
    assert (clocks(unrolls, 4), clocks(unrolls, 5)) == ([1, 2, 3, 4], [0, 0, 0, 0])


def test_a_batch_and_a_prediction_see_the_same_observations_as_the_slots():
    pool, _ = fill(times_out=False)
    batch = pool.copy([1, 0], np.empty((2 * len(pool[0].frames), 1, 36, 36), np.uint8))
    for t in range(STEPS + 1):
        expected = np.concatenate([pool[1].stacks(t), pool[0].stacks(t)])
        read = np.empty_like(expected)
        pool.read(np.array([1, 0]), np.array([t, t]), read, np.empty(0))
        assert (batch.stacks(t) == expected).all()
        assert (read == expected).all()
    assert np.exp(batch.log_probs) == pytest.approx(np.where(batch.actions, 0.75, 0.25))


@pytest.mark.parametrize(("temperature", "rarer"), [(1, 250), (0.5, 100)])
def test_sampling_follows_the_weights_and_never_takes_a_zero(temperature, rarer):
    draws, probs = (np.arange(1000) + 0.5) / 1000, np.tile([0, 0.25, 0, 0.75, 0], (1000, 1))
    actions, log_probs = sample(probs, np.full(1000, temperature), draws)
    assert np.bincount(actions, minlength=5).tolist() == [0, rarer, 0, 1000 - rarer, 0]
    assert np.exp(log_probs) == pytest.approx(np.where(actions == 1, rarer, 1000 - rarer) / 1000)
