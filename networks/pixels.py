"""The input layer: standardises each pixel and folds 4x4 patches into channels.

A first convolution of size 8 and stride 4 is then one of size 2 and stride 1 over 16 times the
channels: the same function, in a shape that processors compute much faster.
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

    def __init__(self, channels: int, size: int, floor: float) -> None:
        super().__init__()
        self.floor = floor
        shape = (size // PATCH, size // PATCH, channels * PATCH**2)
        self.register_buffer("mean", torch.zeros(shape))
        self.register_buffer("variance", torch.zeros(shape))
        self.register_buffer("scale", torch.full(shape, 1 / 255))
        self.register_buffer("batches", torch.zeros(()))

    def observe(self, stacks: Tensor) -> None:
        """Count a sample of observations into the running mean and deviation."""
        x = _patches(stacks).float()
        self.batches += 1
        before = x - self.mean
        self.mean += before.mean(0) / self.batches
        self.variance += ((before * (x - self.mean)).mean(0) - self.variance) / self.batches
        self.scale.copy_(self.variance.clamp(min=self.floor**2).rsqrt())

    def forward(self, stacks: Tensor, dtype: torch.dtype) -> Tensor:
        """From uint8 [B, C, H, W] to channels-last [B, 16 C, H / 4, W / 4]."""
        if stacks.is_cpu and not torch.compiler.is_compiling():
            return self._forward_in_one_pass(stacks, dtype).permute(0, 3, 1, 2)
        x = ((_patches(stacks) - self.mean) * self.scale).clamp(-LIMIT, LIMIT)
        return x.to(dtype).permute(0, 3, 1, 2)

    def _forward_in_one_pass(self, stacks: Tensor, dtype: torch.dtype) -> Tensor:
        out = torch.empty(len(stacks), *self.mean.shape, dtype=dtype)
        bits = out.flatten(1).view(torch.uint16 if dtype == torch.bfloat16 else torch.uint32)
        words = stacks.contiguous().numpy().view(np.uint32)
        _standardise(words, self.mean.numpy().ravel(), self.scale.numpy().ravel(), bits.numpy())
        return out


def _patches(stacks: Tensor) -> Tensor:
    """[B, C, H, W] to [B, H / 4, W / 4, 16 C], in `pixel_unshuffle`'s order."""
    x = stacks.unflatten(3, (-1, PATCH)).unflatten(2, (-1, PATCH))
    return x.permute(0, 2, 4, 1, 3, 5).flatten(3)


@numba.njit(cache=True, nogil=True)
def _standardise(
    words: NDArray[np.uint32],  # [B, C, H, W / 4]: one word is one row of a patch
    mean: NDArray[np.float32],
    scale: NDArray[np.float32],
    out: NDArray[np.uint16] | NDArray[np.uint32],  # the bits of bfloat16 or of float32
) -> None:
    _, channels, _, width = words.shape
    order = np.arange(words[0].size, dtype=np.uint32).reshape(channels, -1, PATCH, width)
    order = order.transpose(1, 3, 0, 2).copy().ravel()
    patches, floats = np.empty(len(order), np.uint32), np.empty(len(mean), np.float32)
    pixels, bits = patches.view(np.uint8), floats.view(np.uint32)
    shift = np.uint32(32 - 8 * out.itemsize)
    half, limit = np.uint32((1 << shift) >> 1), np.float32(LIMIT)
    for b in range(len(words)):
        source, target = words[b].ravel(), out[b]
        for i in range(len(order)):
            patches[i] = source[order[i]]
        for i in range(len(floats)):
            floats[i] = min(max((np.float32(pixels[i]) - mean[i]) * scale[i], -limit), limit)
        for i in range(len(floats)):
            target[i] = np.uint32(bits[i] + half) >> shift
