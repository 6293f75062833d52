"""Hard attention: a window of the screen, centred on where the network takes the player to be.

A dense layer has to learn each pairing of the player's place and an enemy's on its own. In a window
that moves with the player, "a skull just ahead" is one pattern, in every place and every room.
"""

import torch
from torch import Tensor, nn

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

    def forward(self, patches: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        """What to add to the outputs, and logits [B, 2, side] of the player's column and row."""
        where = self.finder(features).unflatten(1, (2, -1))
        column, row = where.argmax(2).unbind(1)
        window = _window(patches.permute(0, 2, 3, 1), row, column)
        seen = nn.functional.linear(window, self.window.weight.to(window.dtype))
        return self.head(self.norm(seen + self.context(features)).relu()), where


def _window(patches: Tensor, row: Tensor, column: Tensor) -> Tensor:
    """From [B, side, side, C] to [B, ROWS * COLUMNS * C]. Beyond an edge, the edge repeats."""
    count, side = patches.shape[0], patches.shape[1]

    def around(centre: Tensor, size: int) -> Tensor:
        offsets = torch.arange(size, device=centre.device) - size // 2
        return (centre[:, None] + offsets).clamp(0, side - 1)

    rows = around(row, ROWS) + side * torch.arange(count, device=row.device)[:, None]
    places = side * rows[:, :, None] + around(column, COLUMNS)[:, None]
    return patches.flatten(0, 2).index_select(0, places.flatten()).view(count, -1)
