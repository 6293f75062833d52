"""A batch on its way to the optimizer: its targets, and its division into minibatches."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..actors.buffers import Unrolls
from ..config import LearnerConfig
from ..networks.policy import Policy
from ..rewards.streams import Stream
from .losses import Targets, tempered
from .returns import Floats, advantages_and_returns


class Batch(NamedTuple):
    unrolls: Unrolls  # whose rewards are [T, B, K], and whose terminals are where episodes end
    frames: Tensor  # on the device
    progress: float  # the share of the budget that is spent
    most_steps: int  # worth learning, on the rank that has the most


class Sampler:
    """Gives the policy's inputs and the targets for any of a batch's steps."""

    def __init__(self, batch: Batch) -> None:
        self._unrolls, self._frames = batch.unrolls, batch.frames
        self._most_steps = batch.most_steps
        self._sources = self.tensor(batch.unrolls.sources).flatten(0, 1)
        self._recurrent = batch.unrolls.memory.size > 0
        if self._recurrent:
            self._memory = self.tensor(batch.unrolls.memory[0])
            self._fresh = self.tensor(batch.unrolls.fresh).flatten()

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._frames.device)

    def inputs(self, rows: Tensor) -> list[Tensor]:
        """For a recurrent network, `rows` are [steps, games] from the start of the unrolls."""
        stacks = gather_stacks(self._frames, self._sources[rows.flatten()])
        return [stacks, self._memory[rows[0]], self._fresh[rows]] if self._recurrent else [stacks]

    def minibatches(self, config: LearnerConfig, rng: np.random.Generator) -> Iterator[Tensor]:
        """Rows of steps. All are full, as graphs need: the last is filled up or left out."""
        steps, games = self._unrolls.valid.shape
        if self._recurrent:
            items, size, most = np.arange(games), games_per_minibatch(config), games
        else:
            items, size = np.flatnonzero(worth_learning(self._unrolls)), config.minibatch
            most = self._most_steps
        order = np.concatenate([rng.permutation(items) for _ in range(config.epochs)])
        rows = np.resize(order, (max(1, round(config.epochs * most / size)), size))
        if self._recurrent:
            rows = rows[:, None] + games * np.arange(steps)[:, None]
        return iter(self.tensor(rows))

    def targets(
        self, policy: Policy, config: LearnerConfig, streams: list[Stream]
    ) -> tuple[Targets, dict[str, float]]:
        u = self._unrolls
        valid, values, log_probs = u.valid, u.values, u.log_probs
        weights = valid.astype(np.float32)
        if config.correction == "vtrace":
            log_probs, values = self._reconsider(policy, config.minibatch)
            weights *= np.exp(np.minimum(log_probs - u.log_probs, 0))
        discounts = np.stack(
            [np.float32(s.gamma) * ~(u.terminals & s.episodic) for s in streams], 2
        )
        errors, returns = advantages_and_returns(
            u.rewards, discounts, values, weights[..., None], config.gae_lambda, u.idle[..., None]
        )
        stats: dict[str, Any] = {
            "learner/explained_variance": 1 - errors[valid].var() / (returns[valid].var() + 1e-8),
            "learner/reward_per_step": u.rewards[valid, 0].mean(),
        }
        advantages = errors @ np.array([stream.weight for stream in streams], np.float32)
        if config.normalise_advantages and (chosen := advantages[valid & ~u.idle]).size:
            advantages = (advantages - chosen.mean()) / (chosen.std() + 1e-8)
        columns = [valid, u.actions, log_probs, u.temperatures, advantages * ~u.idle, returns]
        columns += [u.advice, u.places]
        return Targets._make(self.tensor(column).flatten(0, 1) for column in columns), stats

    @torch.no_grad()
    def _reconsider(self, policy: Policy, size: int) -> tuple[Floats, Floats]:
        """The present policy's log-probabilities [T, B] and values [T + 1, B, K]."""
        u = self._unrolls
        rows = self.tensor(np.arange(u.fresh.size).reshape(u.fresh.shape))
        actions = self.tensor(np.concatenate([u.actions, u.actions[:1]])).flatten(0, 1)
        heats = self.tensor(np.concatenate([u.temperatures, u.temperatures[:1]])).flatten(0, 1)
        log_probs, values = [], []
        policy.eval()
        for part in rows.split(max(1, size // len(rows)), dim=1):
            outputs = policy(*self.inputs(part))
            acting = tempered(outputs.actions, heats[part.flatten()])
            log_probs.append(acting.log_prob(actions[part.flatten()]).view(part.shape))
            values.append(outputs.values.unflatten(0, part.shape))
        policy.train()
        return torch.cat(log_probs, 1)[:-1].cpu().numpy(), torch.cat(values, 1).cpu().numpy()


def worth_learning(unrolls: Unrolls) -> np.ndarray:
    """[T, B]. Idle steps teach only values, so one in four of them is enough."""
    kept = np.arange(len(unrolls.idle))[:, None] % 4 == 0
    return unrolls.valid & (kept | ~unrolls.idle)


def games_per_minibatch(config: LearnerConfig) -> int:
    return max(1, config.minibatch // config.unroll)


def gather_stacks(frames: Tensor, sources: Tensor) -> Tensor:
    """Frames [F, C, ...] and their numbers [N, stack] as observations [N, stack * C, ...]."""
    wide = torch.int64 if frames.dtype == torch.uint8 else frames.dtype  # copied eight at a time
    rows = frames.flatten(1).view(wide).index_select(0, sources.flatten())
    return rows.view(frames.dtype).view(len(sources), -1, *frames.shape[2:])
