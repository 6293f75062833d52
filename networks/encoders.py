"""From an observation to the features that the policy's heads read."""

import math
from dataclasses import replace

import torch
from torch import Tensor, nn

from ..config import LearnerConfig
from ..envs.game import Spec
from ..envs.plugins import load_named
from .bodies import BODIES, FEW
from .distinct import Distinct, whole
from .moments import update_moments
from .pixels import LIMIT, PATCH, PixelInput
from .player_view import PlayerView
from .sparse import after_relu, lay_out_by_input


@torch.no_grad()
def output_size(body: nn.Module, blank: Tensor) -> int:
    """In evaluation mode, in which BatchNorm takes a single sample and learns nothing from it."""
    size = body.eval()(blank).numel()
    body.train()
    return size


def in_precision(layers: nn.Module, x: Tensor, precision: torch.dtype) -> Tensor:
    """The layers' weights may be in float32, or already in `precision`."""
    if precision == torch.float32:
        return layers(x)
    with torch.autocast(x.device.type, precision, cache_enabled=False):
        return layers(x)


class PixelEncoder(nn.Module):
    def __init__(self, spec: Spec, config: LearnerConfig, precision: torch.dtype) -> None:
        super().__init__()
        self.precision = precision
        self._few = FEW.get(config.model, 0)
        channels, size, _ = spec.frame
        self._ends = (spec.stack, channels) if config.two_frames and spec.stack > 2 else None
        frames = 2 if self._ends else spec.stack
        self.pixels = PixelInput(frames, channels, size, config.pixel_floor, config.scenes)
        blank = self.pixels.mean[:1].permute(0, 3, 1, 2)
        if config.model in BODIES:
            make_body, self.width = BODIES[config.model]
            self.body = make_body(blank.shape[1])
        else:
            own = load_named(config.model)((frames * channels, size, size))
            self.body, self.width = nn.Sequential(nn.PixelShuffle(PATCH), own), 256
        self.dense = nn.Linear(output_size(self.body, blank), self.width)
        self._ends_in_relu = config.model in BODIES
        if self._ends_in_relu and precision == torch.float32:
            lay_out_by_input(self.dense)
        # The input has lost its background, so the network is told which one it was.
        self.scene = nn.Embedding(config.scenes, self.width)
        self.scene.weight.data *= 0.02 * (config.scenes > 1)
        self.norm = nn.LayerNorm(self.width)
        for layer in self.modules() if config.model in BODIES else ():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.zeros_(layer.bias)  # so that a still background starts as no signal at all
        self.body.to(memory_format=torch.channels_last)
        self.view = None
        if config.player_view:
            self.view = PlayerView(size, frames, channels, len(spec.actions), self.width)

    def observe(self, stacks: Tensor) -> None:
        self.pixels.observe(self._looked_at(stacks[:16]))

    def _looked_at(self, stacks: Tensor) -> Tensor:
        if not self._ends:
            return stacks
        return stacks.unflatten(1, self._ends)[:, :: self._ends[0] - 1].flatten(1, 2)

    def forward(self, stacks: Tensor) -> tuple[Tensor, Tensor | Distinct, dict[str, Tensor]]:
        """Features [B, width], the standardised input, and what only a loss reads."""
        stacks = self._looked_at(stacks)
        scenes = self.pixels.scenes(stacks)
        x = self.pixels(stacks, scenes)
        if isinstance(x, Distinct) and x.share() < self._few:
            maps = whole(x.through(self.body, self.precision), self.precision)
        else:
            maps = in_precision(self.body, whole(x, self.precision), self.precision)
        flat = maps.movedim(1, -1).flatten(1)
        if self._ends_in_relu and self.precision == torch.float32:
            features = after_relu(self.dense, flat)
        else:
            features = in_precision(self.dense, flat, self.precision)
        heads: dict[str, Tensor] = {}
        if self.view:
            seen, heads = self.view(x)
            features = features + seen
        return self.norm(features + self.scene(scenes)).relu(), x, heads

    def lower_precision(self) -> None:
        self.body.to(self.precision)
        self.dense.to(self.precision)


class VectorEncoder(nn.Module):
    """Always float32: these networks are too small to gain from less."""

    precision = torch.float32
    mean: Tensor
    variance: Tensor
    count: Tensor

    def __init__(self, spec: Spec, config: LearnerConfig) -> None:
        super().__init__()
        (size,) = spec.observation
        for name, value in (("mean", torch.zeros(size)), ("variance", torch.ones(size))):
            self.register_buffer(name, value)
        self.register_buffer("count", torch.zeros(()))
        if config.model in BODIES:
            width = 64 if config.model == "small" else 256
            self.body = nn.Sequential(
                nn.Linear(size, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
            )
        else:
            self.body = load_named(config.model)(spec.observation)
        self.width = output_size(self.body, self.mean[None])

    def observe(self, stacks: Tensor) -> None:
        update_moments(self.count, self.mean, self.variance, stacks)

    def forward(self, stacks: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        x = ((stacks - self.mean) * (self.variance + 1e-8).rsqrt()).clamp(-LIMIT, LIMIT)
        return self.body(x), x, {}

    def lower_precision(self) -> None:
        pass


class MixedEncoder(nn.Module):
    """For pictures and numbers together: each has its own encoder, and one layer joins them."""

    def __init__(self, spec: Spec, config: LearnerConfig, precision: torch.dtype) -> None:
        super().__init__()
        self.precision, self._stack, self._shape = precision, spec.stack, spec.picture
        self._sizes = [pixels := math.prod(spec.picture), spec.frame[0] - pixels]
        self.pictures = PixelEncoder(replace(spec, frame=spec.picture), config, precision)
        numbers = replace(spec, frame=(self._sizes[1],))
        self.numbers = VectorEncoder(numbers, replace(config, model="small"))
        self.width = self.pictures.width
        self.join = nn.Linear(self.pictures.width + self.numbers.width, self.width)

    def _split(self, stacks: Tensor) -> tuple[Tensor, Tensor]:
        pictures, numbers = stacks.unflatten(1, (self._stack, -1)).split(self._sizes, 2)
        return pictures.to(torch.uint8).unflatten(2, self._shape).flatten(1, 2), numbers.flatten(1)

    def observe(self, stacks: Tensor) -> None:
        pictures, numbers = self._split(stacks)
        self.pictures.observe(pictures)
        self.numbers.observe(numbers)

    def forward(self, stacks: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        pictures, numbers = self._split(stacks)
        (seen, _, heads), (features, x, _) = self.pictures(pictures), self.numbers(numbers)
        return self.join(torch.cat([seen.float(), features], 1)).relu(), x, heads

    def lower_precision(self) -> None:
        self.pictures.lower_precision()


def make_encoder(
    spec: Spec, config: LearnerConfig, precision: torch.dtype
) -> PixelEncoder | VectorEncoder | MixedEncoder:
    if spec.picture:
        return MixedEncoder(spec, config, precision)
    return PixelEncoder(spec, config, precision) if spec.visual else VectorEncoder(spec, config)
