"""A trained policy outside a run: acting, scoring and exporting."""

import contextlib
import copy
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Generator, Tensor, nn

from ..config import SCORED_EPISODES, Config, GameConfig, UserError
from ..envs import make_game, seeded_globals, try_game
from ..envs.game import Game
from ..methods.base import State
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
    def __init__(self, config: Config, state: State, allow: Iterable[str] = ()) -> None:
        in_float32 = replace(config, run=replace(config.run, precision="float32"))
        method = load_method(in_float32, allow, "game", "model", "method")
        self.config, self.spec, self.aids = config, method.spec, method.aids()
        self._game = try_game(config.game)  # for the form of its observations and actions
        network = as_network(method.network(), self.spec, len(method.streams()))
        self._policy = network.requires_grad_(False).eval()
        self._policy.load_state_dict(checkpoints.part_of(state, "learner")["policy"])
        self._memory: Tensor | None = None
        self._stack: NDArray[Any] | None = None

    @classmethod
    def load(cls, checkpoint: str | Path, allow: Iterable[str] = ()) -> "Agent":
        return cls(*checkpoints.load(checkpoints.find(checkpoint)), allow)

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
        cap = max_frames or GameConfig.max_frames
        return replace(self.config.game, sticky=GameConfig.sticky, noops=noops or 0, max_frames=cap)

    def play(
        self, rules: GameConfig, episodes: range, seed: int, greedy: bool = False
    ) -> Iterator[Moment]:
        """Play whole games side by side, each to its end, so that short ones are not favoured."""
        generator = Generator().manual_seed(seed + episodes.start)
        with open_games(rules, seed, episodes) as games:
            yield from self._play(games, self._player(greedy), generator)

    def _play(self, games: dict[int, Game], player: Player, rng: Generator) -> Iterator[Moment]:
        stacks = {episode: first_stack(game) for episode, game in games.items()}
        scores, memory = dict.fromkeys(games, 0.0), None
        while playing := list(stacks):
            outputs = player.outputs(torch.from_numpy(np.stack(list(stacks.values()))), memory)
            actions = outputs.actions.sample(rng).tolist()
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
            for moment in self.play(rules or self.rules(), wave, seed, greedy):
                scores[moment.episode] = moment.score
        return summarise(list(scores.values()))

    def export(self, path: str | Path, greedy: bool = False, overwrite: bool = False) -> None:
        """Write a `torch.export` program from observations [B, ...] to logits [B, A]."""
        target = output_path("export", path, (".pt2",), overwrite)
        if self._policy.memory_size:
            raise UserError("A recurrent policy cannot be exported. Score it with --json.")
        example = torch.from_numpy(np.zeros((2, *self.spec.observation), self.spec.dtype))
        # `torch.export.save` wants plainly laid out weights.
        plain = copy.deepcopy(self._player(greedy))
        plain.load_state_dict(
            {k: v.contiguous() for k, v in plain.state_dict().items()}, assign=True
        )
        any_batch = [{0: torch.export.Dim.DYNAMIC}]
        program = torch.export.export(plain, (example,), dynamic_shapes=any_batch)
        with replacing(target) as file:
            torch.export.save(program, file)


def summarise(scores: list[float]) -> dict[str, Any]:
    mean, median = statistics.fmean(scores), statistics.median(scores)
    return {"mean": mean, "median": median, "scores": sorted(scores)}
