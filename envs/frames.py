"""From the emulator's palette indices to an observation, redoing only the parts that changed.

The result is what max-pooling two screens and OpenCV's `INTER_AREA` give.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from ..system.compiled import compiled
from .game import Pixels

Taps = tuple[NDArray[np.uint32], NDArray[np.float32]]
UNKNOWN = -1
WORD = 8  # pixels that are compared at once
Masks = NDArray[np.uint32]  # a bit for each word of a row


@cache
def area_taps(source: int, target: int) -> Taps:
    """For each target pixel, the source pixels under it and their shares: two [taps, target]."""
    scale = source / target
    left = np.arange(target) * scale
    pixels = np.floor(left + 1e-9) + np.arange(int(np.ceil(scale)) + 1)[:, None]
    overlap = np.minimum(pixels + 1, left + scale) - np.maximum(pixels, left)
    shares = np.where(overlap > 1e-3, overlap / scale, 0)
    used = shares.any(axis=1)
    return np.minimum(pixels, source - 1).astype(np.uint32)[used], shares.astype(np.float32)[used]


class FrameMaker:
    """Keeps one game's two latest screens and the observation that they pool to."""

    def __init__(
        self, screen: tuple[int, int], frame: tuple[int, int, int], colours: Callable[[], Pixels]
    ) -> None:
        """`colours` gives the current screen's true colours, from which the palette is learned."""
        channels, height, width = frame
        self.frame = np.zeros(frame, np.uint8)
        self._colours = colours
        self._palette = np.full((channels, 256), UNKNOWN, np.int16)
        self._screens = np.full((2, *screen), 255, np.uint8)  # no screen holds an odd index
        self._changed = np.zeros(screen[0], np.uint32)
        self._narrow = np.zeros((channels, screen[0], width), np.float32)
        across = area_taps(screen[1], width)
        words = np.bitwise_or.reduce(1 << across[0] // WORD)
        self._taps = (words, *across, *area_taps(screen[0], height))

    def capture(self, which: int, indices: Pixels) -> None:
        """Take the screen that the emulator shows now as the first or second of the pair."""
        if _copy_changes(indices, self._screens, which, self._changed, self._palette):
            self._palette[:, indices.ravel()] = self._colours().reshape(indices.size, -1).T

    def update(self) -> None:
        _pool_and_resize(
            self._screens, self._changed, self._palette, *self._taps, self._narrow, self.frame
        )


@compiled
def _copy_changes(
    new: Pixels, screens: Pixels, which: int, changed: Masks, palette: NDArray[np.int16]
) -> bool:
    """Copy and mark the words that differ. Returns whether they hold a colour not yet learned."""
    new_words, old_words = new.view(np.uint64), screens[which].view(np.uint64)
    unknown = False
    for y in range(new.shape[0]):
        difference = np.uint64(0)
        for x in range(new_words.shape[1]):
            difference |= new_words[y, x] ^ old_words[y, x]
        for x in range(new_words.shape[1] if difference else 0):
            if new_words[y, x] != old_words[y, x]:
                old_words[y, x] = new_words[y, x]
                changed[y] |= 1 << x
                for pixel in range(WORD):
                    unknown |= palette[0, new[y, WORD * x + pixel]] == UNKNOWN
    return unknown


@compiled
def _pool_and_resize(
    screens: Pixels,
    changed: Masks,
    palette: NDArray[np.int16],
    words: Masks,  # under each column of the frame
    columns: NDArray[np.uint32],
    column_shares: NDArray[np.float32],
    rows: NDArray[np.uint32],
    row_shares: NDArray[np.float32],
    narrow: NDArray[np.float32],
    frame: Pixels,
) -> None:
    channels, height, width = frame.shape
    total = np.empty(width, np.float32)
    for c in range(channels):
        for y in range(len(changed)):
            for x in range(width if changed[y] else 0):
                if changed[y] & words[x]:
                    mean = np.float32(0)
                    for tap in range(len(columns)):
                        at = columns[tap, x]
                        first, second = screens[0, y, at], screens[1, y, at]
                        pooled = np.float32(max(palette[c, first], palette[c, second]))
                        mean += pooled * column_shares[tap, x]
                    narrow[c, y, x] = mean
        for y in range(height):
            stale = False
            for tap in range(len(rows)):
                stale |= changed[rows[tap, y]] != 0
            if stale:
                total[:] = 0
                for tap in range(len(rows)):
                    row, share = rows[tap, y], row_shares[tap, y]
                    for x in range(width):
                        total[x] += narrow[c, row, x] * share
                for x in range(width):
                    frame[c, y, x] = np.rint(total[x])
    changed[:] = 0
