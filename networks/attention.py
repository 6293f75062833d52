"""Hard attention: a window of the screen, centred on where the network takes the player to be.

A dense layer has to learn each pairing of the player's place and an enemy's on its own. In a window
that moves with the player, "a skull just ahead" is one pattern, in every place and every room.
"""

import torch
from torch import Tensor, nn

from .distinct import Distinct, crop

ROWS, COLUMNS = 5, 9  # patches in the window
WIDTH = 128


class Attention(nn.Module):
    def __init__(self, side: int, channels: int, features: int, outputs: int) -> None:
        """The screen is `side` by `side` patches of `channels` each."""
        super().__init__()
        self.finder = nn.Linear(features, 2 * side)
        self.window = nn.Linear(ROWS * COLUMNS * channels, WIDTH, bias=False)
        self.context = nn.Linear(features, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.head = nn.Linear(WIDTH, outputs, bias=False)
        self.context.weight.data *= 0.3
        self.head.weight.data *= 0.025

    def forward(
        self, patches: Tensor | Distinct, features: Tensor, precision: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        """What to add to the outputs, and logits [B, 2, side] of the player's column and row."""
        where = self.finder(features).unflatten(1, (2, -1))
        column, row = where.argmax(2).unbind(1)
        side = where.shape[2]
        window = crop(patches, _around(row, ROWS, side), _around(column, COLUMNS, side))
        seen = nn.functional.linear(window.to(precision), self.window.weight.to(precision))
        return self.head(self.norm(seen + self.context(features)).relu()), where


def _around(centre: Tensor, size: int, side: int) -> Tensor:
    """From [B] to [B, size]. Beyond an edge, the edge repeats."""
    offsets = torch.arange(size, device=centre.device) - size // 2
    return (centre[:, None] + offsets).clamp(0, side - 1)
