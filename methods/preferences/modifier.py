"""Rewards from a teacher's preferences: cut clips, ask about the doubtful pairs, and predict."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ...actors.buffers import Unrolls
from ...config import Seconds, setting
from ...rewards.modifiers import Rewards
from ..ppo import PPOSettings
from .fitting import Fitting
from .labels import Clip, Labels
from .reward_model import MEMBERS

CANDIDATES, FILMED_CANDIDATES = 128, 24  # the newest clips, among which pairs are chosen
FIRST_STEPS, STEPS_AT_ONCE = 300, 20  # of fitting, before the policy learns
DEVIATION = 0.1  # of the rewards that are given
TEST_EVERY = 20  # batches


@dataclass(frozen=True)
class PreferenceSettings(PPOSettings):
    teacher: Literal["human", "synthetic"] = setting("human", "who compares the clips")
    labels: int = setting(500, "comparisons to ask for in all", 1, 10**5)
    upfront: float = setting(0.2, "share of them to have before learning starts", 0, 1)
    labels_from: str | None = setting(None, "start with the labels of this run or labels.db")
    clip_time: Seconds = setting(1.5, "length of a clip, at most one unroll", 0.1, 60)
    hide_top: float | None = setting(None, "share of the screen kept from the reward model", 0, 1)
    hide_bottom: float | None = setting(None, "the same at the bottom", 0, 1)
    port: int = setting(0, "of the labelling page; 0 for any that is free", 0, 65535)


class Teacher:
    """The synthetic one, which prefers the clip in which the game paid more."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels

    def room(self, wanted: int, waiting: bool) -> int:
        """How many pairs it takes now, if `wanted` labels are due and learning is `waiting`."""
        return wanted - len(self._labels)

    def ask(self, left: Clip, right: Clip) -> None:
        better = "left" if left.reward > right.reward else "right"
        verdict = "tie" if left.reward == right.reward else better
        self._labels.add("synthetic", verdict, [left, right], [None, None])

    def wait(self) -> None:
        """Give it a little time, when nothing can be learned without it."""

    def close(self) -> None: ...


class Candidate(NamedTuple):
    clip: Clip
    returns: NDArray[np.float32]  # [MEMBERS], as predicted when it was cut


def labels_due(config: PreferenceSettings, progress: float) -> int:
    """A share at once, and the rest at a rate that falls to nothing at the budget's end."""
    share = config.upfront + (1 - config.upfront) * (1 - (1 - progress) ** 2)
    return max(1, math.ceil(round(config.labels * share, 6)))


