"""The actor-critic network."""

import copy

import torch
from torch import Tensor, nn

from ..config import LearnerConfig
from ..envs.game import Spec
from .bodies import BODIES
from .pixels import PixelInput


class Policy(nn.Module):
    """The body computes in `precision`; the heads always in float32, to keep ratios exact."""

    def __init__(
        self, spec: Spec, config: LearnerConfig, precision: torch.dtype = torch.float32
    ) -> None:
        super().__init__()
        self.precision = precision
        channels, size, _ = spec.frame
        make_body, width = BODIES[config.model]
        self.pixels = PixelInput(spec.stack, channels, size, config.pixel_floor, config.scenes)
        blank = self.pixels.mean[:1].permute(0, 3, 1, 2)
        self.body = make_body(blank.shape[1])
        self.dense = nn.Linear(self.body(blank).numel(), width)
        # The input has lost its background, so the network is told which one it was.
        self.scene = nn.Embedding(config.scenes, width)
        self.scene.weight.data *= 0.02 * (config.scenes > 1)
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, len(spec.actions) + 1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.zeros_(layer.bias)  # so that a still background starts as no signal at all
        self.head.weight.data *= 0.025
        self.body.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, stacks: Tensor) -> tuple[Tensor, Tensor]:
        """From uint8 [B, stack * C, H, W] to logits [B, A] and values [B]."""
        scenes = self.pixels.scenes(stacks)
        x = self.pixels(stacks, scenes, self.precision)
        if self.precision == self.dense.weight.dtype:
            features = self._features(x)
        else:
            with torch.autocast(x.device.type, self.precision, cache_enabled=False):
                features = self._features(x)
        out = self.head(self.norm(features + self.scene(scenes)).relu())
        return out[:, :-1], out[:, -1]

    def _features(self, x: Tensor) -> Tensor:
        return self.dense(self.body(x).permute(0, 2, 3, 1).flatten(1))

    def for_inference(self) -> "Policy":
        """A frozen copy whose body's weights are already in `precision`."""
        twin = copy.deepcopy(self).requires_grad_(False)
        twin.body.to(self.precision)
        twin.dense.to(self.precision)
        return twin
