"""Random Network Distillation (Burda et al. 2018): a bonus for what is still hard to predict."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..actors.buffers import Unrolls
from ..config import CuriosityConfig
from ..envs.game import Game, Spec
from ..networks.team import Team
from .modifiers import Normalise, Rewards

LIMIT = 5.0  # standard deviations
FEATURES = 256
CHUNK = 256  # frames in one pass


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
    square: Tensor
    count: Tensor

    def __init__(self, spec: Spec, precision: torch.dtype) -> None:
        super().__init__()
        self._precision = precision
        self.target, self.predictor = _network(spec, 0).requires_grad_(False), _network(spec, 2)
        for name, shape in (("mean", spec.frame), ("square", spec.frame), ("count", ())):
            self.register_buffer(name, torch.zeros(shape, dtype=torch.float64))

    def observe(self, frames: Tensor, team: Team) -> None:
        x = frames.float()
        variance, mean = (part.double() for part in torch.var_mean(x, 0, correction=0))
        square = variance + mean.square()
        team.average([mean, square])
        self.count += len(frames) * team.size
        share = len(frames) * team.size / self.count
        self.mean.lerp_(mean, share)
        self.square.lerp_(square, share)

    def forward(self, frames: Tensor) -> Tensor:
        """Each frame's squared error: [N]."""
        scale = ((self.square - self.mean.square()).clamp(min=0) + 1e-8).rsqrt()
        x = (frames - self.mean.float()).mul_(scale.float()).clamp_(-LIMIT, LIMIT)
        with torch.autocast(x.device.type, self._precision, self._precision != torch.float32):
            x = x.to(self._precision)
            predicted, wanted = self.predictor(x), self.target(x)
        return (predicted.float() - wanted.float()).square().mean(1)


class Curiosity:
    """The modifier. It returns two streams: the rewards that it was given, and the bonus."""

    def __init__(
        self,
        spec: Spec,
        config: CuriosityConfig,
        device: torch.device,
        precision: torch.dtype,
        team: Team,
    ) -> None:
        self._config, self._device, self._team = config, device, team
        self.model = Distillation(spec, precision).to(device)
        self._optimizer = torch.optim.Adam(
            self.model.predictor.parameters(), config.predictor_rate, fused=True
        )
        self._normalise = Normalise(config.bonus_gamma, team, episodic=False)
        self._rng = np.random.default_rng(torch.initial_seed())
        self._curves: dict[str, float] = {}

    def warm_up(self, game: Game, stopped: Callable[[], bool] = lambda: False) -> None:
        """Take the first statistics of the frames from random play."""
        frames, choices = [], len(game.spec.actions)
        for _ in range(self._config.warm_up):
            continuous = game.spec.continuous
            game.step(
                self._rng.uniform(-1, 1, choices) if continuous else self._rng.integers(choices)
            )
            frames.append(game.frame.copy())
            if stopped() and self._team.size == 1:  # ranks have to count the same frames
                break
            if game.ended():
                game.reset()
        self.model.observe(torch.from_numpy(np.stack(frames)).to(self._device), self._team)

    def __call__(self, unrolls: Unrolls) -> Rewards:
        frames = torch.from_numpy(unrolls.next_frames()).flatten(0, 1).to(self._device)
        with torch.no_grad():
            errors = torch.cat([self.model(chunk) for chunk in frames.split(CHUNK)])
        raw = errors.view(unrolls.valid.shape).cpu().numpy()
        bonus = self._normalise(unrolls._replace(rewards=raw))
        count = max(1, round(len(frames) * self._config.predictor_share))
        sample = frames[torch.from_numpy(self._rng.choice(len(frames), count, replace=False))]
        self._learn(sample)
        self.model.observe(sample, self._team)
        self._curves = {"curiosity/error": raw.mean(), "curiosity/bonus": float(bonus.mean())}
        return np.stack([unrolls.rewards, bonus], axis=2)

    def _learn(self, frames: Tensor) -> None:
        for chunk in frames.split(CHUNK):
            self._optimizer.zero_grad()
            self.model(chunk).mean().backward()
            gradients = [p.grad for p in self.model.parameters() if p.grad is not None]
            self._team.average(gradients)
            if nn.utils.get_total_norm(gradients).isfinite():
                self._optimizer.step()

    def curves(self) -> dict[str, float]:
        return self._curves

    def state_dict(self) -> dict[str, Any]:
        return {name: dict(part.state_dict()) for name, part in self._parts().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name, part in self._parts().items():
            part.load_state_dict(state[name])

    def _parts(self) -> dict[str, Any]:
        return {"model": self.model, "optimizer": self._optimizer, "scale": self._normalise}
