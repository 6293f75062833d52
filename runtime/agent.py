"""A trained policy outside a run: acting, scoring and exporting."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ..config import SCORED_EPISODES, Config, GameConfig
from ..envs import make_game
from ..envs.game import Game, Pixels
from ..networks.policy import Policy
from . import checkpoints
from .folder import replacing

WAVE = 100  # most games played side by side


class Moment(NamedTuple):
    """One step of one game, just after it was played."""

    episode: int
    game: Game
    score: float
    action: int
    logits: Tensor | None = None
    value: Tensor | None = None


class Player(nn.Module):
    """The policy as it plays, and as it is exported: frames in, final logits out."""

    def __init__(self, policy: Policy, temperature: float, greedy: bool) -> None:
        super().__init__()
        self.policy, self.temperature, self.greedy = policy, temperature, greedy

    def outputs(self, stacks: Tensor) -> tuple[Tensor, Tensor]:
        logits, values = self.policy(stacks)
        if self.greedy:
            return torch.where(logits == logits.amax(1, keepdim=True), 0.0, -1e9), values
        return logits / self.temperature, values

    def forward(self, stacks: Tensor) -> Tensor:
        return self.outputs(stacks)[0]


class Agent:
    def __init__(self, config: Config, weights: dict[str, Tensor]) -> None:
        self.config = config
        self.spec = make_game(config.game, 0).spec
        self._policy = Policy(self.spec, config.learner).requires_grad_(False)
        self._policy.load_state_dict(weights)

    @classmethod
    def load(cls, checkpoint: str | Path) -> "Agent":
        config, state = checkpoints.load(checkpoints.find(checkpoint))
        return cls(config, checkpoints.policy_weights(state))

    def _player(self, greedy: bool) -> Player:
        return Player(self._policy, self.config.learner.temperature, greedy)

    def act(self, observation: Pixels, greedy: bool = False) -> int:
        """The action for uint8 frames [stack * C, H, W], oldest first."""
        observation, (channels, *size) = np.asarray(observation), self.spec.frame
        shape = (self.spec.stack * channels, *size)
        if observation.shape != shape or observation.dtype != np.uint8:
            raise ValueError(
                f"Expected uint8 {shape}, got {observation.dtype} {observation.shape}."
            )
        return int(_sample(self._player(greedy)(torch.tensor(observation)[None]), None))

    def rules(self, noops: int | None = None, max_frames: int | None = None) -> GameConfig:
        """The game as it is scored: stickiness, starts and cap are the standard ones."""
        standard = GameConfig()
        return replace(
            self.config.game,
            sticky=standard.sticky,
            noops=noops or standard.noops,
            max_frames=max_frames or standard.max_frames,
        )

    def play(
        self, rules: GameConfig, episodes: range, seed: int, greedy: bool = False
    ) -> Iterator[Moment]:
        """Play whole games side by side, each to its end, so that short ones are not favoured."""
        player, generator = self._player(greedy), torch.Generator()
        generator.manual_seed(seed + episodes.start)
        games = {episode: make_game(rules, seed + episode) for episode in episodes}
        stacks = {e: np.tile(game.frame, (self.spec.stack, 1, 1)) for e, game in games.items()}
        scores = dict.fromkeys(episodes, 0.0)
        while stacks:
            logits, values = player.outputs(torch.from_numpy(np.stack(list(stacks.values()))))
            actions = _sample(logits, generator).tolist()
            for episode, action, *outputs in zip(
                list(stacks), actions, logits, values, strict=True
            ):
                game = games[episode]
                scores[episode] += game.step(action)
                stacks[episode] = np.concatenate([stacks[episode][len(game.frame) :], game.frame])
                if game.ended():
                    del stacks[episode]
                yield Moment(episode, game, scores[episode], action, *outputs)

    def evaluate(
        self,
        episodes: int = SCORED_EPISODES,
        seed: int = 0,
        greedy: bool = False,
        rules: GameConfig | None = None,
    ) -> dict[str, Any]:
        """The "mean", "median" and sorted "scores" of whole games."""
        scores: dict[int, float] = {}
        for first in range(0, episodes, WAVE):
            wave = range(first, min(first + WAVE, episodes))
            scores |= {
                m.episode: m.score for m in self.play(rules or self.rules(), wave, seed, greedy)
            }
        return summarise(list(scores.values()))

    def export(self, path: str | Path, greedy: bool = False) -> None:
        """Write a `torch.export` program from uint8 [B, stack * C, H, W] to logits [B, A]."""
        channels, height, width = self.spec.frame
        example = torch.zeros(2, self.spec.stack * channels, height, width, dtype=torch.uint8)
        # `torch.export.save` wants plainly laid out weights.
        plain = Policy(self.spec, self.config.learner).requires_grad_(False)
        plain.load_state_dict(
            {k: v.contiguous() for k, v in self._policy.state_dict().items()}, assign=True
        )
        player = Player(plain, self.config.learner.temperature, greedy)
        program = torch.export.export(
            player, (example,), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}]
        )
        with replacing(Path(path).expanduser()) as file:
            torch.export.save(program, file)


def _sample(logits: Tensor, generator: torch.Generator | None) -> Tensor:
    return torch.multinomial(logits.softmax(1), 1, True, generator=generator)[:, 0]


def summarise(scores: list[float]) -> dict[str, Any]:
    mean, median = statistics.fmean(scores), statistics.median(scores)
    return {"mean": mean, "median": median, "scores": sorted(scores)}
