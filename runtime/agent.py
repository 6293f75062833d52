"""A trained policy outside a run: acting, scoring and exporting."""

import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from ..config import SCORED_EPISODES, Config, GameConfig, UserError
from ..envs import make_game
from ..envs.game import Game
from ..networks.policy import Outputs, Policy
from ..rewards.streams import streams_of
from . import checkpoints
from .folder import replacing
from .trust import require_allowed

WAVE = 100  # most games played side by side


class Moment(NamedTuple):
    """One step of one game, just after it was played."""

    episode: int
    game: Game
    score: float
    action: Any
    logits: Tensor | None = None
    value: Tensor | None = None
    player: str = ""  # who chose the action, where several take turns


class Player(nn.Module):
    """The policy as it plays, and as it is exported: frames in, final logits out."""

    def __init__(self, policy: Policy, temperature: float, greedy: bool) -> None:
        super().__init__()
        self.policy, self.temperature, self.greedy = policy, temperature, greedy

    def outputs(self, stacks: Tensor, memory: Tensor | None = None) -> Outputs:
        outputs = self.policy(stacks, memory)
        return outputs._replace(actions=outputs.actions.in_play(self.temperature, self.greedy))

    def forward(self, stacks: Tensor) -> Tensor:
        return self.outputs(stacks).actions.logits


def first_stack(game: Game) -> NDArray[Any]:
    return np.concatenate([game.frame] * game.spec.stack)


def next_stack(stack: NDArray[Any], game: Game) -> NDArray[Any]:
    return np.concatenate([stack[len(game.frame) :], game.frame])


class Agent:
    def __init__(
        self, config: Config, weights: dict[str, Tensor], allow: Iterable[str] = ()
    ) -> None:
        require_allowed({"game": config.game.game, "model": config.learner.model}, allow)
        self.config = config
        self.spec = make_game(config.game, 0).spec
        self._policy = self._new_policy()
        self._policy.load_state_dict(weights)
        self._memory: Tensor | None = None

    @classmethod
    def load(cls, checkpoint: str | Path, allow: Iterable[str] = ()) -> "Agent":
        config, state = checkpoints.load(checkpoints.find(checkpoint))
        return cls(config, checkpoints.policy_weights(state), allow)

    def _new_policy(self) -> Policy:
        policy = Policy(self.spec, self.config.learner, len(streams_of(self.config)))
        return policy.requires_grad_(False).eval()

    def _player(self, greedy: bool) -> Player:
        return Player(self._policy, self.config.learner.temperature, greedy)

    def act(self, observation: ArrayLike, greedy: bool = False) -> Any:
        """The action for a stack of frames, oldest first: an index, or numbers from -1 to 1."""
        action = self.consider(observation, greedy).actions.sample(None)[0]
        return action.clamp(-1, 1).numpy() if self.spec.continuous else int(action)

    def consider(self, observation: ArrayLike, greedy: bool = False) -> Outputs:
        """The outputs for one observation, which a recurrent policy remembers until `reset`."""
        stack, shape = (
            np.asarray(observation, None if self.spec.visual else np.float32),
            self.spec.observation,
        )
        if stack.shape != shape or stack.dtype != self.spec.dtype:
            wanted = f"{np.dtype(self.spec.dtype)} {shape}"
            raise ValueError(f"Expected {wanted}, got {stack.dtype} {stack.shape}.")
        outputs = self._player(greedy).outputs(torch.tensor(stack)[None], self._memory)
        self._memory = outputs.memory
        return outputs

    def reset(self) -> None:
        """Call between games."""
        self._memory = None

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
        stacks = {episode: first_stack(game) for episode, game in games.items()}
        scores, memory = dict.fromkeys(episodes, 0.0), None
        while playing := list(stacks):
            outputs = player.outputs(torch.from_numpy(np.stack(list(stacks.values()))), memory)
            actions = outputs.actions.sample(generator).tolist()
            for episode, action, *more in zip(
                playing, actions, outputs.actions.logits, outputs.values[:, 0], strict=True
            ):
                game = games[episode]
                scores[episode] += game.step(action)
                stacks[episode] = next_stack(stacks[episode], game)
                if game.ended():
                    del stacks[episode]
                yield Moment(episode, game, scores[episode], action, *more)
            memory = outputs.memory[[episode in stacks for episode in playing]]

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
        """Write a `torch.export` program from observations [B, ...] to logits [B, A]."""
        if self._policy.memory_size:
            raise UserError("A recurrent policy cannot be exported. Score it with --json.")
        example = torch.from_numpy(np.zeros((2, *self.spec.observation), self.spec.dtype))
        # `torch.export.save` wants plainly laid out weights.
        plain = self._new_policy()
        plain.load_state_dict(
            {k: v.contiguous() for k, v in self._policy.state_dict().items()}, assign=True
        )
        player = Player(plain, self.config.learner.temperature, greedy)
        program = torch.export.export(
            player, (example,), dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}]
        )
        with replacing(Path(path).expanduser()) as file:
            torch.export.save(program, file)


def summarise(scores: list[float]) -> dict[str, Any]:
    mean, median = statistics.fmean(scores), statistics.median(scores)
    return {"mean": mean, "median": median, "scores": sorted(scores)}
