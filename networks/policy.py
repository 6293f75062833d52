"""The actor-critic network, and a user's own in its place."""

import copy
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..config import LearnerConfig, UserError
from ..envs.game import Spec
from .actions import Actions, Choice, Gaussian
from .attention import Attention
from .distinct import whole
from .encoders import PixelEncoder, VectorEncoder
from .memory import STATE_SIZES, Memory


class Outputs(NamedTuple):
    actions: Actions
    values: Tensor  # [N, K], one for each stream of rewards
    memory: Tensor  # [B, S], after the last step; S is 0 for a network with no memory
    heads: dict[str, Tensor]  # what only a loss reads


class Network(nn.Module):
    """What the predictor and the learner need: `forward` from stacks to `Outputs`."""

    memory_size = 0

    def observe(self, stacks: Tensor) -> None:
        """Called after each update with a sample of its observations."""

    def for_inference(self) -> Self:
        return copy.deepcopy(self).requires_grad_(False).eval()


class AsWritten(Network):
    """A user's module from observations to `(logits, values)`, with nothing added."""

    def __init__(self, module: nn.Module, spec: Spec, streams: int) -> None:
        super().__init__()
        self.module, self._kind = module, Gaussian if spec.continuous else Choice
        with torch.no_grad():
            given = module.eval()(torch.from_numpy(np.zeros((2, *spec.observation), spec.dtype)))
        module.train()
        shapes = [list(part.shape) for part in given]
        if shapes not in (
            [[2, spec.outputs], values] for values in ([2, streams], [2][: 2 - streams])
        ):
            raise UserError(
                f"For 2 observations, {type(module).__name__} must return logits "
                f"[2, {spec.outputs}] and values [2, {streams}], not {shapes}."
            )

    def forward(self, stacks: Tensor) -> Outputs:
        logits, values = self.module(stacks)
        return Outputs(self._kind(logits), values.reshape(logits.shape[0], -1), logits[:, :0], {})


def as_network(module: nn.Module, spec: Spec, streams: int) -> Network:
    return module if isinstance(module, Network) else AsWritten(module, spec, streams)


class Policy(Network):
    """The body computes in `precision`; the heads always in float32, to keep ratios exact."""

    def __init__(
        self,
        spec: Spec,
        config: LearnerConfig,
        streams: int = 1,
        precision: torch.dtype = torch.float32,
        heads: Callable[[int], dict[str, nn.Module]] = lambda _: {},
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
        self.attention = None
        if config.glimpse and isinstance(self.encoder, PixelEncoder):
            _, side, _, channels = self.encoder.pixels.mean.shape
            self.attention = Attention(side, channels, width, sum(self._sizes))
        self.heads = nn.ModuleDict(heads(width))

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
        out = self.head(features)
        heads = {name: head(features) for name, head in self.heads.items() if self.training}
        if self.attention:
            more, heads["position"] = self.attention(whole(x, self.encoder.precision), features)
            out = out + more
        logits, values = out.split(self._sizes, 1)
        if self.log_deviation is None:
            return Outputs(Choice(logits), values, memory, heads)
        both = torch.cat([logits, self.log_deviation.expand_as(logits)], 1)
        return Outputs(Gaussian(both), values, memory, heads)

    def observe(self, stacks: Tensor) -> None:
        self.encoder.observe(stacks)

    def for_inference(self) -> Self:
        """The body's weights are already in their precision."""
        twin = super().for_inference()
        twin.encoder.lower_precision()
        if twin.attention:
            twin.attention.window.to(twin.encoder.precision)
        return twin
