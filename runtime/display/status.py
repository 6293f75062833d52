"""A run's status: a live bar on a terminal, plain lines anywhere else."""

import contextlib
import os
import sys
from collections.abc import Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text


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
