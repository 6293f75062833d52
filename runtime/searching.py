"""The search as a method: keeps the actors supplied with rollouts, and reports what they find."""

import json
from collections import deque
from pathlib import Path
from typing import Any

from ..actors.actor import Explored
from ..config import UserError
from ..envs.game import Pixels
from ..explore.cell import Cell
from ..explore.cells import PixelCells
from ..explore.search import Search
from .checkpoints import to_arrays, to_tensors
from .display import short
from .files import read_text, write_text
from .fleet import Joined
from .links import Link
from .method import Setup
from .resolve import RULES

JOBS_AHEAD = 2  # for each actor, so that it never waits for the next
ROUTE_VERSION = 1


class Searching:
    def __init__(self, setup: Setup, state: dict[str, Any]) -> None:
        config, merits, stored = setup.config, setup.brief.merits, state.get("search")
        assert merits
        self._setup = setup
        setup.fleet.grow(setup.sizing.searchers)
        self.search = Search(
            config.game,
            config.search,
            merits,
            config.run.seed + 2**32 * setup.ranks.rank,
            to_arrays(stored),
            for_policy=config.run.method == "go-explore",
        )
        if self.search.rebuilt:
            setup.say(
                "The archive is from another emulator or ROM, and was rebuilt from its actions."
            )
        if (path := setup.folder / "route.json").exists():  # it can be newer than the checkpoint
            self.search.offer(_read_route(path))
        self._history: list[list[float]] = stored.get("history", []) if stored else []
        self._jobs: dict[Link, deque[list[Cell]]] = {}
        self._running = False
        self._stored: dict[str, Any] = {}  # the last `state`, while the search stands still

    @property
    def steps(self) -> int:
        return self.search.steps

    @property
    def frames(self) -> int:
        return self.steps * self._setup.config.game.frame_skip

    def start(self) -> None:
        self._running = True

    def stop(self) -> None:
        if self._running:
            self.search.verify()
        self._running = False

    def handle(self, link: Link, event: object) -> None:
        if isinstance(event, Joined):
            self._jobs = {old: jobs for old, jobs in self._jobs.items() if old.index != link.index}
            self._jobs[link] = deque()
        elif isinstance(event, Explored):
            capped = self.search.capped
            self.search.absorb(self._jobs[link].popleft(), event.rollouts)
            if self.search.capped and not capped:
                self._setup.say(
                    "A bonus room outlasted its timer. Points past that are not counted."
                )

    def tick(self) -> None:
        for link, jobs in self._jobs.items():
            while self._running and len(jobs) < JOBS_AHEAD:
                starts, job = self.search.job()
                jobs.append(starts)
                link.send(job)

    def news(self) -> dict[str, Any]:
        return self.search.news()

    def hear(self, rank: int, news: dict[str, Any]) -> None:
        self.search.hear(news)

    def _counts(self) -> dict[str, float]:
        archive = self.search.archive
        return {
            "iterations": self.search.iterations,
            "cells": len(archive.cells),
            "frames": self.frames,
            "rooms": len(archive.rooms),
            "best_score": self.search.best.score,
        }

    def _remember(self) -> None:
        counts = self._counts()
        self._history.append([self._setup.budget.seconds(), counts["cells"], counts["best_score"]])

    def measure(self, seconds: float) -> dict[str, float]:
        self._remember()
        return {}

    def charts(self) -> dict[str, list[str]]:
        return {"Best route's score": ["search/best_score"], "Cells": ["search/cells"]}

    def weights(self, version: int) -> None:
        pass

    def totals(self) -> dict[str, float]:
        curves = self._counts()
        if isinstance(cells := self.search.cells, PixelCells):
            curves |= {"cell_width": cells.width, "cell_depth": cells.depth}
        return {f"search/{name}": value for name, value in curves.items()}

    def status(self) -> str:
        counts = self._counts()
        names = ["iterations", "cells", "frames"] + ["rooms"] * bool(self.search.profile)
        parts = [f"{short(counts[name])} {name}" for name in names]
        return f"search: {', '.join(parts)}, best route {counts['best_score']:,.0f}"

    def pictures(self) -> list[tuple[str, Pixels]]:
        cells = {"best": self.search.archive.best, "newest": self.search.archive.newest}
        return [(f"{name} cell", self.search.picture(cell)) for name, cell in cells.items()]

    def state(self) -> dict[str, Any]:
        stored = self._stored
        if stored.get("steps") != self.steps:
            stored = to_tensors(self.search.state())
            self._write_route()
        self._stored = {} if self._running else stored
        return {"search": stored | {"history": self._history}}

    def _write_route(self) -> None:
        game, best = self._setup.config.game, self.search.best
        rules = {name: getattr(game, name) for name in RULES}
        route = {"version": ROUTE_VERSION, **rules, "score": best.score}
        write_text(
            self._setup.folder / "route.json", json.dumps(route | {"actions": list(best.actions)})
        )

    def tables(self) -> dict[str, str]:
        return {}

    def summary(self) -> dict[str, Any]:
        more = {"levels_finished": self.search.best.levels, "capped_rollouts": self.search.capped}
        return {"search": self._counts() | more}

    def finish(self) -> None:
        from .figures import draw_map, draw_progress  # matplotlib takes half a second to load

        folder = self._setup.folder
        self._remember()
        draw_progress(folder / "search.png", self._setup.config.game.game, self._history)
        if self.search.archive.rooms:
            draw_map(folder / "map.png", self.search)


def _read_route(path: Path) -> bytes:
    try:
        return bytes(json.loads(read_text(path))["actions"])
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(
            f"{path} is not a route, and a search would replace it. Move it."
        ) from error
