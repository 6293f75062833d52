"""One predictor's copy of the policy, and its forward pass."""

import bisect
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from ..envs.game import Spec
from ..networks.devices import Lane, graphed, host_buffer
from ..networks.policy import Policy
from .weights import Weights


class Inference:
    def __init__(self, policy: Policy, weights: Weights, spec: Spec, most: int) -> None:
        """`most` is the largest batch that will be asked for."""
        self.version = -1
        self._weights = weights
        self._policy = policy.for_inference()
        self._tensors = list(self._policy.state_dict().values())
        self._device = self._tensors[0].device
        self._lane = Lane(self._device, urgent=True)
        buffer = host_buffer((most, spec.stack, *spec.frame), self._device)
        self.stacks = buffer.numpy()  # where the caller puts the observations
        self._input = buffer.flatten(1, 2)
        # A graph has a fixed batch size, so a batch is padded to the next of these.
        self._sizes = sorted({max(1, most // share) for share in (16, 8, 4, 2, 1)})
        example = torch.zeros_like(self._input, device=self._device)
        self._passes = [graphed(self._forward, example[:size]) for size in self._sizes]

    def _forward(self, stacks: Tensor) -> Tensor:
        logits, values = self._policy(stacks.to(self._device))
        return torch.cat([logits.softmax(1), values[:, None]], dim=1)

    def __call__(self, count: int) -> NDArray[Any]:
        """Probabilities and value, [count, A + 1], for the first `count` of `stacks`."""
        published = self._weights.latest
        with self._lane(), torch.inference_mode():
            if published.version != self.version:
                self.version = published.version
                for mine, theirs in zip(self._tensors, published.tensors, strict=True):
                    mine.copy_(theirs)
            forward = self._passes[bisect.bisect_left(self._sizes, count)]
            return forward(self._input[:count])[:count].cpu().numpy()
