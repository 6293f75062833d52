"""The simple modifiers. Each takes a batch of unrolls and returns its rewards, [T, B]."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..actors.buffers import Unrolls
from ..networks.team import Team

Rewards = NDArray[np.float32]


class Modifier(Protocol):
    """It may also have `state_dict` and `load_state_dict`, `curves` and `close`."""

    def __call__(self, unrolls: Unrolls) -> Rewards | None:
        """None leaves the batch unlearned."""


@dataclass(frozen=True)
class Clip:
    size: float

    def __call__(self, unrolls: Unrolls) -> Rewards:
        return unrolls.rewards.clip(-self.size, self.size)


@dataclass(frozen=True)
class Scale:
    factor: float

    def __call__(self, unrolls: Unrolls) -> Rewards:
        return unrolls.rewards * np.float32(self.factor)


@dataclass(frozen=True)
class LifePenalty:
    penalty: float

    def __call__(self, unrolls: Unrolls) -> Rewards:
        return np.where(unrolls.lives_lost, unrolls.rewards - self.penalty, unrolls.rewards)


class Normalise:
    """Divides rewards by the running deviation of each game's own discounted sum of them."""

    def __init__(self, gamma: float, team: Team, episodic: bool = True) -> None:
        self._gamma, self._team, self._episodic = gamma, team, episodic
        self._sums: dict[int, float] = {}  # by game
        self._moments = np.zeros(3)  # count, sum and sum of squares

    def __call__(self, unrolls: Unrolls) -> Rewards:
        rewards = unrolls.rewards
        sums = np.empty(rewards.shape)
        ends = (unrolls.terminals | unrolls.fresh[1:]) & self._episodic
        # Game by game, because one game can fill several columns of a batch, in order.
        for column, game in enumerate(unrolls.games[0].tolist()):
            total = self._sums.get(game, 0.0)
            steps = zip(rewards[:, column].tolist(), ends[:, column].tolist(), strict=True)
            for t, (reward, ended) in enumerate(steps):
                sums[t, column] = total = self._gamma * total + reward
                total *= not ended
            self._sums[game] = total
        self._moments += np.sum(self._team.poll([sums.size, sums.sum(), (sums**2).sum()]), axis=0)
        _, mean, square = self._moments / self._moments[0]
        return rewards / np.float32(np.sqrt(max(square - mean**2, 1e-16)))

    def state_dict(self) -> dict[str, Any]:
        return {"moments": self._moments.tolist()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._moments = np.array(state["moments"])
