"""A dueling Q-network, whose values are distributions over bins and whose policy is a softmax."""

import math
from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn

from ..config import LearnerConfig
from ..envs.game import Spec
from .actions import Actions, Choice
from .policy import Policy

BINS = 48
REACH = 4.7  # of the bins, in `symlog`'s units: values up to about 110
SPREAD = 0.75  # of a target, in bins
FIRST_GAP = 10.0  # far above any real one, so that play is random at first


def symlog(x: Tensor) -> Tensor:
    return x.sign() * x.abs().log1p()


def symexp(x: Tensor) -> Tensor:
    return x.sign() * x.abs().expm1()


class QNetwork(Policy):
    """It adds two heads: "q" [N, A], and the logits of their distributions, "bins" [N, A, BINS].

    Values differ in size from game to game, so the softmax's temperature is `softness` times
    the usual gap between the best action's value and the average one's. A share `epsilon` of the
    probability is spread over all actions, so that no loop lasts.
    """

    centres: Tensor
    gap: Tensor

    def __init__(
        self,
        spec: Spec,
        config: LearnerConfig,
        precision: torch.dtype,
        heads: Callable[[int], dict[str, nn.Module]],
        softness: float,
        epsilon: float,
    ) -> None:
        super().__init__(spec, replace(config, separate_critic=False), 1, precision, heads, BINS)
        self._softness, self._epsilon = softness, epsilon
        self._head_precision = self.encoder.precision  # it is as large as the body
        self.register_buffer("centres", torch.linspace(-REACH, REACH, BINS))
        self.register_buffer("gap", torch.tensor(FIRST_GAP))
        self.head.bias.data[-BINS:] = -2 * self.centres.abs()  # values start near 0

    def _read(self, out: Tensor, heads: dict[str, Tensor]) -> tuple[Actions, Tensor]:
        advantages, value = out.unflatten(1, (-1, BINS)).split(self._sizes, 1)
        heads["bins"] = advantages + (value - advantages.mean(1, keepdim=True))
        q = heads["q"] = symexp(heads["bins"].detach().softmax(2) @ self.centres)
        probs = (q / (self._softness * self.gap + 1e-8)).softmax(1)
        logits = (probs * (1 - self._epsilon) + self._epsilon / q.shape[1]).log()
        return Choice(logits), (probs * q).sum(1, keepdim=True)

    @torch.no_grad()
    def observe(self, stacks: Tensor) -> None:
        super().observe(stacks)
        q = self.eval()(stacks[:16]).heads["q"]
        self.train().gap.lerp_((q.amax(1) - q.mean(1)).mean(), 0.15)


def histogram_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """HL-Gauss (Farebrother et al. 2024): the cross-entropy of [N, BINS] with a Gaussian at [N]."""
    width = 2 * REACH / (BINS - 1)
    edges = torch.linspace(-1, 1, BINS + 1, device=logits.device) * (REACH + width / 2)
    distances = edges - symlog(targets).clamp(-REACH, REACH)[:, None]
    masses = torch.erf(distances / (SPREAD * width * math.sqrt(2))).diff(dim=1)
    return nn.functional.cross_entropy(logits, masses / masses.sum(1, True), reduction="none")
