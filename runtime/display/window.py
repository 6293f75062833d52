"""Windows: a grid of labelled games, and one game beside its policy's outputs."""

import math
import os
from collections.abc import Callable

from ...envs.game import Pixels

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
import pygame

BACKGROUND, INK, BAR, CHOSEN = "#14161c", "#e4e6eb", "#46618f", "#f2a33c"
TILE, CAPTION = (280, 210), 24  # a television's 4:3, as the games were drawn for
GAME, PANEL = (720, 540), 300
BUTTONS = [  # the digits are a Gymnasium environment's first four actions
    (pygame.K_UP, "UP"), (pygame.K_DOWN, "DOWN"),
    (pygame.K_LEFT, "LEFT"), (pygame.K_RIGHT, "RIGHT"),
    (pygame.K_SPACE, "FIRE"), (pygame.K_SPACE, "B"), (pygame.K_a, "A"), (pygame.K_c, "C"),
    (pygame.K_LEFT, "0"), (pygame.K_RIGHT, "1"), (pygame.K_UP, "2"), (pygame.K_DOWN, "3"),
]  # fmt: skip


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
        self.digit = 0  # the number key that was pressed during the last frame, or 0
        self.buttons: set[str] = set()  # of a joystick, as the keys that are held stand for
        self.commands: set[str] = set()  # "pause" when P is typed, "rewind" while Backspace is held

    def show_games(self, screens: Pixels, more: Callable[[], list[tuple[str, Pixels]]]) -> None:
        """A grid of `more` captioned pictures, and of the screens [actors, games, H, W, 3]."""
        games = [(f"actor {n}", s) for n, own in enumerate(screens) for s in own if s.any()]
        if not (tiles := self.open and more() + games):
            return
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
        row = min(23, (GAME[1] - y) / max(1, len(bars)))
        for name, share in bars.items():
            self._write(canvas, name, x, y)
            canvas.fill(CHOSEN if name == chosen else BAR, (x + 150, y, 1 + share * 120, 15))
            y += int(row)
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
        events = pygame.event.get()
        typed = [event.key for event in events if event.type == pygame.KEYDOWN]
        self.digit = next((key - pygame.K_0 for key in typed if pygame.K_1 <= key <= pygame.K_9), 0)
        held = pygame.key.get_pressed()
        self.buttons = {b for key, b in BUTTONS if held[key] or key in typed}
        rewinds = held[pygame.K_BACKSPACE] or pygame.K_BACKSPACE in typed
        self.commands = {"rewind"} if rewinds else {"pause"} if pygame.K_p in typed else set()
        for event in events:
            escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
            if event.type == pygame.QUIT or escape:
                self.close()

    def close(self) -> None:
        self.open = False
        pygame.display.quit()


def _picture(screen: Pixels, size: tuple[int, int]) -> pygame.Surface:
    return pygame.transform.scale(pygame.surfarray.make_surface(screen.swapaxes(0, 1)), size)
