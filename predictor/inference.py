"""One predictor's copy of the policy, and its forward pass."""

import bisect
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..envs.game import Spec
from ..networks.devices import DeviceStream, host_buffer
from ..networks.policy import Network
from .weights import Weights


class Inference:
    def __init__(self, policy: Network, weights: Weights, spec: Spec, most: int) -> None:
        """`most` is the largest batch that will be asked for."""
        self.version = -1
        self._weights = weights
        self._policy = policy.for_inference()
        self._tensors = list(self._policy.state_dict().values())
        self._device = self._tensors[0].device
        self._stream = DeviceStream(self._device, urgent=True)
        stacks = host_buffer((most, spec.stack, *spec.frame), spec.dtype, self._device)
        memory = host_buffer((most, policy.memory_size), np.float32, self._device)
        self.stacks, self.memory = stacks.numpy(), memory.numpy()  # for the caller to fill
        self._inputs = [stacks.flatten(1, 2), memory][: 1 + bool(policy.memory_size)]
        # A graph has a fixed batch size, so a batch is padded to the next of these.
        self._sizes = sorted({max(1, most // share) for share in (16, 8, 4, 2, 1)})
        examples = [torch.zeros_like(part, device=self._device) for part in self._inputs]
        graphed = self._stream.graphed
        self._passes = [graphed(self._forward, *(e[:n] for e in examples)) for n in self._sizes]

    def _forward(self, *inputs: Tensor) -> Tensor:
        actions, values, memory, _ = self._policy(*(part.to(self._device) for part in inputs))
        return torch.cat([actions.for_actors(), values, memory], dim=1)

    def __call__(self, count: int) -> NDArray[Any]:
        """A row of probabilities, values and memory for each of the first `count` inputs."""
        published = self._weights.latest
        with self._stream(), torch.inference_mode():
            if published.version != self.version:
                self.version = published.version
                for mine, theirs in zip(self._tensors, published.tensors.values(), strict=True):
                    mine.copy_(theirs)
            forward = self._passes[bisect.bisect_left(self._sizes, count)]
            return forward(*(part[:count] for part in self._inputs))[:count].cpu().numpy()
