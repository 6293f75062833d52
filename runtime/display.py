"""A run's status: a live bar on a terminal, plain lines anywhere else."""

import contextlib
import os
import sys
from collections.abc import Iterator
from datetime import timedelta

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text


def short(number: float) -> str:
    """950, 12.5k, 2.04M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{suffix}"
    return f"{number:.0f}"


def clock(seconds: float | None) -> str:
    return "?" if seconds is None else str(timedelta(seconds=round(seconds)))


@contextlib.contextmanager
def _if_anyone_listens() -> Iterator[None]:
    """A closed terminal or pipe must not keep a run from saving. rich exits on the second."""
    try:
        yield
    except (OSError, SystemExit):  # fmt: skip
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class Display:
    def __init__(self) -> None:
        self._console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._live = Live(console=self._console, auto_refresh=False)
        self.live = self._console.is_terminal

    @_if_anyone_listens()
    def say(self, message: str) -> None:
        self._console.print(message)

    @_if_anyone_listens()
    def status(self, spent: float, lines: list[str]) -> None:
        if self.live:
            self._live.start()
            bar = ProgressBar(total=1, completed=spent, width=60)
            self._live.update(Group(bar, Text(f" {spent:.0%}"), *map(Text, lines)), refresh=True)
        else:
            self.say(" | ".join(lines))

    @_if_anyone_listens()
    def close(self) -> None:
        self._live.stop()
