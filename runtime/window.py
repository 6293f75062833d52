"""Windows: a grid of labelled games, and one game beside its policy's outputs."""

import math
import os
from collections.abc import Sequence

from ..envs.game import Pixels

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
import pygame

BACKGROUND, INK, BAR, CHOSEN = "#14161c", "#e4e6eb", "#46618f", "#f2a33c"
TILE, CAPTION = (280, 210), 24  # a television's 4:3, as the games were drawn for
GAME, PANEL = (720, 540), 300


def has_display() -> bool:
    try:
        pygame.display.init()
    except pygame.error:
        return False
    # With no display SDL falls back on a driver that shows nothing.
    return pygame.display.get_driver() not in ("offscreen", "dummy")


class Window:
    def __init__(self, title: str) -> None:
        pygame.display.init()
        pygame.font.init()
        pygame.display.set_caption(title)
        self._font = pygame.font.Font(None, 22)
        self._clock = pygame.time.Clock()
        self.open = True

    def show_grid(self, tiles: Sequence[tuple[str, Pixels]]) -> None:
        columns = max(2, math.ceil(math.sqrt(len(tiles))))
        width, height = TILE[0] + 4, TILE[1] + CAPTION
        canvas = self._canvas((columns * width, math.ceil(len(tiles) / columns) * height))
        for number, (caption, screen) in enumerate(tiles):
            x, y = number % columns * width + 2, number // columns * height
            self._write(canvas, caption, x + 2, y + 5)
            canvas.blit(_picture(screen, TILE), (x, y + CAPTION))
        self._present()

    def show_play(
        self, screen: Pixels, lines: list[str], bars: dict[str, float], chosen: str, rate: float
    ) -> None:
        """Waits so that it is shown `rate` times a second."""
        canvas = self._canvas((GAME[0] + PANEL, GAME[1]))
        canvas.blit(_picture(screen, GAME), (0, 0))
        x, y = GAME[0] + 16, 14
        for line in [*lines, ""]:
            self._write(canvas, line, x, y)
            y += 22
        for name, share in bars.items():
            self._write(canvas, name, x, y)
            canvas.fill(CHOSEN if name == chosen else BAR, (x + 150, y, 1 + share * 120, 15))
            y += 23
        self._clock.tick(rate)
        self._present()

    def _canvas(self, size: tuple[int, int]) -> pygame.Surface:
        canvas = pygame.display.get_surface()
        if canvas is None or canvas.get_size() != size:
            canvas = pygame.display.set_mode(size)
        canvas.fill(BACKGROUND)
        return canvas

    def _write(self, canvas: pygame.Surface, text: str, x: int, y: int) -> None:
        canvas.blit(self._font.render(text, True, INK), (x, y))

    def _present(self) -> None:
        pygame.display.flip()
        for event in pygame.event.get():
            escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if event.type == pygame.QUIT or escape:
                self.close()

    def close(self) -> None:
        self.open = False
        pygame.display.quit()


def _picture(screen: Pixels, size: tuple[int, int]) -> pygame.Surface:
    return pygame.transform.scale(pygame.surfarray.make_surface(screen.swapaxes(0, 1)), size)
