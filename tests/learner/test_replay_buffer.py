import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from joyride.actors.buffers import Layout, UnrollBuffer
from joyride.actors.group import Group
from joyride.actors.tasks import WholeGame
from joyride.envs.game import Spec
from joyride.learner.batch import Batch
from joyride.learner.replay_buffer import ReplayBuffer

STEPS, GAMES, STACK, LENGTH = 5, 2, 3, 4


class Counter:
    """Shows its name, its episode, the time and the last action. The reward is the new time."""

    spec = Spec(("A", "B"), (4,), STACK, (1, 1))

    def __init__(self, name, length, times_out):
        self.frame = np.array([name, 0, 0, 0], np.float32)
        self._length, self._times_out = length, times_out

    def reset(self):
        self.frame[1:] = self.frame[1] + 1, 0, 0

    def step(self, action):
        self.frame[2:] = self.frame[2] + 1, action
        return float(self.frame[2])

    def ended(self):
        return self.frame[2] == self._length

    def timed_out(self):
        return self._times_out

    def lives(self):
        return 0


def batches(count, length=1000):
    tasks = [WholeGame(Counter(n, length, n == 0), None, lambda _: None) for n in range(GAMES)]
    slots = UnrollBuffer(Counter.spec, Layout(count, STEPS, GAMES))
    slots.probs[:] = 0.5
    group = Group(tasks, [np.random.default_rng(n) for n in range(GAMES)], slots)
    for slot in range(count):
        group.begin(slot)
        for t in range(STEPS):
            group.step(t)
    return [Batch(slots[n], torch.from_numpy(slots[n].frames)) for n in range(count)]


def filled(played, steps=1000, most_bytes=1e9):
    buffer = ReplayBuffer(steps, most_bytes, played[0])
    for batch in played:
        buffer.add(batch)
    return buffer


def drawn(buffer):
    """The unrolls of many sequences, and their observations [T, B, STACK, 4]."""
    sample = buffer.sample(1, 500, LENGTH, np.random.default_rng(0))
    (rows,) = sample.minibatches(sample.unrolls.valid, 0, None, None)
    return sample.unrolls, sample.inputs(rows)[0].view(LENGTH + 1, -1, STACK, 4).numpy()


@given(
    st.integers(2, 12),
    st.integers(40, 200),
    st.just(range(9)) | st.lists(st.integers(0, 8), min_size=1, unique=True),
)
def test_every_step_drawn_is_one_that_was_played(length, capacity, order):
    """Across resets, time-outs, the ring's end, and unrolls that are late or missing."""
    played = batches(9, length)
    u, seen = drawn(filled([played[n] for n in order], capacity))
    valid, now, after = u.valid[:-1], seen[:-1, :, -1], seen[1:, :, -1]
    assert valid.any()
    assert not u.valid[-1].any()
    times = np.maximum(0, now[..., 2:3] - np.arange(STACK)[::-1])
    assert (seen[:-1, ..., 2] == times)[valid].all()
    assert (seen[:-1, ..., :2] == now[..., None, :2])[valid].all()
    assert (u.rewards[:-1] == now[..., 2] + 1)[valid].all()
    ends = (now[..., 2] == length - 1) & (now[..., 0] == 1)
    assert (u.terminals[:-1] == ends)[valid].all()
    expected = np.stack([now[..., 0], now[..., 1], now[..., 2] + 1, u.actions[:-1]], 2)
    assert (after == expected)[valid & ~ends].all()


def test_each_frame_is_kept_once_and_sequences_cross_unrolls():
    buffer = filled(batches(6))
    assert len(buffer) == GAMES * (STACK + 6 * STEPS)
    u, seen = drawn(buffer)
    whole = u.valid[:-1].all(0)
    assert {*seen[0, whole, -1, 2]} == {*range(6 * STEPS - LENGTH + 1)}


@pytest.mark.parametrize(("most_bytes", "capacity"), [(1e9, 1000), (11_600, 100), (0, 32)])
def test_it_takes_no_more_memory_than_it_is_given_but_holds_two_batches(most_bytes, capacity):
    assert filled(batches(1), most_bytes=most_bytes).capacity == capacity
