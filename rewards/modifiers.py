"""The simple modifiers. Each takes a batch of unrolls and returns its rewards, [T, B]."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from ..actors.buffers import Unrolls
from ..config import RewardConfig
from ..networks.moments import update_moments
from ..networks.process_group import ProcessGroup
from .streams import RewardStream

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

    def __init__(self, gamma: float, group: ProcessGroup, episodic: bool = True) -> None:
        self._gamma, self._group, self._episodic = gamma, group, episodic
        self._sums: dict[int, float] = {}  # by game
        self._moments = torch.zeros(3, dtype=torch.float64)  # count, mean and variance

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
        count, mean, variance = self._moments
        update_moments(count, mean, variance, torch.from_numpy(sums.ravel()), self._group)
        return rewards / np.float32(max(variance.item(), 1e-16) ** 0.5)

    def state_dict(self) -> dict[str, Any]:
        count, mean, variance = self._moments.tolist()
        return {"moments": [count, count * mean, count * (variance + mean**2)]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        count, total, squares = state["moments"]
        mean, square = total / (count or 1), squares / (count or 1)
        self._moments[:] = self._moments.new_tensor([count, mean, square - mean**2])


def standard_modifiers(
    config: RewardConfig, stream: RewardStream, group: ProcessGroup
) -> dict[str, Modifier]:
    chain: dict[str, Modifier] = {
        "clip": Clip(config.reward_clip or np.inf),
        "scale": Scale(config.reward_scale),
        "life penalty": LifePenalty(config.life_penalty),
    }
    if config.normalise_rewards:
        chain["normalise"] = Normalise(min(stream.gamma, 0.999), group, stream.episodic)
    return chain
