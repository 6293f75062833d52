"""A group of games that step together and fill one slot at a time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..system.compiled import compiled
from .buffers import UnrollBuffer
from .tasks import Task

Doubles = NDArray[np.float64]


class Group:
    def __init__(
        self,
        tasks: list[Task],
        rngs: list[np.random.Generator],
        buffer: UnrollBuffer,
        beat: Callable[[], None] = lambda: None,
    ) -> None:
        """`beat` is called between games, which together can be slow enough to look frozen."""
        self.tasks, self._rngs, self._buffer, self._beat = tasks, rngs, buffer, beat
        self.version = 0  # of the weights that chose the latest actions
        for task in tasks:
            beat()
            task.restart()
        frames = np.stack([task.game.frame for task in tasks])
        self._stacks = frames[:, None].repeat(buffer.spec.stack, axis=1)
        self._memory = np.zeros((len(tasks), buffer.layout.memory), np.float32)
        self._fresh = np.ones(len(tasks), np.bool_)
        self._numbers = [rng.spawn(1)[0].integers(2**62) for rng in rngs]
        self._cut = [False] * len(tasks)  # the newest observation is the last of a cut episode

    def begin(self, slot: int) -> None:
        u = self._unrolls = self._buffer[slot]
        self._probs = self._buffer.probs[slot]
        u.begin(self._stacks)
        u.memory[0], u.fresh[0], u.games[0] = self._memory, self._fresh, self._numbers
        for name, column in self._buffer.layout.columns.items():
            u.extras[name][:] = column.fill
        draw = "standard_normal" if self._buffer.spec.continuous else "random"
        self._draws = np.stack([getattr(rng, draw)(u.actions[:, 0].shape) for rng in self._rngs], 1)

    def step(self, t: int) -> None:
        """Act on the probabilities for observation t, and write observation t + 1."""
        u = self._unrolls
        self.version = int(u.versions[t, 0])
        u.actions[t], u.log_probs[t] = self._sample(self._draws[t])
        outcomes = [self._step_game(t, i, action) for i, action in enumerate(u.actions[t].tolist())]
        rewards, terminals, lives_lost, valid, restarted = zip(*outcomes, strict=True)
        u.rewards[t], u.terminals[t] = rewards, terminals
        u.lives_lost[t], u.valid[t] = lives_lost, valid
        u.observe(t + 1, [task.game.frame for task in self.tasks], np.array(restarted))
        if self._buffer.layout.filmed:
            u.screens[t] = self.tasks[0].game.screen()
        if t + 1 == self._buffer.steps:
            self._stacks, self._memory = u.stacks(t + 1), u.memory[t + 1].copy()
            self._fresh = u.fresh[t + 1].copy()

    def _sample(self, draws: Doubles) -> tuple[NDArray[Any], Doubles]:
        spec = self._buffer.spec
        if spec.continuous:
            return sample_numbers(self._probs, draws)
        temperatures = np.array([task.temperature for task in self.tasks])
        if not spec.parts:
            return sample(self._probs, temperatures, draws)
        parts = zip(np.split(self._probs, np.cumsum(spec.parts)[:-1], 1), draws.T, strict=True)
        sampled = [sample(probs.copy(), temperatures, own.copy()) for probs, own in parts]
        actions, log_probs = map(np.array, zip(*sampled, strict=True))
        return actions.T, log_probs.sum(0)

    def _step_game(self, t: int, i: int, action: Any) -> tuple[float, bool, bool, bool, bool]:
        """Returns (reward, terminal, life lost, valid, restarted)."""
        task, u = self.tasks[i], self._unrolls
        self._beat()
        if self._cut[i]:
            # The final observation has had its value taken. This masked step leads to the next.
            self._cut[i] = False
            task.restart()
            return 0.0, False, False, False, True
        lives = task.game.lives()
        reward, over, self._cut[i] = task.step(action)
        if task.extras:
            for name, value in task.extras.items():
                u.extras[name][t, i] = value
        life_lost, terminal = task.game.lives() < lives, over and not self._cut[i]
        if terminal:
            task.restart()
        return reward, terminal, life_lost, task.learned_from, terminal


@compiled
def sample(
    probs: NDArray[np.float32], temperatures: Doubles, draws: Doubles
) -> tuple[NDArray[np.int64], Doubles]:
    """Actions and log-probabilities, from [B, A] probabilities, [B] temperatures and draws."""
    actions, log_probs = np.empty(len(probs), np.int64), np.empty(len(probs))
    for i in range(len(probs)):
        weights = probs[i] ** (1 / temperatures[i])
        totals = weights.cumsum()
        actions[i] = (totals[:-1] <= draws[i] * totals[-1]).sum()
        if temperatures[i] == 1:
            log_probs[i] = np.log(probs[i, actions[i]])
        else:
            log_probs[i] = np.log(weights[actions[i]] / totals[-1])
    return actions, log_probs


def sample_numbers(gaussians: NDArray[np.float32], draws: Doubles) -> tuple[Doubles, Doubles]:
    """Actions and log-probabilities from [B, 2 D] means and log deviations, and [B, D] draws."""
    mean, log_deviation = gaussians[:, : draws.shape[1]], gaussians[:, draws.shape[1] :]
    log_probs = -(draws**2 / 2 + log_deviation + math.log(math.tau) / 2).sum(axis=1)
    return mean + np.exp(log_deviation) * draws, log_probs
