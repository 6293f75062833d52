"""Q-learning from replayed sequences, with Peng's Q(λ) and no target network."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..config import UserError, Values, setting
from ..envs.names import family
from ..learner.batch import Batch, Steps
from ..learner.replay_buffer import ReplayBuffer
from ..networks.action_values import QNetwork, histogram_loss
from ..networks.devices import device_memory
from ..networks.pointer import pointer_losses
from ..networks.policy import Network, Outputs
from .base import Method, Phase, Run
from .ppo import PPOSettings

MEMORY_SHARE = 0.25  # of the device's, for the buffers of all ranks
POINTER_WEIGHT = 0.1  # so that its gradient takes little of the norm that is clipped
POINTER_SEQUENCES = 6  # of each minibatch, to save time
REFILL = 30_000  # most steps that a trained policy plays into an empty buffer before it learns


@dataclass(frozen=True)
class ReplaySettings:
    replay_size: int = setting(300_000, "most steps to keep, memory allowing", 1000, 10**9)
    sequence: int = setting(16, "steps in a replayed sequence", 1, 1024)
    q_lambda: float = setting(0.9, "1 gives n-step returns, 0 one-step", 0, 1)
    advantage_learning: float = setting(0.6, "share of an action's gap to take off again", 0, 0.99)
    softness: float = setting(0.05, "the softmax's temperature, in usual action gaps", 1e-6, 100)
    epsilon: float = setting(0.005, "chance of a random action, in training and play", 1e-9, 1)


class Replay(Method):
    """Learns action values from a buffer of past steps, each of them --epochs times on average."""

    Settings = ReplaySettings
    defaults = {"max_grad_norm": 5.0, "temperature": 1.0, "end_on_life_loss": True, "unroll": 16}
    charts = {"Value": ["losses/value"], "Error of the action values": ["losses/error"]}
    finds_player = True
    _buffer: ReplayBuffer | None = None

    @classmethod
    def suits(cls, settings: Values) -> bool:
        for_ppo = settings.keys() & {field.name for field in fields(PPOSettings)}
        own = settings.get("method", "replay") == "replay"
        return family(settings["game"]) == "atari" and own and not for_ppo

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        values: Values = {"learning_rate": 5e-4, "optimizer": "adam"}
        if not 0 < settings.get("reward_clip", 1) <= 1:
            values["normalise_rewards"] = True  # to keep values within the bins
        if "vector" in kinds:
            values |= {"batch": 512, "minibatch": 256, "epochs": 8, "model": "nature"}
        elif "cuda" in kinds:
            values |= {"batch": 2048, "epochs": 8, "replay_size": 1_000_000}
        else:
            values |= {"batch": 512, "epochs": 3, "two_frames": True, "group_size": 16}
        return values | {"batch": max(values["batch"], settings.get("minibatch", 0))}

    def check(self, ranks: int) -> None:
        if not self.spec.one_choice:
            takes = f"{self.config.game.game} takes {'several' if self.spec.parts else 'numbers'}"
            raise UserError(f"replay needs a choice of actions, and {takes}. Use ppo.")
        if (length := self.settings.sequence) > (size := self.config.learner.minibatch):
            raise UserError(f"sequence ({length}) must not exceed minibatch ({size}).")

    def network(self) -> nn.Module:
        precision, settings = getattr(torch, self.config.run.precision), self.settings
        exploration = settings.softness, settings.epsilon
        return QNetwork(self.spec, self.config.learner, precision, self.heads, *exploration)

    def phase(self, run: Run, learning: Callable[..., Phase]) -> Phase:
        """Checkpoints hold no buffer. A few new games would teach a policy to forget the rest."""
        learned = run.resumed.get("learner", {}).get("steps", 0) // run.group.size
        self._wanted = min(REFILL, learned // 10)
        self._bytes = MEMORY_SHARE * device_memory(run.device) / run.group.size
        return learning()

    def counts(self) -> dict[str, int]:
        return {"stored": len(self._buffer or ())}

    def replay(self, played: Batch, most: int, rng: np.random.Generator) -> Batch | None:
        if self._buffer is None:
            self._buffer = ReplayBuffer(self.settings.replay_size, self._bytes, played)
        self._buffer.add(played)
        self._wanted -= most
        if self._wanted > 0:
            return None
        config = self.config.learner
        return self._sample(self._buffer, round(config.epochs * most / config.minibatch), rng)

    def example(self, blank: Batch) -> Batch:
        buffer = ReplayBuffer(0, 0, blank)
        buffer.add(blank)
        return self._sample(buffer, 1, np.random.default_rng(0))

    def _sample(self, buffer: ReplayBuffer, minibatches: int, rng: np.random.Generator) -> Batch:
        length = self.settings.sequence
        width = self.config.learner.minibatch // length
        return buffer.sample(max(1, minibatches), width, length, rng)

    def targets(self, batch: Batch, network: Network) -> tuple[dict[str, Any], dict[str, Any]]:
        u = batch.unrolls
        discounts = np.float32(self.config.learner.gamma) * ~u.terminals
        return {"rewards": u.rewards[..., 0], "discounts": discounts}, {}

    def losses(self, outputs: Outputs, steps: Steps) -> dict[str, Tensor]:
        """One forward pass gives both the values to train and those in their targets."""
        taken, values = steps.actions[:, None], outputs.values[:, 0]
        q = outputs.heads["q"].gather(1, taken)[:, 0]
        # Advantage learning (Bellemare et al. 2016) widens the gaps, which noise would swamp.
        targets = self.returns(values, steps) - self.settings.advantage_learning * (values - q)
        bins = outputs.heads["bins"].take_along_dim(taken[..., None], 1)[:, 0]
        losses = {
            "total": histogram_loss(bins, targets),
            "value": values,
            "error": (targets - q).abs(),
            "entropy": outputs.actions.entropy(),
        }
        if self.config.learner.player_view:
            actions = steps.actions.view(self.settings.sequence + 1, -1)
            losses |= pointer_losses(outputs.heads, actions, POINTER_SEQUENCES)
            losses["total"] = losses["total"] + POINTER_WEIGHT * losses["pointer"]
        return losses

    def returns(self, values: Tensor, steps: Steps) -> Tensor:
        """The λ-return of each step. It ends at the value of the first step that is masked."""
        columns = values, steps.rewards, steps.discounts, self.settings.q_lambda * steps.valid
        v, rewards, discounts, traces = (x.view(self.settings.sequence + 1, -1) for x in columns)
        returns = [v[-1]]
        for t in reversed(range(len(v) - 1)):
            later = v[t + 1].lerp(returns[-1], traces[t + 1])
            returns.append(rewards[t].addcmul(discounts[t], later))
        return torch.cat(returns[::-1])
