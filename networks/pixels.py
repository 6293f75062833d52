"""The input layer: takes differences of frames, standardises them, and folds patches into channels.

The newest frame is kept and each older one becomes its difference from the next. Nothing is lost,
but what moves stands out from the start, which halves the steps that Pong takes to learn.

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


class PixelInput(nn.Module):
    mean: Tensor
    variance: Tensor
    scale: Tensor
    batches: Tensor

    def __init__(self, stack: int, channels: int, size: int, floor: float) -> None:
        super().__init__()
        self.floor = floor
        self._one_frame = channels * PATCH**2  # of the channels that come out
        shape = (size // PATCH, size // PATCH, stack * self._one_frame)
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.zeros(shape))
        self.register_buffer("scale", torch.full(shape, 1 / 255))
        self.register_buffer("batches", torch.zeros(()))

    def observe(self, stacks: Tensor) -> None:
        """Count a sample of observations into the running mean and deviation."""
        x = self._differences(stacks)
        self.batches += 1
        before = x - self.mean
        self.mean += before.mean(0) / self.batches
        self.variance += ((before * (x - self.mean)).mean(0) - self.variance) / self.batches
        self.scale.copy_(self.variance.clamp(min=self.floor**2).rsqrt())

    def forward(self, stacks: Tensor, dtype: torch.dtype) -> Tensor:
        """From uint8 [B, C, H, W] to channels-last [B, 16 C, H / 4, W / 4]."""
        if stacks.is_cpu and not torch.compiler.is_compiling():
            return self._forward_in_one_pass(stacks, dtype).permute(0, 3, 1, 2)
        x = ((self._differences(stacks) - self.mean) * self.scale).clamp(-LIMIT, LIMIT)
        return x.to(dtype).permute(0, 3, 1, 2)

    def _differences(self, stacks: Tensor) -> Tensor:
        """[B, C, H, W] to [B, H / 4, W / 4, 16 C], in `pixel_unshuffle`'s order."""
        x = stacks.unflatten(3, (-1, PATCH)).unflatten(2, (-1, PATCH))
        x = x.permute(0, 2, 4, 1, 3, 5).flatten(3).float()
        return x - nn.functional.pad(x[..., self._one_frame :], (0, self._one_frame))

    def _forward_in_one_pass(self, stacks: Tensor, dtype: torch.dtype) -> Tensor:
        out = torch.empty(len(stacks), *self.mean.shape, dtype=dtype)
        bits = out.flatten(1).view(torch.uint16 if dtype == torch.bfloat16 else torch.uint32)
        words = stacks.contiguous().numpy().view(np.uint32)
        mean, scale = self.mean.numpy().ravel(), self.scale.numpy().ravel()
        _standardise(words, self._one_frame, mean, scale, bits.numpy())
        return out


@numba.njit(cache=True, nogil=True)
def _standardise(
    words: NDArray[np.uint32],  # [B, C, H, W / 4]: one word is one row of a patch
    one_frame: int,
    mean: NDArray[np.float32],
    scale: NDArray[np.float32],
    out: NDArray[np.uint16] | NDArray[np.uint32],  # the bits of bfloat16 or of float32
) -> None:
    _, channels, _, width = words.shape
    order = np.arange(words[0].size, dtype=np.uint32).reshape(channels, -1, PATCH, width)
    order = order.transpose(1, 3, 0, 2).copy().ravel()
    patches, floats = np.zeros(len(order) + one_frame, np.uint32), np.empty(len(mean), np.float32)
    pixels, bits = patches.view(np.uint8), floats.view(np.uint32)
    newer = pixels[one_frame:]
    has_newer = np.full((len(mean) // (channels * PATCH**2), channels * PATCH**2), 255, np.uint8)
    has_newer[:, -one_frame:] = 0
    mask = has_newer.ravel()
    shift = np.uint32(32 - 8 * out.itemsize)
    half, limit = np.uint32((1 << shift) >> 1), np.float32(LIMIT)
    for b in range(len(words)):
        source, target = words[b].ravel(), out[b]
        for i in range(len(order)):
            patches[i] = source[order[i]]
        for i in range(len(floats)):
            difference = np.float32(pixels[i]) - np.float32(np.uint8(newer[i] & mask[i]))
            floats[i] = min(max((difference - mean[i]) * scale[i], -limit), limit)
        for i in range(len(floats)):
            target[i] = np.uint32(bits[i] + half) >> shift
