"""Keeps a reward model fitted to the labels, as they come and go."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...learner.optimizer import ClippedAdam
from .labels import VERDICTS, Labels
from .reward_model import MEMBERS, RewardModel, preference_losses

HELD_OUT = 10  # every tenth label only tests the model
PAIRS = 16  # in one step
TESTED = 100  # of the newest held-out labels


class Pair(NamedTuple):
    views: Tensor  # [2, L + 1, ...]
    actions: Tensor  # [2, L]
    target: Tensor
    weights: Tensor  # [MEMBERS]: each member has its own resample of the labels


class Fitting:
    def __init__(self, model: RewardModel, labels: Labels, seed: int) -> None:
        self.model, self._labels = model, labels
        self.steps = 0
        self._optimizer = ClippedAdam(model.parameters(), 1e-3, 1, eps=1e-8, weight_decay=0.3)
        self._rng = np.random.default_rng(seed)
        self._pairs: dict[int, Pair] = {}

    def read_labels(self) -> None:
        verdicts = self._labels.verdicts()
        for number in self._pairs.keys() - verdicts.keys():
            del self._pairs[number]
        for number in sorted(verdicts.keys() - self._pairs.keys()):
            target = VERDICTS[verdicts[number]]
            if target is not None and (clips := self._labels.clips(number)):
                frames = torch.from_numpy(np.stack([clip.frames for clip in clips]))
                actions = torch.from_numpy(np.stack([clip.actions for clip in clips]))
                weights = torch.from_numpy(np.random.default_rng(number).exponential(size=MEMBERS))
                self._pairs[number] = Pair(
                    self.model.view(frames), actions, torch.tensor(target), weights
                )

    def step(self) -> None:
        if not (numbers := [number for number in self._pairs if number % HELD_OUT]):
            return
        left, right, batch = self._sums(self._rng.choice(numbers, PAIRS).tolist())
        (preference_losses(left, right, batch.target) * batch.weights.T).mean().backward()
        self._optimizer.step()
        self.steps += 1

    @torch.no_grad()
    def accuracy(self) -> float | None:
        """On held-out labels that name a winner."""
        numbers = [n for n, pair in self._pairs.items() if not n % HELD_OUT and pair.target != 0.5]
        if not numbers:
            return None
        left, right, batch = self._sums(numbers[-TESTED:])
        return (((left - right).mean(0) > 0) == (batch.target == 1)).float().mean().item()

    def _sums(self, numbers: list[int]) -> tuple[Tensor, Tensor, Pair]:
        """The predicted returns [MEMBERS, N] of the left and the right clips, and the pairs."""
        columns = zip(*(self._pairs[number] for number in numbers), strict=True)
        batch = Pair._make(torch.stack(column).to(self.model.mean.device) for column in columns)
        sums = self.model(batch.views.flatten(0, 1), batch.actions.flatten(0, 1)).sum(2)
        return sums[:, 0::2], sums[:, 1::2], batch

    def state_dict(self) -> dict[str, Any]:
        parts = {"model": dict(self.model.state_dict()), "optimizer": self._optimizer.state}
        return parts | {"steps": self.steps}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.load_state_dict(state["model"])
        self._optimizer.load(state["optimizer"])
        self.steps = state["steps"]
