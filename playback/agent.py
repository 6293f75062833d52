"""A trained policy outside a run: acting, playing and scoring."""

import contextlib
import multiprocessing
import warnings
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..actors.side_by_side import Games, LocalGames, SpreadGames, processes_for
from ..config import SCORED_EPISODES, Config, GameConfig, Values
from ..envs import try_game
from ..envs.game import Game
from ..methods.base import State
from ..networks.policy import Outputs
from ..runtime.launch import HANDED_OVER
from ..runtime.records import checkpoints
from ..runtime.scoring import Player, first_stack, next_stack, play_games, scored_rules, summarise
from ..runtime.settings.resolve import load_method
from ..runtime.settings.trust import allowed_by
from ..runtime.settings.user_code import name_objects
from ..runtime.settings.values import build, check, flatten
from .export import export

WAVE = 100  # most games played side by side
PLAYED_WITH = ("game", "wrapper", "model", "method")  # the settings whose code a policy needs
type Recall = tuple[NDArray[Any], NDArray[Any]]  # stacks [N, ...] and memory [N, S]


class Moment(NamedTuple):
    """One step of one game, just after it was played."""

    episode: int
    game: Game  # which plays on, and overwrites its own frame
    score: float
    action: Any
    logits: Tensor | None = None
    value: Tensor | None = None
    player: str = ""  # who chose the action, where several take turns
    frame: NDArray[Any] | None = None  # to keep
    reward: float = 0.0


