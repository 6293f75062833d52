"""The actor-critic network."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..config import LearnerConfig
from ..envs.game import Spec
from .actions import Actions, Choice, Gaussian
from .distinct import whole
from .encoders import PixelEncoder, VectorEncoder
from .glimpse import Glimpse
from .memory import STATE_SIZES, Memory


class Outputs(NamedTuple):
    actions: Actions
    values: Tensor  # [N, K], one for each stream of rewards
    memory: Tensor  # [B, S], after the last step; S is 0 for a network with no memory
    where: Tensor | None  # [N, 2, side], the glimpse's logits of the player's column and row


class Policy(nn.Module):
    """The body computes in `precision`; the heads always in float32, to keep ratios exact."""

    def __init__(
        self,
        spec: Spec,
        config: LearnerConfig,
        streams: int = 1,
        precision: torch.dtype = torch.float32,
    ) -> None:
        super().__init__()
        self.encoder = (
            PixelEncoder(spec, config, precision) if spec.visual else VectorEncoder(spec, config)
        )
        width, self._sizes = self.encoder.width, (len(spec.actions), streams)
        self.head = nn.Linear(width, sum(self._sizes))
        self.head.weight.data *= 0.025
        nn.init.zeros_(self.head.bias)
        self.log_deviation = nn.Parameter(torch.zeros(self._sizes[0])) if spec.continuous else None
        self.memory_size = STATE_SIZES[config.memory]
        self.memory = Memory(config.memory, width) if self.memory_size else None
        self.glimpse = None
        if config.glimpse and isinstance(self.encoder, PixelEncoder):
            _, side, _, channels = self.encoder.pixels.mean.shape
            self.glimpse = Glimpse(side, channels, width, sum(self._sizes))

    def forward(
        self, stacks: Tensor, memory: Tensor | None = None, fresh: Tensor | None = None
    ) -> Outputs:
        """`stacks` is T steps of B games, flattened, and `memory` [B, S] the state before them.

        `fresh` [T, B] marks the first observations of episodes. Without it, T is 1.
        """
        features, x = self.encoder(stacks)
        if memory is None:
            memory = features.new_zeros(features.shape[0], self.memory_size)
        if self.memory:
            if fresh is None:
                fresh = memory.new_zeros(1, memory.shape[0], dtype=torch.bool)
            features, memory = self.memory(features, memory, fresh)
        out, where = self.head(features), None
        if self.glimpse:
            more, where = self.glimpse(whole(x, self.encoder.precision), features)
            out = out + more
        logits, values = out.split(self._sizes, 1)
        if self.log_deviation is None:
            return Outputs(Choice(logits), values, memory, where)
        both = torch.cat([logits, self.log_deviation.expand_as(logits)], 1)
        return Outputs(Gaussian(both), values, memory, where)

    def for_inference(self) -> "Policy":
        """A frozen copy whose body's weights are already in their precision."""
        twin = copy.deepcopy(self).requires_grad_(False).eval()
        twin.encoder.lower_precision()
        if twin.glimpse:
            twin.glimpse.window.to(twin.encoder.precision)
        return twin
