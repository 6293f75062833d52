"""The ranks of one run under torchrun, as its trainers see them. One rank is a group too.

Collective calls must come in the same order everywhere, so a rank of several has one trainer.
"""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, distributed

from ..config import UserError


@contextlib.contextmanager
def together() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise UserError(f"Another rank was lost. ({str(error).splitlines()[0]})") from None


class ProcessGroup:
    def __init__(self, votes: Any = None, tensors: Any = None) -> None:
        """Two of torch's groups: one on the CPU, and one on the device that learns."""
        self._votes, self._tensors = votes, tensors
        self.size: int = votes.size() if votes else 1
        self.rank: int = votes.rank() if votes else 0

    def poll(self, numbers: Sequence[float]) -> list[list[float]]:
        """Every rank's numbers."""
        if self.size == 1:
            return [list(numbers)]
        mine = torch.tensor(numbers, dtype=torch.float64)
        everyone = [torch.empty_like(mine) for _ in range(self.size)]
        with together():
            distributed.all_gather(everyone, mine, self._votes)
        return [theirs.tolist() for theirs in everyone]

    def average(self, tensors: Iterable[Tensor | None]) -> None:
        """Replace each tensor by its mean over the ranks, in one message."""
        if self.size > 1:
            present = [tensor for tensor in tensors if tensor is not None]
            flat = torch.cat([tensor.flatten() for tensor in present])
            with together():
                distributed.all_reduce(flat, group=self._votes if flat.is_cpu else self._tensors)
            parts = flat.div_(self.size).split([tensor.numel() for tensor in present])
            for tensor, part in zip(present, parts, strict=True):
                tensor.copy_(part.view(tensor.shape))

    def leaders(self, tensor: Tensor) -> Tensor:
        """The first rank's value of a tensor that has the same shape everywhere."""
        if self.size > 1:
            tensor = tensor.clone(memory_format=torch.contiguous_format)
            with together():
                distributed.broadcast(tensor, 0, self._tensors)
        return tensor


ALONE = ProcessGroup()
