"""The input layer: takes differences of frames, standardises them, and folds patches into channels.

The newest frame is kept and each older one becomes its difference from the next. Nothing is lost,
but what moves stands out from the start. In a game of rooms, statistics for each background
do the same for what stands in front of it.

Each 4x4 patch becomes 16 channels. A first convolution of size 8 and stride 4 is then one of size 2
and stride 1: the same function, in a shape that processors compute much faster.
"""

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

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
            self.counts[scene] += len(own)
            share, before = len(own) / self.counts[scene], own - self.mean[scene]
            self.sketches[scene].lerp_(own_sketches.mean(0), share)
            self.mean[scene] += share * before.mean(0)
            self.variance[scene].lerp_((before * (own - self.mean[scene])).mean(0), share)
            self.scale[scene] = self.variance[scene].clamp(min=self.floor**2).rsqrt()

    def scenes(self, stacks: Tensor) -> Tensor:
        """The nearest known scene to each observation: [B]."""
        if len(self.counts) == 1:
            return stacks.new_zeros(stacks.shape[0], dtype=torch.int64)
        remoteness = self.sketches.square().sum(1) + 1e12 * (self.counts == 0)
        return (remoteness - 2 * _sketch(stacks) @ self.sketches.T).argmin(1)

    def forward(self, stacks: Tensor, scenes: Tensor, dtype: torch.dtype) -> Tensor:
        """From uint8 [B, C, H, W] to channels-last [B, 16 C, H / 4, W / 4]."""
        if stacks.is_cpu and not torch.compiler.is_compiling():
            return self._forward_in_one_pass(stacks, scenes, dtype).permute(0, 3, 1, 2)
        rows = scenes if len(self.counts) > 1 else slice(None)
        x = (self._differences(stacks) - self.mean[rows]) * self.scale[rows]
        return x.clamp(-LIMIT, LIMIT).to(dtype).permute(0, 3, 1, 2)

    def _differences(self, stacks: Tensor) -> Tensor:
        """[B, C, H, W] to [B, H / 4, W / 4, 16 C], in `pixel_unshuffle`'s order."""
        x = stacks.unflatten(3, (-1, PATCH)).unflatten(2, (-1, PATCH))
        x = x.permute(0, 2, 4, 1, 3, 5).flatten(3).float()
        return x - nn.functional.pad(x[..., self._one_frame :], (0, self._one_frame))

    def _forward_in_one_pass(self, stacks: Tensor, scenes: Tensor, dtype: torch.dtype) -> Tensor:
        out = torch.empty(len(stacks), *self.mean.shape[1:], dtype=dtype)
        bits = out.flatten(1).view(torch.uint16 if dtype == torch.bfloat16 else torch.uint32)
        words = stacks.contiguous().numpy().view(np.uint32)
        mean, scale = self.mean.flatten(1).numpy(), self.scale.flatten(1).numpy()
        _standardise(words, self._one_frame, scenes.numpy(), mean, scale, bits.numpy())
        return out


def _sketch(stacks: Tensor) -> Tensor:
    """One pixel of each patch of the newest frame."""
    return stacks[:, -1, ::PATCH, ::PATCH].flatten(1).float()


@numba.njit(cache=True, nogil=True)
def _standardise(
    words: NDArray[np.uint32],  # [B, C, H, W / 4]: one word is one row of a patch
    one_frame: int,
    scenes: NDArray[np.int64],
    means: NDArray[np.float32],
    scales: NDArray[np.float32],
    out: NDArray[np.uint16] | NDArray[np.uint32],  # the bits of bfloat16 or of float32
) -> None:
    _, channels, _, width = words.shape
    places = np.arange(words[0].size, dtype=np.uint32).reshape(channels, -1, PATCH, width)
    order = places.transpose(1, 3, 0, 2).copy().ravel()
    patches, floats = (
        np.zeros(len(order) + one_frame, np.uint32),
        np.empty(out.shape[1], np.float32),
    )
    pixels, bits = patches.view(np.uint8), floats.view(np.uint32)
    newer = pixels[one_frame:]
    has_newer = np.full((out.shape[1] // (channels * PATCH**2), channels * PATCH**2), 255, np.uint8)
    has_newer[:, -one_frame:] = 0
    mask = has_newer.ravel()
    shift = np.uint32(32 - 8 * out.itemsize)
    half, limit = np.uint32((1 << shift) >> 1), np.float32(LIMIT)
    for b in np.argsort(scenes):  # so that each scene's statistics are fetched into the cache once
        source, target, mean, scale = words[b].ravel(), out[b], means[scenes[b]], scales[scenes[b]]
        for i in range(len(order)):
            patches[i] = source[order[i]]
        for i in range(len(floats)):
            difference = np.float32(pixels[i]) - np.float32(np.uint8(newer[i] & mask[i]))
            floats[i] = min(max((difference - mean[i]) * scale[i], -limit), limit)
        for i in range(len(floats)):
            target[i] = np.uint32(bits[i] + half) >> shift
