"""A group of games that step together and fill one slot at a time."""

import numpy as np
from numpy.typing import NDArray

from .buffers import Pool
from .tasks import Task


class Group:
    def __init__(self, tasks: list[Task], rngs: list[np.random.Generator], pool: Pool) -> None:
        self.tasks, self._rngs, self._pool = tasks, rngs, pool
        for task in tasks:
            task.restart()
        frames = np.stack([task.game.frame for task in tasks])
        self._stacks = frames[:, None].repeat(pool.spec.stack, axis=1)
        self._powers = np.array([[1 / task.temperature] for task in tasks])
        self._cut = [False] * len(tasks)  # the newest observation is the last of a cut episode

    def begin(self, slot: int) -> None:
        self._unrolls, self._probs = self._pool[slot], self._pool.probs[slot]
        self._unrolls.begin(self._stacks)
        self._unrolls.idle[:] = self._unrolls.advice[:] = 0
        self._draws = np.stack([rng.random(self._pool.steps) for rng in self._rngs], axis=1)

    def step(self, t: int) -> None:
        """Act on the probabilities for observation t, and write observation t + 1."""
        u = self._unrolls
        u.actions[t], u.log_probs[t] = sample(self._probs**self._powers, self._draws[t])
        outcomes = [self._step_game(i, action) for i, action in enumerate(u.actions[t].tolist())]
        rewards, terminals, lives_lost, valid, restarted = zip(*outcomes, strict=True)
        u.rewards[t], u.terminals[t] = rewards, terminals
        u.lives_lost[t], u.valid[t] = lives_lost, valid
        for i, task in enumerate(self.tasks):
            if task.idle:
                u.idle[t, i] = True
            elif task.advice is not None:
                u.advice[t, i] = task.advice
        u.observe(t + 1, [task.game.frame for task in self.tasks], np.array(restarted))
        if t + 1 == self._pool.steps:
            self._stacks = u.stacks(t + 1)

    def _step_game(self, i: int, action: int) -> tuple[float, bool, bool, bool, bool]:
        """Returns (reward, terminal, life lost, valid, restarted)."""
        task = self.tasks[i]
        if self._cut[i]:
            # The final observation has had its value taken. This masked step leads to the next.
            self._cut[i] = False
            task.restart()
            return 0.0, False, False, False, True
        lives = task.game.lives()
        reward, over, self._cut[i] = task.step(action)
        life_lost, terminal = task.game.lives() < lives, over and not self._cut[i]
        if terminal:
            task.restart()
        return reward, terminal, life_lost, task.learned_from, terminal


def sample(
    weights: NDArray[np.float64], draws: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Actions and their log-probabilities, from [B, A] weights and [B] draws in [0, 1)."""
    totals = weights.cumsum(axis=1)
    actions = (totals[:, :-1] <= draws[:, None] * totals[:, -1:]).sum(axis=1)
    return actions, np.log(weights[np.arange(len(actions)), actions] / totals[:, -1])
