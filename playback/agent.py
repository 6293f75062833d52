"""A trained policy outside a run: acting, scoring and exporting."""

import contextlib
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..config import SCORED_EPISODES, Config, GameConfig, UserError
from ..envs import make_game, seeded_globals, try_game
from ..envs.game import Game
from ..networks.policy import Network, Outputs, as_network
from ..runtime.records import checkpoints
from ..runtime.settings.resolve import load_method
from ..system.files import output_path, replacing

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

    def __init__(self, policy: Network, temperature: float, greedy: bool) -> None:
        super().__init__()
        self.policy, self.temperature, self.greedy = policy, temperature, greedy

    def outputs(self, stacks: Tensor, memory: Tensor | None = None) -> Outputs:
        outputs = self.policy(stacks, memory) if self.policy.memory_size else self.policy(stacks)
        return outputs._replace(actions=outputs.actions.in_play(self.temperature, self.greedy))

    def forward(self, stacks: Tensor) -> Tensor:
        return self.outputs(stacks).actions.logits


@contextlib.contextmanager
def open_games(rules: GameConfig, seed: int, episodes: range) -> Iterator[dict[int, Game]]:
    with seeded_globals(seed + episodes.start), contextlib.ExitStack() as stack:
        games = ((episode, make_game(rules, seed + episode)) for episode in episodes)
        yield {episode: stack.enter_context(contextlib.closing(game)) for episode, game in games}


def first_stack(game: Game) -> NDArray[Any]:
    return np.concatenate([game.frame] * game.spec.stack)


def next_stack(stack: NDArray[Any], game: Game) -> NDArray[Any]:
    return np.concatenate([stack[len(game.frame) :], game.frame])


class Agent:
    def __init__(self, config: Config, state: checkpoints.State, allow: Iterable[str] = ()) -> None:
        in_float32 = replace(config, run=replace(config.run, precision="float32"))
        self._method = load_method(in_float32, allow, "game", "model", "method")
        self.config, self.spec = config, self._method.spec
        self._game = try_game(config.game)  # for the form of its observations and actions
        self._policy = self._new_policy()
        self._policy.load_state_dict(checkpoints.part_of(state, "learner")["policy"])
        self._memory: Tensor | None = None
        self._stack: NDArray[Any] | None = None

    @classmethod
    def load(cls, checkpoint: str | Path, allow: Iterable[str] = ()) -> "Agent":
        config, state = checkpoints.load(checkpoints.find(checkpoint))
        return cls(config, state, allow)

    def _new_policy(self) -> Network:
        policy = as_network(self._method.network(), self.spec, len(self._method.streams()))
        return policy.requires_grad_(False).eval()

    def _player(self, greedy: bool) -> Player:
        return Player(self._policy, self.config.learner.temperature, greedy)

    def act(self, observation: Any, greedy: bool = False) -> Any:
        """An action for the game's environment, from its observation or from a stack of frames."""
        action = self.consider(self._stacked(observation), greedy).actions.sample(None)[0]
        return self._game.native(action.tolist())

    def _stacked(self, observation: Any) -> NDArray[Any]:
        spec, game = self.spec, self._game
        if isinstance(observation, np.ndarray | list | Tensor):
            stack = np.asarray(observation, None if spec.visual else np.float32)
            if stack.shape == spec.observation and stack.dtype == spec.dtype:
                return stack
        try:
            game.observe(observation)
        except (ValueError, TypeError, LookupError) as error:
            wanted = f"{np.dtype(spec.dtype)} {spec.observation}"
            raise ValueError(f"Expected the game's own observation or {wanted}: {error}.") from None
        self._stack = first_stack(game) if self._stack is None else next_stack(self._stack, game)
        return self._stack

    def consider(self, stack: NDArray[Any], greedy: bool = False) -> Outputs:
        """The outputs for one stack, which a recurrent policy remembers until `reset`."""
        outputs = self._player(greedy).outputs(torch.tensor(stack)[None], self._memory)
        self._memory = outputs.memory
        return outputs

    def reset(self) -> None:
        """Call between games."""
        self._memory = self._stack = None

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
        with open_games(rules, seed, episodes) as games:
            yield from self._play(
                games, torch.Generator().manual_seed(seed + episodes.start), greedy
            )

    def _play(
        self, games: dict[int, Game], generator: torch.Generator, greedy: bool
    ) -> Iterator[Moment]:
        player = self._player(greedy)
        stacks = {episode: first_stack(game) for episode, game in games.items()}
        scores, memory = dict.fromkeys(games, 0.0), None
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

    def export(self, path: str | Path, greedy: bool = False, overwrite: bool = False) -> None:
        """Write a `torch.export` program from observations [B, ...] to logits [B, A]."""
        target = output_path("export", path, (".pt2",), overwrite)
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
        with replacing(target) as file:
            torch.export.save(program, file)


def summarise(scores: list[float]) -> dict[str, Any]:
    mean, median = statistics.fmean(scores), statistics.median(scores)
    return {"mean": mean, "median": median, "scores": sorted(scores)}
