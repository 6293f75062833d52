"""Matrix products that skip zeros.

Once a network has learned a little, its last convolution's ReLU lets only 3 to 15% of the numbers
through. So the dense layer's input is mostly zeros, and so is the convolution's gradient.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..system.compiled import compiled, reordered

Floats = NDArray[np.float32]
Index = NDArray[np.uint32]
MOST_FILLED = 0.3  # the share of nonzeros from which one thread's dense product is as fast
STRIP = 32  # columns that are taken together, so that the rows they select stay in the cache


class Sparse(NamedTuple):
    """The nonzeros of a matrix."""

    rows: Index
    columns: Index
    values: Floats
    shape: tuple[int, ...]

    @property
    def T(self) -> "Sparse":
        return Sparse(self.columns, self.rows, self.values, self.shape[::-1])

    def __matmul__(self, other: Tensor) -> Tensor:
        out = torch.zeros(self.shape[0], other.shape[1])
        _add_multiples(out.numpy(), self.rows, self.columns, self.values, _array(other))
        return out


def sparse_if_faster(matrix: Tensor) -> Sparse | Tensor:
    """Processors that have bfloat16 multiply it several times as fast, so it stays dense."""
    if not matrix.is_cpu or matrix.dtype != torch.float32 or torch.compiler.is_compiling():
        return matrix
    most = int(MOST_FILLED * matrix.numel() / torch.get_num_threads())
    found = _nonzeros(_array(matrix), most)
    return Sparse(*found, matrix.shape) if len(found[0]) <= most else matrix


def lay_out_by_input(layer: nn.Linear) -> None:
    """So that the weights of each input lie together, as `after_relu` reads them."""
    layer.weight.data = layer.weight.data.T.contiguous().T


def after_relu(layer: nn.Linear, x: Tensor) -> Tensor:
    """`layer(x)`, with no gradient for the zeros in `x`: the ReLU before would drop it anyway."""
    nonzeros = sparse_if_faster(x)
    if isinstance(nonzeros, Tensor):
        return layer(x)
    return _Product.apply(x, layer.weight.T, nonzeros) + layer.bias


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, _: Tensor, weight: Tensor, x: Sparse) -> Tensor:
        ctx.save_for_backward(weight)
        ctx.x = x
        return x @ weight

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, None]:
        (weight,), x, of_x = ctx.saved_tensors, ctx.x, None
        if ctx.needs_input_grad[0]:
            of_x = torch.zeros(x.shape)
            _dot_rows(of_x.numpy(), x.rows, x.columns, _array(gradient), _array(weight))
        return of_x, x.T @ gradient, None


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()


@compiled
def _nonzeros(matrix: Floats, most: int) -> tuple[Index, Index, Floats]:
    """It gives up once it has more than `most`."""
    room, count = most + STRIP + 1, 0
    rows, columns = np.empty(room, np.uint32), np.empty(room, np.uint32)
    values = np.empty(room, np.float32)
    for first in range(0, matrix.shape[1], STRIP):
        for row in range(len(matrix)):
            strip = matrix[row, first : first + STRIP]
            for i in range(len(strip) if count <= most else 0):
                at = np.uint64(count)  # a zero is written too, and then over: a branch is slower
                rows[at], columns[at], values[at] = row, first + i, strip[i]
                count += strip[i] != 0
    return rows[:count], columns[:count], values[:count]


@reordered
def _add_multiples(out: Floats, rows: Index, columns: Index, values: Floats, other: Floats) -> None:
    for n in range(len(values)):
        total, row, value = out[rows[n]], other[columns[n]], values[n]
        for i in range(len(row)):
            total[i] += value * row[i]


@reordered
def _dot_rows(out: Floats, rows: Index, columns: Index, left: Floats, right: Floats) -> None:
    """Some entries of `left @ right.T`."""
    for n in range(len(rows)):
        a, b, total = left[rows[n]], right[columns[n]], np.float32(0)
        for i in range(len(a)):
            total += a[i] * b[i]
        out[rows[n], columns[n]] = total
