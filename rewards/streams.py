"""Streams of reward. Each has its own discount, and its own value in the network."""

from typing import NamedTuple

from ..config import Config


class Stream(NamedTuple):
    gamma: float
    weight: float = 1.0  # of its advantages
    episodic: bool = True  # whether its returns stop at the end of an episode


def streams_of(config: Config) -> list[Stream]:
    gamma, curiosity = config.learner.gamma, config.curiosity
    if config.run.method == "rnd":
        bonus = Stream(curiosity.bonus_gamma, curiosity.bonus_weight, episodic=False)
        return [Stream(gamma, curiosity.game_weight), bonus]
    # An episode's end would tell a learner from preferences what the game thinks.
    return [Stream(gamma, episodic=config.run.method != "preferences")]
