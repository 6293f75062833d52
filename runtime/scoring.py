"""Playing whole games with fixed weights, as a run's evaluations and `play.py` both do."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor, nn

from ..actors.side_by_side import Games, Outcomes
from ..config import GameConfig
from ..methods.base import Method
from ..networks.policy import Outputs, as_network


class Player(nn.Module):
    """The policy as it plays: in float32 on the CPU, at a temperature."""

    def __init__(self, method: Method, temperature: float | None = None) -> None:
        super().__init__()
        config, self.spec = method.config, method.spec
        plain = type(method)(
            replace(config, run=replace(config.run, precision="float32")), self.spec
        )
        with torch.random.fork_rng(devices=[]):
            network = as_network(plain.network(), self.spec, len(plain.streams()))
        self.policy = network.requires_grad_(False).eval()
        self.temperature = temperature or config.learner.temperature

    def outputs(self, stacks: Tensor, memory: Tensor | None, greedy: bool) -> Outputs:
        outputs = self.policy(stacks, memory) if self.policy.memory_size else self.policy(stacks)
        return outputs._replace(actions=outputs.actions.in_play(self.temperature, greedy))


def scored_rules(
    rules: GameConfig, noops: int | None = None, max_frames: int | None = None
) -> GameConfig:
    """The game as it is scored: stickiness, starts and cap are the standard ones."""
    cap = max_frames or GameConfig.max_frames
    return replace(rules, sticky=GameConfig.sticky, noops=noops or 0, max_frames=cap)


def first_stack(frame: NDArray[Any], stack: int) -> NDArray[Any]:
    return np.concatenate([frame] * stack)


def next_stack(stack: NDArray[Any], frame: NDArray[Any]) -> NDArray[Any]:
    return np.concatenate([stack[len(frame) :], frame])


class Round(NamedTuple):
    """One step of every game that was still going."""

    outcomes: Outcomes
    actions: list[Any]  # in the same order, as are the rows of `outputs`
    outputs: Outputs
    scores: dict[int, float]  # so far, of all the games
    going: int  # games


def play_games(player: Player, games: Games, seed: int, greedy: bool = False) -> Iterator[Round]:
    """Side by side, and each to its end, so that short games are not favoured."""
    stacks = {n: first_stack(first.frame, player.spec.stack) for n, first in games.begin().items()}
    scores, memory, rng = dict.fromkeys(stacks, 0.0), None, Generator().manual_seed(seed)
    while stacks:
        outputs = player.outputs(torch.from_numpy(np.stack(list(stacks.values()))), memory, greedy)
        actions = outputs.actions.sample(rng).tolist()
        outcomes = games.step(dict(zip(stacks, actions, strict=True)))
        for episode, outcome in outcomes.items():
            scores[episode] += outcome.reward
        stacks = {n: next_stack(stacks[n], o.frame) for n, o in outcomes.items() if not o.ended}
        memory = outputs.memory[[episode in stacks for episode in outcomes]]
        yield Round(outcomes, actions, outputs, scores, len(stacks))


def summarise(scores: list[float]) -> dict[str, Any]:
    mean, median = statistics.fmean(scores), statistics.median(scores)
    return {"mean": mean, "median": median, "scores": sorted(scores)}
