"""The supervisor: runs a method's phase until the budget ends, or any rank is asked to stop."""

from concurrent.futures import Future
from typing import Any

from ..actors.actor import Clip, Finished
from ..actors.handles import ActorHandle
from ..actors.tasks import Episode
from ..methods.base import Phase, Run
from .ranks import Ranks
from .records.recorder import Recorder

TICK = 0.05  # seconds


class Supervisor:
    def __init__(self, run: Run, ranks: Ranks, phase: Phase, recorder: Recorder | None) -> None:
        """Only the leading rank has a `recorder`."""
        self._run, self._ranks, self._phase, self._recorder = run, ranks, phase, recorder
        self._games: list[tuple[Any, ...]] = []  # that the leader has yet to hear of
        self._round: Future[list[dict[str, Any]]] | None = None

    def run(self) -> None:
        """However it ends, the run is saved."""
        completed = False
        try:
            self._phase.start()
            while not self._ending(self._run.stop.is_set() or self._run.budget.spent() == 1):
                for actor, event in self._run.actors.events(TICK):
                    self._handle(actor, event)
                self._phase.tick()
                if self._recorder:
                    self._recorder.tick()
            completed = self._run.budget.spent() == 1
        finally:
            try:
                self._phase.stop()
            finally:
                if self._recorder:
                    self._recorder.close(completed)

    def _handle(self, actor: ActorHandle, event: object) -> None:
        if isinstance(event, Finished):
            number = actor.index * self._ranks.size + self._ranks.rank
            self._add_game(number, event.version, *event.episode)
        elif isinstance(event, Clip) and self._recorder:
            self._recorder.add_clip(event)
        else:
            self._phase.handle(actor, event)

    def _add_game(self, actor: int, version: int, *episode: Any) -> None:
        if self._recorder:
            self._recorder.add_episode(actor, Episode(*episode), version)
        else:
            self._games.append((actor, version, *episode))

    def _ending(self, wanted: bool) -> bool:
        """Whether to end now. Several ranks all learn it from the same round of messages."""
        ranks = self._ranks
        if ranks.size == 1:
            return wanted
        if self._round:
            if not self._round.done():
                return False
            messages = self._round.result()
            for rank, message in enumerate(messages):
                if rank != ranks.rank:
                    self._phase.hear(message["news"])
                    for game in message["games"] if ranks.leads else ():
                        self._add_game(*game)
            if any(message["end"] for message in messages):
                return True
        message = {"end": wanted, "games": self._games, "news": self._phase.news()}
        self._games, self._round = [], ranks.exchange(message)
        return False
