"""Random Network Distillation (Burda et al. 2018): a bonus for what is still hard to predict."""

import math
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..actors.buffers import Unrolls
from ..config import Values, setting
from ..envs import make_game
from ..envs.game import Game, Spec, play_at_random
from ..learner.optimizer import ClippedAdam
from ..networks.moments import update_moments
from ..networks.process_group import ProcessGroup
from ..rewards.modifiers import Modifier, Normalise, Rewards
from ..rewards.streams import RewardStream
from .base import Run
from .ppo import PPO, PPOSettings

LIMIT = 5.0  # standard deviations
FEATURES = 256
CHUNK = 256  # frames in one pass


@dataclass(frozen=True)
class RNDSettings(PPOSettings):
    bonus_gamma: float = setting(0.99, "discount per step of the bonus", 0, 0.9999)
    bonus_weight: float = setting(1.0, "weight of the bonus's advantages", 0, 1000)
    game_weight: float = setting(2.0, "weight of the game reward's advantages", 0, 1000)
    warm_up: int = setting(2000, "random steps that start the frames' statistics", 2, 10**5)
    predictor_rate: float = setting(1e-4, "Adam's step size for the predicting network", 1e-9, 1)
    predictor_share: float = setting(0.25, "share of the steps that it learns from", 0.001, 1)


class RND(PPO):
    """PPO with a bonus for novelty."""

    Settings = RNDSettings
    defaults = {"gamma": 0.999, "entropy": 0.001, "value_weight": 0.5}

    @classmethod
    def presets(cls, settings: Values, kinds: Collection[str]) -> Values:
        faster = {"predictor_rate": 1e-3} if "vector" in kinds else {}
        return super().presets(settings, kinds) | faster

    def streams(self) -> list[RewardStream]:
        bonus = RewardStream(self.settings.bonus_gamma, self.settings.bonus_weight, episodic=False)
        return [RewardStream(self.config.learner.gamma, self.settings.game_weight), bonus]

    def modifiers(self, run: Run, standard: dict[str, Modifier]) -> dict[str, Modifier]:
        precision = getattr(torch, self.config.run.precision)
        curiosity = Curiosity(self.spec, self.settings, run.device, precision, run.group)
        if not run.resumed:
            with closing(make_game(self.config.game, self.config.run.seed)) as game:
                curiosity.warm_up(game, run.stop.is_set)
        return {**standard, "curiosity": curiosity}


def _network(spec: Spec, hidden_layers: int) -> nn.Module:
    layers: list[nn.Module] = []
    if spec.visual:
        layers += [nn.Conv2d(spec.frame[0], 16, 8, stride=4), nn.LeakyReLU()]
        layers += [nn.Conv2d(16, 32, 4, stride=2), nn.LeakyReLU(), nn.Flatten()]
    else:
        layers += [nn.Linear(spec.frame[0], FEATURES), nn.LeakyReLU()]
    layers.append(nn.Linear(nn.Sequential(*layers)(torch.zeros(1, *spec.frame)).numel(), FEATURES))
    for _ in range(hidden_layers):
        layers += [nn.ReLU(), nn.Linear(FEATURES, FEATURES)]
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
            nn.init.orthogonal_(layer.weight, math.sqrt(2))
            nn.init.zeros_(layer.bias)
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


class Distillation(nn.Module):
    """A fixed random network, one that learns to predict it, and the whitening of their input."""

    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, spec: Spec, precision: torch.dtype) -> None:
        super().__init__()
        self._precision = precision
        self.target, self.predictor = _network(spec, 0).requires_grad_(False), _network(spec, 2)
        for name, shape in (("mean", spec.frame), ("variance", spec.frame), ("count", ())):
            self.register_buffer(name, torch.zeros(shape))

    def observe(self, frames: Tensor, group: ProcessGroup) -> None:
        update_moments(self.count, self.mean, self.variance, frames.float(), group)

    def forward(self, frames: Tensor) -> Tensor:
        """Each frame's squared error: [N]."""
        x = (frames - self.mean).mul_((self.variance + 1e-8).rsqrt()).clamp_(-LIMIT, LIMIT)
        with torch.autocast(x.device.type, self._precision, self._precision != torch.float32):
            x = x.to(self._precision)
            predicted, wanted = self.predictor(x), self.target(x)
        return (predicted.float() - wanted.float()).square().mean(1)


class Curiosity:
    """The modifier. It returns two streams: the rewards that it was given, and the bonus."""

    def __init__(
        self,
        spec: Spec,
        config: RNDSettings,
        device: torch.device,
        precision: torch.dtype,
        group: ProcessGroup,
    ) -> None:
        self._config, self._device, self._group = config, device, group
        self.model = Distillation(spec, precision).to(device)
        self._optimizer = ClippedAdam(
            self.model.predictor.parameters(), config.predictor_rate, eps=1e-8
        )
        self._normalise = Normalise(config.bonus_gamma, group, episodic=False)
        self._rng = np.random.default_rng(torch.initial_seed())
        self._curves: dict[str, float] = {}

    def warm_up(self, game: Game, stopped: Callable[[], bool] = lambda: False) -> None:
        """Take the first statistics of the frames from random play."""
        frames = []
        for _ in islice(play_at_random(game, self._rng, draw=True), self._config.warm_up):
            frames.append(game.frame.copy())
            if stopped() and self._group.size == 1:  # ranks have to count the same frames
                break
        self.model.observe(torch.from_numpy(np.stack(frames)).to(self._device), self._group)

    def __call__(self, unrolls: Unrolls) -> Rewards:
        frames = torch.from_numpy(unrolls.next_frames()).flatten(0, 1).to(self._device)
        with torch.no_grad():
            errors = torch.cat([self.model(chunk) for chunk in frames.split(CHUNK)])
        raw = errors.view(unrolls.valid.shape).cpu().numpy()
        bonus = self._normalise(unrolls._replace(rewards=raw))
        count = max(1, round(len(frames) * self._config.predictor_share))
        sample = frames[torch.from_numpy(self._rng.choice(len(frames), count, replace=False))]
        self._learn(sample)
        self.model.observe(sample, self._group)
        self._curves = {"curiosity/error": raw.mean(), "curiosity/bonus": float(bonus.mean())}
        return np.stack([unrolls.rewards, bonus], axis=2)

    def _learn(self, frames: Tensor) -> None:
        for chunk in frames.split(CHUNK):
            self.model(chunk).mean().backward()
            self._group.average(parameter.grad for parameter in self.model.parameters())
            self._optimizer.step()

    def curves(self) -> dict[str, float]:
        return self._curves

    def state_dict(self) -> dict[str, Any]:
        parts = {"model": dict(self.model.state_dict()), "optimizer": self._optimizer.state}
        return parts | {"scale": self._normalise.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        model = dict(state["model"])
        if "square" in model:  # as checkpoints of format 2 have it
            model["variance"] = (model.pop("square") - model["mean"].square()).clamp(min=0)
        self.model.load_state_dict(model)
        self._optimizer.load(state["optimizer"])
        self._normalise.load_state_dict(state["scale"])
