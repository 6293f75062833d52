"""A search, and then learning from its route: what both ways of teaching share."""

from typing import Any

from ...actors.handles import ActorHandle
from ...actors.pool import Joined
from ...envs.game import Pixels
from ...predictor.weights import Published
from ..base import Phase, Run
from .routes import given_route
from .search.phase import Searching
from .search.score_table import ScoreTable
from .settings import RouteSettings


class SearchAndLearn(Searching):
    def __init__(self, run: Run, table: ScoreTable, learning: Phase) -> None:
        self._learning, self._training, self._route = learning, False, b""
        self._lessons: dict[type, object] = {}  # the last of each kind, for a new actor to be told
        settings = self._settings = run.config.section(RouteSettings)
        given, search = settings.from_search or settings.from_route, run.resumed.get("search")
        self._search_until = 0 if given else settings.search_share
        if settings.from_search and not search:  # whose steps do not count against this budget
            search = run.read_checkpoint(settings.from_search)["search"]
            search |= {"steps": 0, "iterations": 0, "discovered_at": 0, "history": []}
        super().__init__(run, table, search)
        if settings.from_route and not run.resumed and run.group.rank == 0:
            self.search.offer(given_route(run.config, run.spec))

    def _end_search(self, spent: float) -> None:
        """On the leading rank: choose a route, `_teach` it and `_train`, or else search on."""
        raise NotImplementedError

    def _teach(self, actions: bytes) -> None:
        """On every rank: make this the `_route`, and `_tell` the actors."""
        raise NotImplementedError

    @property
    def steps(self) -> int:
        return self.search.steps + self._learning.steps

    def handle(self, actor: ActorHandle, event: object) -> None:
        if isinstance(event, Joined):
            for lesson in self._lessons.values():
                actor.send(lesson)
        super().handle(actor, event)
        self._learning.handle(actor, event)

    def tick(self) -> None:
        if self._run.group.rank == 0:
            self._choose_phase(self._run.budget.spent())
        super().tick()
        self._learning.tick()

    def _choose_phase(self, spent: float) -> None:
        if not self._training and self._has_searched(spent):
            self._end_search(spent)

    def _has_searched(self, spent: float) -> bool:
        return spent >= self._search_until

    def _train(self, training: bool) -> None:
        if training != self._training:
            leaving, entering = (self, self._learning) if training else (self._learning, self)
            leaving.pause()
            entering.start()
            self._training = training

    def _tell(self, lesson: object) -> None:
        self._lessons[type(lesson)] = lesson
        for actor in self._run.actors.handles:
            actor.send(lesson)

    def news(self) -> dict[str, Any]:
        lead = {"training": self._training, "route": self._route.hex()}
        return super().news() | (lead if self._run.group.rank == 0 else {})

    def hear(self, news: dict[str, Any]) -> None:
        super().hear(news)
        if "route" in news:
            if news["route"] != self._route.hex():
                self._teach(bytes.fromhex(news["route"]))
            self._train(news["training"])

    def measure(self, seconds: float) -> dict[str, float]:
        curves = super().measure(seconds) | {"route/training": float(self._training)}
        return curves | (self._learning.measure(seconds) if self._training else {})

    def weights(self, version: int) -> Published | None:
        return self._learning.weights(version)

    def status(self) -> str:
        return self._learning.status() if self._training else super().status()

    def pictures(self) -> list[tuple[str, Pixels]]:
        return [] if self._training else super().pictures()

    def stop(self) -> None:
        super().stop()
        self._learning.stop()

    def state(self) -> dict[str, Any]:
        return super().state() | self._learning.state()

    def summary(self) -> dict[str, Any]:
        return super().summary() | self._learning.summary()

    def _shown_route(self) -> tuple[str, bytes]:
        return ("the route being taught", self._route) if self._route else super()._shown_route()
