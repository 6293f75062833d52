"""The input layer: takes differences of frames, standardises them, and folds patches into channels.

The newest frame is kept and each older one becomes its difference from the next. Nothing is lost,
but what moves stands out from the start. In a game of rooms, statistics for each background
do the same for what stands in front of it.

Each 4x4 patch becomes 16 channels. A first convolution of size 8 and stride 4 is then one of size 2
and stride 1: the same function, in a shape that processors compute much faster.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..system.compiled import compiled
from .distinct import Distinct, Index, number, stir
from .moments import update_moments

PATCH = 4
LIMIT = 5.0  # standard deviations
NEW_SCENE = 26.0  # gray levels, root mean square, from the nearest known scene


class PixelInput(nn.Module):
    """Keeps each pixel's mean and deviation for each of up to `scenes` backgrounds."""

    mean: Tensor  # [scenes, H / 4, W / 4, 16 C]
    variance: Tensor
    scale: Tensor
    counts: Tensor  # [scenes], of observations; 0 for a scene not yet met
    sketches: Tensor  # [scenes, H / 4 * W / 4], the mean of what `_sketch` gave

    def __init__(self, stack: int, channels: int, size: int, floor: float, scenes: int) -> None:
        super().__init__()
        self.floor = floor
        self._one_frame = channels * PATCH**2  # of the channels that come out
        shape = (scenes, size // PATCH, size // PATCH, stack * self._one_frame)
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.zeros(shape))
        self.register_buffer("scale", torch.full(shape, 1 / 255))
        self.register_buffer("counts", torch.zeros(scenes))
        self.register_buffer("sketches", torch.zeros(scenes, shape[1] * shape[2]))

    def observe(self, stacks: Tensor) -> None:
        """Count a sample of observations into the statistics. Those that fit no scene found one."""
        sketches = _sketch(stacks)
        while (known := int(self.counts.count_nonzero())) < len(self.counts):
            misfits = (sketches - self.sketches[self.scenes(stacks)]).square().mean(1).sqrt()
            if known and misfits.max() <= NEW_SCENE:
                break
            self.sketches[known], self.counts[known] = sketches[misfits.argmax()], 1e-6
        scenes, x = self.scenes(stacks), self._differences(stacks)
        for scene in scenes.unique().tolist():
            own, own_sketches = x[scenes == scene], sketches[scenes == scene]
            update_moments(self.counts[scene], self.mean[scene], self.variance[scene], own)
            self.sketches[scene].lerp_(own_sketches.mean(0), len(own) / self.counts[scene])
            self.scale[scene] = self.variance[scene].clamp(min=self.floor**2).rsqrt()

    def scenes(self, stacks: Tensor) -> Tensor:
        """The nearest known scene to each observation: [B]."""
        if len(self.counts) == 1:
            return stacks.new_zeros(stacks.shape[0], dtype=torch.int64)
        remoteness = self.sketches.square().sum(1) + 1e12 * (self.counts == 0)
        return (remoteness - 2 * _sketch(stacks) @ self.sketches.T).argmin(1)

    def forward(self, stacks: Tensor, scenes: Tensor) -> Tensor | Distinct:
        """From uint8 [B, C, H, W] to channels-last [B, 16 C, H / 4, W / 4]."""
        if stacks.is_cpu and not torch.compiler.is_compiling():
            return self._distinct_patches(stacks, scenes)
        rows = scenes if len(self.counts) > 1 else slice(None)
        x = (self._differences(stacks) - self.mean[rows]) * self.scale[rows]
        return x.clamp(-LIMIT, LIMIT).permute(0, 3, 1, 2)

    def _distinct_patches(self, stacks: Tensor, scenes: Tensor) -> Distinct:
        words = stacks.contiguous().numpy().view(np.uint32)
        index, patches = _find_patches(words, scenes.numpy())
        rows = torch.empty(len(patches), self.mean.shape[-1])
        statistics = self.mean.numpy(), self.scale.numpy()
        _standardise(words, patches, self._one_frame, scenes.numpy(), *statistics, rows.numpy())
        return Distinct(rows, index)

    def _differences(self, stacks: Tensor) -> Tensor:
        """[B, C, H, W] to [B, H / 4, W / 4, 16 C], in `pixel_unshuffle`'s order."""
        x = stacks.unflatten(3, (-1, PATCH)).unflatten(2, (-1, PATCH))
        x = x.permute(0, 2, 4, 1, 3, 5).flatten(3).float()
        return x - nn.functional.pad(x[..., self._one_frame :], (0, self._one_frame))


def _sketch(stacks: Tensor) -> Tensor:
    """One pixel of each patch of the newest frame."""
    return stacks[:, -1, ::PATCH, ::PATCH].flatten(1).float()


@compiled
def _find_patches(words: NDArray[np.uint32], scenes: NDArray[np.int64]) -> tuple[Index, Index]:
    """Number the distinct patches of [B, C, H, W / 4], in which a word is one row of a patch."""
    count, channels, height, width = words.shape
    keys = np.empty((height // PATCH, width, count), np.uint64)
    for b in range(count):
        for y in range(height // PATCH):
            for x in range(width):
                key = stir(np.uint64(0), scenes[b])
                for c in range(channels):
                    for dy in range(PATCH):
                        key = stir(key, words[b, c, y * PATCH + dy, x])
                keys[y, x, b] = key
    return number(keys)


@compiled
def _standardise(
    words: NDArray[np.uint32],
    patches: Index,  # [U, 3]: the row, column and sample of each
    one_frame: int,
    scenes: NDArray[np.int64],
    means: NDArray[np.float32],
    scales: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    patch, limit = np.zeros((out.shape[1] + one_frame) // PATCH, np.uint32), np.float32(LIMIT)
    pixels = patch.view(np.uint8)
    newer = pixels[one_frame:]  # zeros follow the newest frame
    for row in range(len(out)):
        y, x, b = patches[row]
        for c in range(words.shape[1]):
            for dy in range(PATCH):
                patch[c * PATCH + dy] = words[b, c, y * PATCH + dy, x]
        mean, scale, target = means[scenes[b], y, x], scales[scenes[b], y, x], out[row]
        for i in range(len(target)):
            difference = np.float32(pixels[i]) - np.float32(newer[i])
            target[i] = min(max((difference - mean[i]) * scale[i], -limit), limit)
