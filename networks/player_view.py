"""The screen as seen from the player: fine close by, and ever coarser further off.

A dense layer has to learn each pairing of the player's place and a ball's on its own. From where
the player stands, "the ball is a little to the left" is one pattern.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..system.compiled import compiled
from .distinct import Distinct, Index
from .pixels import PATCH
from .pointer import Pointer
from .sparse import Floats, after_relu, lay_out_by_input

BINS = 17  # along each axis
FINE = 0.07  # of the screen's side: within this of the player, bins are about equally wide
FAINT = 0.5  # standard deviations: less is taken for background
PACE = 3  # so that the view is learned from before the convolutions are
AREA = PATCH**2


class PlayerView(nn.Module):
    def __init__(self, size: int, frames: int, colours: int, actions: int, width: int) -> None:
        super().__init__()
        self._size = size
        self.pointer = Pointer(size // PATCH, colours * AREA, actions)
        self.dense = nn.Linear(2 * frames * colours * BINS**2, width)
        lay_out_by_input(self.dense)

    def forward(self, patches: Tensor | Distinct) -> tuple[Tensor, dict[str, Tensor]]:
        """Features [B, width], and the pointer's heads."""
        player, heads = self.pointer(patches)
        pixels = torch.arange(self._size, device=player.device) + 0.5
        offsets = (pixels - PATCH * (player[:, :, None] + 0.5)) / self._size
        bins = BINS // 2 * (1 + (offsets / FINE).asinh() / math.asinh(1 / FINE))
        if isinstance(patches, Distinct):
            seen = torch.from_numpy(_bin_sparse(patches.rows.numpy(), patches.index, bins.numpy()))
        else:
            seen = _bin(patches, bins)
        return PACE * after_relu(self.dense, (seen.flatten(1) / 2).tanh()), heads


def _bin(patches: Tensor, bins: Tensor) -> Tensor:
    """[B, 2 C, BINS, BINS]: sums of what is brighter than usual, and of what is darker.

    `bins` [B, 2, size] has the place of each column and row, which the two nearest bins share.
    """
    pixels = nn.functional.pixel_shuffle(patches, PATCH)
    ink = (torch.cat([pixels, -pixels], 1) - FAINT).relu()
    middles = torch.arange(BINS, device=bins.device)[:, None]
    across, down = (1 - (bins[:, :, None, None] - middles).abs()).relu().unbind(1)
    return down @ ink @ across.mT


@compiled
def _bin_sparse(rows: Floats, index: Index, bins: Floats) -> Floats:
    """`_bin`, which visits only the pixels that are not background."""
    channels = rows.shape[1] // AREA
    starts, columns = _clear_pixels(rows)
    out = np.zeros((index.shape[2], 2 * channels, BINS, BINS), np.float32)
    for b in range(len(out)):
        firsts = np.minimum(bins[b].astype(np.uint32), np.uint32(BINS - 2))
        shares = bins[b] - firsts.astype(np.float32)
        for y, x in np.ndindex(index.shape[:2]):
            row = index[y, x, b]
            for n in range(starts[row], starts[row + 1]):
                column = columns[n]
                channel, dy, dx = column // AREA, column // PATCH % PATCH, column % PATCH
                value, down, across = rows[row, column], PATCH * y + dy, PATCH * x + dx
                sums, ink = out[b, channel + channels * (value < 0)], abs(value) - np.float32(FAINT)
                top, left = firsts[1, down], firsts[0, across]
                lower, right = ink * shares[1, down], shares[0, across]
                for below, part in enumerate((ink - lower, lower)):
                    sums[top + below, left] += part - part * right
                    sums[top + below, left + 1] += part * right
    return out


@compiled
def _clear_pixels(rows: Floats) -> tuple[NDArray[np.int64], NDArray[np.uint16]]:
    """Row r's pixels that are not background are `columns[starts[r] : starts[r + 1]]`."""
    starts, columns = np.zeros(len(rows) + 1, np.int64), np.empty(rows.size + 1, np.uint16)
    count = 0
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            columns[count] = column
            count += abs(rows[row, column]) > FAINT
        starts[row + 1] = count
    return starts, columns
