"""What the policy's outputs mean: one choice, several choices, or a Gaussian over numbers."""

import math
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from ..envs.game import Spec

LOG_ROOT_TAU = math.log(math.tau) / 2


@dataclass
class Choice:
    logits: Tensor  # [N, A]

    @cached_property
    def _log_probs(self) -> Tensor:
        return self.logits.log_softmax(1)

    def for_actors(self) -> Tensor:
        return self.logits.softmax(1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return self._log_probs.gather(1, actions[:, None])[:, 0]

    def entropy(self) -> Tensor:
        return self.cross_entropy(self._log_probs.exp())

    def cross_entropy(self, weights: Tensor) -> Tensor:
        return -(weights * self._log_probs).sum(1)

    def in_play(self, temperature: float, greedy: bool) -> "Choice":
        if greedy:
            return Choice(torch.where(self.logits == self.logits.amax(1, keepdim=True), 0.0, -1e9))
        return Choice(self.logits / temperature)

    def sample(self, generator: torch.Generator | None) -> Tensor:
        return torch.multinomial(self.logits.softmax(1), 1, True, generator=generator)[:, 0]


@dataclass
class Choices:
    """Several independent ones, whose actions are [N, P]."""

    logits: Tensor  # [N, A], of one part after another
    sizes: tuple[int, ...]

    @cached_property
    def _parts(self) -> list[Choice]:
        return [Choice(logits) for logits in self.logits.split(self.sizes, 1)]

    def for_actors(self) -> Tensor:
        return torch.cat([part.for_actors() for part in self._parts], 1)

    def log_prob(self, actions: Tensor) -> Tensor:
        return torch.stack([p.log_prob(actions[:, n]) for n, p in enumerate(self._parts)]).sum(0)

    def entropy(self) -> Tensor:
        return torch.stack([part.entropy() for part in self._parts]).sum(0)

    def in_play(self, temperature: float, greedy: bool) -> "Choices":
        parts = [part.in_play(temperature, greedy).logits for part in self._parts]
        return Choices(torch.cat(parts, 1), self.sizes)

    def sample(self, generator: torch.Generator | None) -> Tensor:
        return torch.stack([part.sample(generator) for part in self._parts], 1)


@dataclass
class Gaussian:
    logits: Tensor  # [N, 2 D]: the means, then the logarithms of the deviations

    def for_actors(self) -> Tensor:
        return self.logits

    def log_prob(self, actions: Tensor) -> Tensor:
        mean, log_deviation = self.logits.chunk(2, 1)
        distance = (actions - mean) / log_deviation.exp()
        return -(distance.square() / 2 + log_deviation + LOG_ROOT_TAU).sum(1)

    def entropy(self) -> Tensor:
        return (self.logits.chunk(2, 1)[1] + 0.5 + LOG_ROOT_TAU).sum(1)

    def in_play(self, temperature: float, greedy: bool) -> "Gaussian":
        mean, log_deviation = self.logits.chunk(2, 1)
        change = -100 if greedy else math.log(temperature)
        return Gaussian(torch.cat([mean, log_deviation + change], 1))

    def sample(self, generator: torch.Generator | None) -> Tensor:
        mean, log_deviation = self.logits.chunk(2, 1)
        return mean + log_deviation.exp() * torch.randn(mean.shape, generator=generator)


Actions = Choice | Choices | Gaussian


def actions_of(logits: Tensor, spec: Spec) -> Actions:
    if spec.continuous:
        return Gaussian(logits)
    return Choices(logits, spec.parts) if spec.parts else Choice(logits)