class Agent:
    def __init__(
        self,
        config: Config,
        state: State,
        allow: Iterable[str] = (),
        temperature: float | None = None,
    ) -> None:
        method = load_method(config, allow, *PLAYED_WITH)
        self.config, self.spec, self.aids = method.config, method.spec, method.aids()
        self._game = try_game(self.config.game)  # for the form of its observations and actions
        self.player = Player(method, temperature)
        self.player.policy.load_state_dict(checkpoints.part_of(state, "learner")["policy"])
        self._memory: Tensor | None = None
        self._stack: NDArray[Any] | None = None
        self._began_afresh = False  # in the last call to `predict`

    @classmethod
    def load(cls, checkpoint: str | Path, allow: Iterable[str] = (), **given: Any) -> "Agent":
        """`given` takes the place of the checkpoint's settings."""
        config, state = checkpoints.load(path := checkpoints.find(checkpoint))
        remembered = next((HANDED_OVER[p] for p in path.resolve().parents if p in HANDED_OVER), {})
        given = check(name_objects(given))
        config = build(flatten(config) | remembered | given)
        return cls(config, state, [*allow, *allowed_by(given)])

    def act(self, observation: Any, greedy: bool = False) -> Any:
        """An action for the game's environment, from its observation or from a stack of frames."""
        self._stack = self._stacked(observation, self._stack)
        action = self.consider(self._stack, greedy).actions.sample(None)[0]
        return self._game.native(action.tolist())

    def _ready(self, observation: Any) -> NDArray[Any] | None:
        """The stack of frames that it is, with its channels first or last, if it is one."""
        spec = self.spec
        if isinstance(observation, np.ndarray | list | Tensor):
            stack = np.asarray(observation, None if spec.visual else np.float32)
            if stack.ndim == 3 and stack.shape != spec.observation and stack.shape[2] not in (1, 3):
                stack = stack.transpose(2, 0, 1)
            if stack.shape == spec.observation and stack.dtype == spec.dtype:
                return stack
        return None

    def _stacked(self, observation: Any, before: NDArray[Any] | None) -> NDArray[Any]:
        if (ready := self._ready(observation)) is not None:
            return ready
        spec, game = self.spec, self._game
        try:
            game.observe(observation)
        except (ValueError, TypeError, LookupError) as error:
            wanted = f"{np.dtype(spec.dtype)} {spec.observation}"
            raise ValueError(f"Expected the game's own observation or {wanted}: {error}.") from None
        if before is None:
            return first_stack(game.frame, spec.stack)
        return next_stack(before, game.frame)

    def consider(self, stack: NDArray[Any], greedy: bool = False) -> Outputs:
        """The outputs for one stack, which a recurrent policy remembers until `reset`."""
        outputs = self.player.outputs(torch.tensor(stack)[None], self._memory, greedy)
        self._memory = outputs.memory
        return outputs

    def reset(self) -> None:
        """Call between games."""
        self._memory = self._stack = None

    def predict(
        self,
        observation: Any,
        state: Recall | None = None,
        episode_start: Any = None,
        deterministic: bool = False,
    ) -> tuple[NDArray[Any], Recall | None]:
        """Actions for one observation or a batch, as Stable-Baselines3's models give them.

        The state holds earlier frames and any memory. It is None if the policy needs neither.
        """
        batch = self._unbatched(observation)
        each = [observation] if batch is None else batch
        fresh = np.broadcast_to(state is None, len(each))
        if episode_start is not None:
            fresh = fresh | np.asarray(episode_start, bool)
        before = [None if new or not state else state[0][n] for n, new in enumerate(fresh)]
        stacks = np.stack([self._stacked(*pair) for pair in zip(each, before, strict=True)])
        memory = state and torch.from_numpy(state[1] * ~fresh[:, None])
        outputs = self.player.outputs(torch.from_numpy(stacks), memory, deterministic)
        actions = np.array([self._game.native(a) for a in outputs.actions.sample(None).tolist()])
        stacking = self.spec.stack > 1 and self._ready(each[0]) is None
        recall = (stacks, outputs.memory.numpy()) if stacking or outputs.memory.numel() else None
        afresh = bool(recall) and state is None and episode_start is None
        if afresh and self._began_afresh:
            advice = "Pass predict the state that it last returned"
            warnings.warn(f"{advice}: without it, this policy sees no motion.", stacklevel=2)
        self._began_afresh = afresh
        return (actions[0, ...] if batch is None else actions), recall

    def _unbatched(self, observation: Any) -> list[Any] | None:
        # Whole numbers are a batch of discrete observations, even if a one-hot vector is as long.
        whole = isinstance(observation, np.ndarray) and observation.dtype.kind in "iu"
        if self._ready(observation) is not None and (self.spec.visual or not whole):
            return None
        if getattr(observation, "shape", ())[1:] == self.spec.observation:
            return list(observation)
        return self._game.unbatched(observation)

    def rules(self, noops: int | None = None, max_frames: int | None = None) -> GameConfig:
        return scored_rules(self.config.game, noops, max_frames)

    def play(
        self, rules: GameConfig, episodes: range, seed: int, greedy: bool = False
    ) -> Iterator[Moment]:
        """Every step of some whole games, which are played side by side."""
        with contextlib.closing(LocalGames(rules, seed, episodes)) as games:
            for played in play_games(self.player, games, seed + episodes.start, greedy):
                logits, values = played.outputs.actions.logits, played.outputs.values[:, 0]
                for row, (episode, (frame, reward, _)) in enumerate(played.outcomes.items()):
                    chosen = played.actions[row], logits[row], values[row]
                    game, score = games.games[episode], played.scores[episode]
                    yield Moment(episode, game, score, *chosen, frame=frame, reward=reward)

    def evaluate(
        self,
        episodes: int = SCORED_EPISODES,
        seed: int = 0,
        greedy: bool = False,
        rules: GameConfig | None = None,
        progress: Callable[[int], None] = lambda _: None,
    ) -> Values:
        """The "mean", "median" and sorted "scores" of whole games.

        `progress` is told after each step how many have ended.
        """
        rules, scores = rules or self.rules(), list[float]()
        for wave in waves(episodes, WAVE):
            with contextlib.closing(_open_games(rules, seed, wave)) as games:
                for played in play_games(self.player, games, seed + wave.start, greedy):
                    progress(wave.stop - played.going)
            scores += played.scores.values()
        return summarise(scores)

    def export(self, path: str | Path, greedy: bool = False, overwrite: bool = False) -> None:
        """Write a .pt2 or .onnx file that maps observations [B, ...] to logits [B, A]."""
        export(self.player, path, greedy, overwrite)


def waves(episodes: int, size: int) -> Iterator[range]:
    """The games that are played side by side."""
    return (range(episodes)[first : first + size] for first in range(0, episodes, size))


def _open_games(rules: GameConfig, seed: int, episodes: range) -> Games:
    """A worker of a multiprocessing pool may start no processes."""
    if processes_for(rules, len(episodes)) == 1 or multiprocessing.current_process().daemon:
        return LocalGames(rules, seed, episodes)
    return SpreadGames(rules, seed, episodes, lambda _: None)