class LearnedReward:
    """The modifier. The game's rewards reach only the synthetic teacher and the curves."""

    def __init__(
        self,
        config: PreferenceSettings,
        length: int,
        labels: Labels,
        fitting: Fitting,
        teacher: Teacher,
        progress: Callable[[], float],
    ) -> None:
        """`length` is the steps in a clip."""
        self._config, self._length, self._progress = config, length, progress
        self._labels, self._fitting, self._teacher = labels, fitting, teacher
        self._rng = np.random.default_rng(torch.initial_seed())
        self._candidates: list[Candidate] = []
        self._returns: deque[tuple[float, float]] = deque(maxlen=1000)  # (predicted, true)
        self._moments = np.zeros((2, MEMBERS, 1, 1))  # mean and deviation of each member's rewards
        self._batches = 0
        self._accuracy: float | None = None

    def __call__(self, unrolls: Unrolls) -> Rewards | None:
        predicted = self._predict(unrolls)
        self._cut_clips(unrolls, predicted)
        fitting, first = self._fitting, labels_due(self._config, 0)
        waiting = not fitting.steps and len(self._labels) < first
        wanted = first if waiting else labels_due(self._config, self._progress())
        room = self._teacher.room(wanted, waiting)
        for _ in range(min(room, len(self._candidates) // 2)):
            # A resumed run, or one with the same seed, can play the same clips again.
            if self._labels.first_asking(pair := self._most_disputed()):
                self._teacher.ask(*pair)
        if waiting:
            self._teacher.wait()
            return None
        fitting.read_labels()
        ready = fitting.steps >= FIRST_STEPS
        for _ in range(1 if ready else STEPS_AT_ONCE):
            fitting.step()
        if self._batches % TEST_EVERY == 0:
            self._accuracy = fitting.accuracy()
        self._batches += 1
        return self._standardise(predicted) if ready else None

    @torch.no_grad()
    def _predict(self, unrolls: Unrolls) -> Rewards:
        """[MEMBERS, B, T]"""
        model = self._fitting.model
        frames = torch.from_numpy(unrolls.frames[unrolls.sources[:, :, -1].T])
        views = model.view(frames.to(model.mean.device))
        model.calibrate(views.flatten(0, 1))
        actions = torch.from_numpy(unrolls.actions).transpose(0, 1).to(views.device)
        return model(views, actions).cpu().numpy()

    def _standardise(self, predicted: Rewards) -> Rewards:
        """Comparisons fix neither the centre nor the scale of a member's rewards."""
        now = np.stack([f(predicted, axis=(1, 2), keepdims=True) for f in (np.mean, np.std)])
        if np.isfinite(now).all():
            self._moments += (0.05 if self._moments.any() else 1) * (now - self._moments)
        mean, deviation = self._moments
        standard = ((predicted - mean) / (deviation + 1e-8)).mean(0).T
        return (DEVIATION * standard).astype(np.float32)

    def _cut_clips(self, u: Unrolls, predicted: Rewards) -> None:
        (steps, games), filmed = u.valid.shape, u.screens.shape[1]
        for number, game in enumerate(range(0, games, games // filmed if filmed else 1)):
            first = self._rng.integers(steps - self._length + 1)
            span = slice(first, first + self._length)
            if u.valid[span, game].all():
                frames = u.frames[u.sources[first : span.stop + 1, game, -1]]
                screens = u.screens[span, number].copy() if filmed else None
                paid = float(u.rewards[span, game].sum())
                clip = Clip(frames, u.actions[span, game].copy(), paid, screens)
                self._candidates.append(Candidate(clip, predicted[:, game, span].sum(1)))
                self._returns.append((float(self._candidates[-1].returns.mean()), clip.reward))
        del self._candidates[: -(FILMED_CANDIDATES if filmed else CANDIDATES)]

    def _most_disputed(self) -> list[Clip]:
        """Take out the pair on which the members differ most, among some drawn at random."""
        order = self._rng.permutation(len(self._candidates))
        pairs = order[: len(order) // 2 * 2].reshape(-1, 2)
        returns = np.array([candidate.returns for candidate in self._candidates])
        chances = np.tanh((returns[pairs[:, 0]] - returns[pairs[:, 1]]) / 2)
        pair = pairs[chances.var(1).argmax() if self._fitting.steps else 0].tolist()
        clips = [self._candidates[number].clip for number in pair]
        self._candidates = [c for number, c in enumerate(self._candidates) if number not in pair]
        return clips

    def curves(self) -> dict[str, float]:
        curves: dict[str, float] = {"labels": len(self._labels)}
        if self._accuracy is not None:
            curves["held_out_accuracy"] = self._accuracy
        returns = np.array(self._returns.copy()).reshape(-1, 2)
        if len(returns) and np.ptp(returns, axis=0).all():
            curves["correlation"] = np.corrcoef(returns.T)[0, 1]
        return {f"preferences/{name}": value for name, value in curves.items()}

    def state_dict(self) -> dict[str, Any]:
        return self._fitting.state_dict() | {"moments": self._moments.tolist()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._fitting.load_state_dict(state)
        self._moments = np.array(state["moments"])

    def close(self) -> None:
        self._teacher.close()
        self._labels.close()
