"""Convolutions that compute each distinct window of a batch once.

Most of a game's screen is the same in most of a batch. So a layer's input is kept as its distinct
rows, with an index that says which row each place of each sample holds. Outputs and gradients are
those of the plain convolution.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..system.compiled import compiled
from .sparse import sparse_if_faster

Index = NDArray[np.uint32]
Keys = NDArray[np.uint64]
PART = 2048  # windows that are computed at once
ROUND = 64  # their number is a multiple of this, since each new shape costs a compilation


@dataclass
class Distinct:
    """Stands for a tensor [B, C, H, W]."""

    rows: Tensor  # [U, C]
    index: Index  # [H, W, B]

    def through(self, body: nn.Module, dtype: torch.dtype) -> "Distinct":
        """`body` is square convolutions with no padding, each followed by a ReLU."""
        rows, index = self.rows.to(dtype), self.index
        layers: list[Any] = list(body.children())
        for conv in layers[::2]:
            index, windows = _windows(index, conv.kernel_size[0], conv.stride[0])
            weight, bias = conv.weight.movedim(1, -1).flatten(1).to(dtype), conv.bias.to(dtype)
            rows = _Convolve.apply(rows, windows, weight, bias).relu_()
        return Distinct(rows, index)

    def share(self) -> float:
        """Of the places that are distinct."""
        return len(self.rows) / self.index.size


def whole(x: Tensor | Distinct, dtype: torch.dtype) -> Tensor:
    """[B, C, H, W], channels last."""
    if not isinstance(x, Distinct):
        return x.to(dtype)
    height, width, count = x.index.shape
    samples = _Take.apply(x.rows.to(dtype), np.ascontiguousarray(x.index.reshape(-1, count).T))
    return samples.view(count, height, width, -1).movedim(-1, 1)


def crop(x: Tensor | Distinct, ys: Tensor, xs: Tensor) -> Tensor:
    """[B, Y * X * C]: of each sample, its own rows `ys` [B, Y] and columns `xs` [B, X]."""
    samples = torch.arange(ys.shape[0], device=ys.device)[:, None, None]
    if isinstance(x, Distinct):
        index = x.index[ys.numpy()[:, :, None], xs.numpy()[:, None], samples.numpy()]
        return _Take.apply(x.rows, index.reshape(len(index), -1))
    height, width = x.shape[2:]
    places = (samples * height + ys[:, :, None]) * width + xs[:, None]
    taken = x.movedim(1, -1).flatten(0, 2).index_select(0, places.flatten())
    return taken.view(ys.shape[0], -1)


def each_place(function: Callable[[Tensor], Tensor], x: Tensor | Distinct) -> Tensor:
    """[B, H, W, D], by a function from [..., C] to [..., D]. D must be even."""
    if isinstance(x, Distinct):
        return whole(Distinct(function(x.rows), x.index), torch.float32).movedim(1, -1)
    return function(x.movedim(1, -1))


def _take(rows: Tensor, index: Index) -> Tensor:
    """From [U, C] and [N, K] to [N, K * C]."""
    taken = rows.new_empty(len(index), index.shape[1] * rows.shape[1])
    _copy_rows(_bits(rows), index.ravel(), _bits(taken).reshape(index.size, -1))
    return taken


def _untake(sums: Tensor, index: Index, gradient: Tensor) -> None:
    """Add the gradient of `_take` to float32 sums. torch's own is far slower on short rows."""
    _add_rows(sums.numpy(), index.ravel(), _bits(gradient).reshape(index.size, -1))


def _bits(tensor: Tensor) -> NDArray[Any]:
    """numpy has no bfloat16."""
    kind = torch.uint16 if tensor.itemsize == 2 else torch.uint32
    return tensor.detach().contiguous().view(kind).numpy()


class _Take(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, index: Index) -> Tensor:
        ctx.index, ctx.shape = index, rows.shape
        return _take(rows, index)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        _untake(sums := torch.zeros(ctx.shape), ctx.index, gradient)
        return sums, None


class _Convolve(torch.autograd.Function):
    """A linear layer on windows of rows, in parts that stay in the processor's cache."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, windows: Index, weight: Tensor, bias: Tensor) -> Tensor:
        ctx.save_for_backward(rows, weight)
        ctx.parts = [windows[first : first + PART] for first in range(0, len(windows), PART)]
        out = rows.new_empty(len(windows), len(weight))
        for part, result in zip(ctx.parts, out.split(PART), strict=True):
            torch.addmm(bias, _take(rows, part), weight.T, out=result)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, None, Tensor, Tensor]:
        rows, weight = ctx.saved_tensors
        of_rows = torch.zeros(rows.shape) if ctx.needs_input_grad[0] else None
        of_weight = torch.zeros(weight.shape)
        parts = map(sparse_if_faster, gradient.split(PART))
        for part, incoming in zip(ctx.parts, parts, strict=True):
            of_weight += incoming.T @ _take(rows, part)
            if of_rows is not None:
                _untake(of_rows, part, incoming @ weight)
        return of_rows, None, of_weight, gradient.sum(0)


@compiled
def _copy_rows(rows: NDArray[Any], index: Index, out: NDArray[Any]) -> None:
    words, targets = rows.view(np.uint64), out.view(np.uint64)
    for n in range(len(index)):
        row, target = words[index[n]], targets[n]
        for c in range(len(row)):
            target[c] = row[c]


@compiled
def _add_rows(sums: NDArray[np.float32], index: Index, bits: NDArray[Any]) -> None:
    shift = np.uint32(32 - 8 * bits.itemsize)  # a bfloat16 is the upper half of a float32
    for n in range(len(index)):
        total, row = sums[index[n]], bits[n]
        for c in range(len(row)):
            total[c] += np.uint32(row[c] << shift).view(np.float32)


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
    windows = np.zeros((-(-len(firsts) // ROUND) * ROUND, size * size), np.uint32)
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
