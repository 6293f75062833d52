"""Streams of reward. Each has its own discount, and its own value in the network."""

from typing import NamedTuple


class RewardStream(NamedTuple):
    gamma: float
    weight: float = 1.0  # of its advantages
    episodic: bool = True  # whether its returns stop at the end of an episode
