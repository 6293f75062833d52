"""The supervisor: runs a method until the budget ends, or any rank is asked to stop."""

import threading
from concurrent.futures import Future
from typing import Any

from ..actors.actor import Clip, Finished
from ..actors.tasks import Episode
from .links import Link
from .method import Method, Setup
from .records import Records

TICK = 0.05  # seconds


class Supervisor:
    def __init__(self, setup: Setup, method: Method, records: Records | None) -> None:
        """Only the leading rank has `records`."""
        self._setup, self._method, self._records = setup, method, records
        self._games: list[tuple[Any, ...]] = []  # that the leader has yet to hear of
        self._round: Future[list[dict[str, Any]]] | None = None

    def run(self, stop: threading.Event) -> None:
        """However it ends, the run is saved."""
        try:
            self._method.start()
            while not self._ending(stop.is_set() or self._setup.budget.spent() == 1):
                for link, event in self._setup.fleet.events(TICK):
                    self._handle(link, event)
                self._method.tick()
                if self._records:
                    self._records.tick()
        finally:
            try:
                self._method.stop()
            finally:
                if self._records:
                    self._records.close()

    def _handle(self, link: Link, event: object) -> None:
        if isinstance(event, Finished):
            actor = link.index * self._setup.ranks.size + self._setup.ranks.rank
            self._add_game(actor, event.version, *event.episode)
        elif isinstance(event, Clip) and self._records:
            self._records.add_clip(event)
        else:
            self._method.handle(link, event)

    def _add_game(self, actor: int, version: int, *episode: Any) -> None:
        if self._records:
            self._records.add_episode(actor, Episode(*episode), version)
        else:
            self._games.append((actor, version, *episode))

    def _ending(self, wanted: bool) -> bool:
        """Whether to end now. Several ranks all learn it from the same round of messages."""
        ranks = self._setup.ranks
        if ranks.size == 1:
            return wanted
        if self._round:
            if not self._round.done():
                return False
            messages = self._round.result()
            for rank, message in enumerate(messages):
                if rank != ranks.rank:
                    self._method.hear(rank, message["news"])
                    for game in message["games"] if ranks.leads else ():
                        self._add_game(*game)
            if any(message["end"] for message in messages):
                return True
        message = {"end": wanted, "games": self._games, "news": self._method.news()}
        self._games, self._round = [], ranks.exchange(message)
        return False
