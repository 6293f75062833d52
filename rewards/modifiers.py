"""The built-in modifiers. Each takes a batch of unrolls and returns its rewards, [T, B]."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..actors.buffers import Unrolls
from ..config import RewardConfig

Modifier = Callable[[Unrolls], NDArray[np.float32]]


@dataclass(frozen=True)
class Clip:
    size: float

    def __call__(self, unrolls: Unrolls) -> NDArray[np.float32]:
        return unrolls.rewards.clip(-self.size, self.size)


@dataclass(frozen=True)
class Scale:
    factor: float

    def __call__(self, unrolls: Unrolls) -> NDArray[np.float32]:
        return unrolls.rewards * np.float32(self.factor)


@dataclass(frozen=True)
class LifePenalty:
    penalty: float

    def __call__(self, unrolls: Unrolls) -> NDArray[np.float32]:
        return np.where(unrolls.lives_lost, unrolls.rewards - self.penalty, unrolls.rewards)


def make_modifiers(config: RewardConfig) -> list[Modifier]:
    """In the order in which they apply: each sees the rewards that the one before returned."""
    return [
        Clip(config.reward_clip or np.inf),
        Scale(config.reward_scale),
        LifePenalty(config.life_penalty),
    ]
