"""The actor-critic network, and a user's own in its place."""

import copy
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from ..config import LearnerConfig, UserError
from ..envs.game import Spec
from .actions import Actions, actions_of
from .attention import Attention
from .encoders import PixelEncoder, VectorEncoder, in_precision, make_encoder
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
        self.module, self._spec = module, spec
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
        values = values.reshape(logits.shape[0], -1)
        return Outputs(actions_of(logits, self._spec), values, logits[:, :0], {})


def as_network(module: nn.Module, spec: Spec, streams: int) -> Network:
    return module if isinstance(module, Network) else AsWritten(module, spec, streams)


class Policy(Network):
    """The body computes in `precision`; the heads in float32, to keep ratios exact."""

    _head_precision = torch.float32

    def __init__(
        self,
        spec: Spec,
        config: LearnerConfig,
        streams: int = 1,
        precision: torch.dtype = torch.float32,
        heads: Callable[[int], dict[str, nn.Module]] = lambda _: {},
        bins: int = 1,  # outputs for each action and each value
    ) -> None:
        super().__init__()
        self._spec, self.encoder = spec, make_encoder(spec, config, precision)
        width, self._sizes = self.encoder.width, (len(spec.actions), streams)
        self.head = nn.Linear(width, bins * sum(self._sizes))
        self.head.weight.data *= 0.025
        nn.init.zeros_(self.head.bias)
        deviations = torch.full(self._sizes[:1], config.first_deviation)
        self.log_deviation = nn.Parameter(deviations.log()) if spec.continuous else None
        self.memory_size = STATE_SIZES[config.memory]
        self.memory = Memory(config.memory, width) if self.memory_size else None
        self.attention = None
        if config.glimpse and isinstance(self.encoder, PixelEncoder):
            _, side, _, channels = self.encoder.pixels.mean.shape
            self.attention = Attention(side, channels, width, self.head.out_features)
        self.heads = nn.ModuleDict(heads(width))
        self.critic = None
        if config.separate_critic:
            self.critic = nn.Sequential(VectorEncoder(spec, config).body, nn.Linear(width, streams))

    def forward(
        self, stacks: Tensor, memory: Tensor | None = None, fresh: Tensor | None = None
    ) -> Outputs:
        """`stacks` is T steps of B games, flattened, and `memory` [B, S] the state before them.

        `fresh` [T, B] marks the first observations of episodes. Without it, T is 1.
        """
        features, x, heads = self.encoder(stacks)
        if memory is None:
            memory = features.new_zeros(features.shape[0], self.memory_size)
        if self.memory:
            if fresh is None:
                fresh = memory.new_zeros(1, memory.shape[0], dtype=torch.bool)
            features, memory = self.memory(features, memory, fresh)
        out = in_precision(self.head, features, self._head_precision).float()
        heads |= {name: head(features) for name, head in self.heads.items() if self.training}
        if self.attention:
            more, heads["position"] = self.attention(x, features, self.encoder.precision)
            out = out + more
        actions, values = self._read(out, heads)
        return Outputs(actions, self.critic(x) if self.critic else values, memory, heads)

    def _read(self, out: Tensor, heads: dict[str, Tensor]) -> tuple[Actions, Tensor]:
        """The actions and values that the last layer's outputs stand for."""
        logits, values = out.split(self._sizes, 1)
        if self.log_deviation is not None:
            logits = torch.cat([logits, self.log_deviation.expand_as(logits)], 1)
        return actions_of(logits, self._spec), values

    def observe(self, stacks: Tensor) -> None:
        self.encoder.observe(stacks)

    def for_inference(self) -> Self:
        """The body's weights are already in their precision."""
        twin = super().for_inference()
        twin.encoder.lower_precision()
        twin.head.to(self._head_precision)
        if twin.attention:
            twin.attention.window.to(twin.encoder.precision)
        return twin
