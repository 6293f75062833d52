"""The search as a phase: keeps the actors supplied with rollouts, and reports what they find."""

from collections import deque
from typing import Any

import numpy as np
import torch

from ....actors.handles import ActorHandle
from ....actors.pool import Joined
from ....envs import make_exact_game
from ....envs.game import Pixels
from ....envs.route_file import read_route, write_route
from ....system.text import short
from ...base import Phase, Run, State
from ..cells import PixelCells
from ..role import Explored
from ..routes import follow
from ..settings import SearchSettings
from .cell import Cell
from .score_table import ScoreTable
from .search import Search

JOBS_AHEAD = 2  # for each actor, so that it never waits for the next


def to_tensors(tree: Any) -> Any:
    """Nested dictionaries of arrays, as the parts without torch give them, made fit to store."""
    if isinstance(tree, dict):
        return {name: to_tensors(branch) for name, branch in tree.items()}
    return torch.from_numpy(tree) if isinstance(tree, np.ndarray) else tree


def to_arrays(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {name: to_arrays(branch) for name, branch in tree.items()}
    return tree.numpy() if isinstance(tree, torch.Tensor) else tree


class Searching(Phase):
    def __init__(self, run: Run, table: ScoreTable, stored: State | None) -> None:
        config, self._run = run.config, run
        run.actors.grow(run.most_actors)
        seed, settings = config.run.seed + 2**32 * run.group.rank, config.section(SearchSettings)
        self.search = Search(config.game, settings, table, seed, to_arrays(stored))
        if self.search.rebuilt:
            run.say("The archive is of another emulator or ROM, and was rebuilt from its actions.")
        if (path := run.folder / "route.json").exists():  # it can be newer than the checkpoint
            self.search.offer(read_route(path, config.game, len(run.spec.actions)))
        self._history: list[list[float]] = stored.get("history", []) if stored else []
        self._jobs: dict[ActorHandle, deque[list[Cell]]] = {}
        self._running = False
        self._stored: dict[str, Any] = {}  # the last `state`, while the search stands still

    @property
    def steps(self) -> int:
        return self.search.steps

    def start(self) -> None:
        self._running = True

    def pause(self) -> None:
        if self._running:
            self.search.verify()
        self._running = False

    def stop(self) -> None:
        self.pause()

    def handle(self, actor: ActorHandle, event: object) -> None:
        if isinstance(event, Joined):
            self._jobs = {old: jobs for old, jobs in self._jobs.items() if old.index != actor.index}
            self._jobs[actor] = deque()
        elif isinstance(event, Explored):
            capped = self.search.capped
            self.search.absorb(self._jobs[actor].popleft(), event.rollouts)
            if self.search.capped and not capped:
                self._run.say("A bonus room outlasted its timer. Points past that are not counted.")

    def tick(self) -> None:
        if self._running and self.search.discovery_due():
            if any(self._jobs.values()):
                return  # their rollouts read the bytes that are about to be replaced
            self._discover()
        for actor, jobs in self._jobs.items():
            while self._running and len(jobs) < JOBS_AHEAD:
                starts, job = self.search.job()
                jobs.append(starts)
                actor.send(job)

    def _keeps_bytes(self) -> bool:
        return False

    def _discover(self) -> None:
        if self.search.discover(self._keeps_bytes()) and self.search.found:
            self._run.say(self.search.found.describe())

    def news(self) -> dict[str, Any]:
        return self.search.news()

    def hear(self, news: dict[str, Any]) -> None:
        self.search.hear(news)

    def _counts(self) -> dict[str, float]:
        archive = self.search.archive
        return {
            "iterations": self.search.iterations,
            "cells": len(archive.cells),
            "frames": self.search.steps * self._run.config.game.frame_skip,
            "rooms": len(archive.rooms),
            "best_score": self.search.best.score,
        }

    def measure(self, seconds: float) -> dict[str, float]:
        counts = self._counts()
        self._history.append([self._run.budget.seconds(), counts["cells"], counts["best_score"]])
        return {}

    def totals(self) -> dict[str, float]:
        curves = self._counts()
        if isinstance(cells := self.search.cells, PixelCells):
            curves |= {"cell_width": cells.width, "cell_depth": cells.depth}
        return {f"search/{name}": value for name, value in curves.items()}

    def status(self) -> str:
        counts = self._counts()
        names = ["iterations", "cells", "frames"] + ["rooms"] * bool(counts["rooms"])
        parts = [f"{short(counts[name])} {name}" for name in names]
        return f"search: {', '.join(parts)}, best route {counts['best_score']:,.0f}"

    def pictures(self) -> list[tuple[str, Pixels]]:
        cells = {"best": self.search.archive.best, "newest": self.search.archive.newest}
        return [(f"{name} cell", self.search.picture(cell)) for name, cell in cells.items()]

    def state(self) -> dict[str, Any]:
        stored = self._stored
        if stored.get("steps") != self.search.steps:
            stored = to_tensors(self.search.state())
            best, path = self.search.best, self._run.folder / "route.json"
            write_route(path, self._run.config.game, best.score, best.actions)
        self._stored = {} if self._running else stored
        return {"search": stored | {"history": self._history}}

    def summary(self) -> dict[str, Any]:
        more = {"levels_finished": self.search.best.levels, "capped_rollouts": self.search.capped}
        return {"search": self._counts() | more}

    def finish(self) -> None:
        from .figures import draw_map, draw_progress  # matplotlib takes half a second to load

        folder = self._run.folder
        Searching.measure(self, 0)
        draw_progress(folder / "search.png", self._run.config.game.game, self._history)
        name, actions = self._shown_route()
        found = self.search.found
        if (profile := self.search.profile) and not (found and not found.room_bytes):
            route = follow(make_exact_game(self._run.config.game), profile, actions)
            draw_map(folder / "map.png", self.search, profile, route, name)

    def _shown_route(self) -> tuple[str, bytes]:
        return "best route", self.search.best.actions
