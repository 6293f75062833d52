"""Convolutions that compute each distinct window of a batch once.

Most of a game's screen is the same in most of a batch. So a layer's input is kept as its distinct
rows, with an index that says which row each place of each sample holds. Outputs and gradients are
those of the plain convolution.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..system.compiled import compiled

Index = NDArray[np.uint32]
Keys = NDArray[np.uint64]


@dataclass
class Distinct:
    """Stands for a tensor [B, C, H, W]."""

    rows: Tensor  # [U, C]
    index: Index  # [H, W, B]

    def through(self, body: nn.Module) -> "Distinct":
        """`body` is square convolutions with no padding, each followed by a ReLU."""
        rows, index = self.rows, self.index
        layers: list[Any] = list(body.children())
        for conv in layers[::2]:
            index, windows = _windows(index, conv.kernel_size[0], conv.stride[0])
            weight, bias = conv.weight.movedim(1, -1).flatten(1).float(), conv.bias.float()
            rows = nn.functional.linear(_take(rows, windows), weight, bias).relu_()
        return Distinct(rows, index)

    def share(self) -> float:
        """Of the places that are distinct."""
        return len(self.rows) / self.index.size


def whole(x: Tensor | Distinct, dtype: torch.dtype) -> Tensor:
    """[B, C, H, W], channels last."""
    if not isinstance(x, Distinct):
        return x.to(dtype)
    height, width, count = x.index.shape
    samples = _take(x.rows.to(dtype), np.ascontiguousarray(x.index.reshape(-1, count).T))
    return samples.view(count, height, width, -1).movedim(-1, 1)


def _take(rows: Tensor, index: Index) -> Tensor:
    """From [U, C] and [N, K] to [N, K * C]."""
    if rows.requires_grad:
        return _Take.apply(rows, index)
    return rows.index_select(0, torch.from_numpy(index.view(np.int32).ravel())).view(len(index), -1)


class _Take(torch.autograd.Function):
    """torch's own gradient of `index_select` is several times slower on short rows."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Index) -> Tensor:
        ctx.index, ctx.shape = index.ravel(), rows.shape
        return _take(rows.detach(), index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        sums = torch.zeros(ctx.shape)
        _add_rows(sums.numpy(), ctx.index, gradient.reshape(len(ctx.index), -1).float().numpy())
        return sums, None


@compiled
def _add_rows(sums: NDArray[np.float32], index: Index, rows: NDArray[np.float32]) -> None:
    for n in range(len(index)):
        total, row = sums[index[n]], rows[n]
        for c in range(len(row)):
            total[c] += row[c]


@compiled
def _windows(index: Index, size: int, stride: int) -> tuple[Index, Index]:
    """The index of a convolution's output, and the input's rows under each of its U rows."""
    height, width = (index.shape[0] - size) // stride + 1, (index.shape[1] - size) // stride + 1
    keys = np.zeros((height, width, index.shape[2]), np.uint64)
    for y, x, dy, dx in np.ndindex(height, width, size, size):
        window, under = keys[y, x], index[y * stride + dy, x * stride + dx]
        for b in range(len(window)):
            window[b] = stir(window[b], under[b])
    numbers, firsts = number(keys)
    windows = np.empty((len(firsts), size * size), np.uint32)
    for row in range(len(firsts)):
        y, x, b = firsts[row]
        for dy in range(size):
            for dx in range(size):
                windows[row, dy * size + dx] = index[y * stride + dy, x * stride + dx, b]
    return numbers, windows


@compiled
def stir(key: np.uint64, word: np.uint32) -> np.uint64:
    key = (key ^ np.uint64(word)) * np.uint64(0x9E3779B97F4A7C15)
    return key ^ key >> np.uint64(32)


@compiled
def number(keys: Keys) -> tuple[Index, Index]:
    """Numbers for the distinct keys [H, W, B] of each place, and where each is first: [U, 3]."""
    numbers, firsts = np.empty(keys.shape, np.uint32), np.empty((keys.size, 3), np.uint32)
    mask, count = np.uint64(2 ** int(np.log2(4 * keys.shape[2])) - 1), 0
    holders = np.empty(int(mask) + 1, np.int32)  # a hash table of samples
    for y, x in np.ndindex(keys.shape[:2]):
        here, given = keys[y, x], numbers[y, x]
        holders[:] = -1
        for b in range(len(here)):
            slot = here[b] & mask
            while holders[slot] >= 0 and here[holders[slot]] != here[b]:
                slot = slot + np.uint64(1) & mask
            if holders[slot] < 0:
                holders[slot], given[b], firsts[count] = b, count, (y, x, b)
                count += 1
            given[b] = given[holders[slot]]
    return numbers, firsts[:count]
