"""The main process's half of the search: hands out rollouts and takes in what they found."""

import random
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from ....config import GameConfig, UserError
from ....envs import blaming, make_exact_game
from ....envs.game import Game, Pixels
from ....envs.names import family
from ....envs.profiles import Profile, profile_for
from ..cells import END, Cells, PixelCells, PlaceCells, RamCells, sized_cells
from ..found_profile import FoundProfile
from ..novelty import NoveltyTable
from ..routes import Route, follow
from ..settings import SearchSettings
from ..trail import Place, Tracker, Trail
from .archive import Archive
from .cell import Cell
from .cycles import with_cycles
from .discovery import discover
from .refit import Refit
from .rollouts import Job, Rollout, Visit, visit_here
from .score_table import ScoreTable
from .selection import make_selection
from .states import StateCodec, restores_exactly
from .storage import load_cells, rebuild_states, store_cells
from .verify import Replay, Verifier

VERSION = 3  # of the stored search
JOB_SIZE = 24  # rollouts
VERIFY_SHARE = 40  # steps searched for each one replayed
FIRST_DISCOVERY, LATER = 20_000, 3  # steps; times as many to each next, which sees more rooms
STATES, ROUTES, LONGEST = 300, 4, 1500  # that a discovery looks at; steps of each route
MOST_RAM = 2**22  # bytes in all those states: a console's experiments are large and slow


def require_searchable(rules: GameConfig) -> None:
    own = family(rules.game) == "gym"
    cause = "the emulator does not restore its states exactly, so a route would not replay. "
    advice = "Use --method ppo."
    if own:
        cause = "it does not play the same from a saved state, or from the same seed. "
        advice = "Give it get_state() and set_state(), and draw all chance from self.np_random."
    with blaming(f"{rules.game} cannot be searched: it"), ExitStack() as stack:
        games: list[Any] = [stack.enter_context(closing(make_exact_game(rules))) for _ in range(2)]
        if not games[0].spec.one_choice or len(games[0].spec.actions) > 256:
            raise UserError(f"{rules.game} cannot be searched: that takes up to 256 fixed actions.")
        if own:
            games[0].cell(2)
        if games[0].ram() != games[1].ram() or not restores_exactly(*games):
            raise UserError(f"{rules.game} cannot be searched: {cause}{advice}")


class Search:
    def __init__(
        self,
        rules: GameConfig,
        config: SearchSettings,
        score_table: ScoreTable,
        seed: int,
        stored: dict[str, Any] | None = None,
    ) -> None:
        self._given = profile_for(rules)
        self._rules, self._config = rules, config
        self._game = make_exact_game(rules)
        self._codec = StateCodec(self._game.save())
        self._verifier = Verifier(lambda: make_exact_game(rules), self._given)
        counters = stored or {}
        self.steps: int = counters.get("steps", 0)
        self.iterations: int = counters.get("iterations", 0)
        self.capped: int = counters.get("capped", 0)
        self.discovered_at: int = counters.get("discovered_at", 0)  # steps
        self.found = FoundProfile(**counters["found"]) if counters.get("found") else None
        self.rebuilt = False
        self._untold = [0, 0]  # steps and iterations that other ranks have not heard of
        self._refit = Refit(sized_cells(config), counters.get("notches", 0))
        self._rng = random.Random(f"{seed} {self.steps}")
        root = self._root(score_table.novelty)  # so numba compiles here, and not in every actor
        cells = self._load(counters) if "cells" in counters else [root]
        selection = make_selection(config, self._rng, score_table.novelty, bool(self._given))
        self.archive = Archive(cells, selection, score_table, config.max_cells)
        self.offer(bytes(counters.get("route", ())))

    def offer(self, actions: bytes) -> None:
        """Take in a route that the archive may lack, with the cells along it."""
        self._verifier.finish(Route(None, actions))
        if self.best.score <= self.archive.best.trail.score:
            return
        route, novelty = Route(), NoveltyTable()
        for tracker in follow(make_exact_game(self._rules), self.profile, self.best.actions):
            route = Route(route, self.best.actions[tracker.steps - 1 : tracker.steps])
            key, scene, _ = self.cells.look(tracker, novelty)
            key = END if tracker.game.ended() else key
            if key is not None and not self.cells.dying(tracker):
                self.archive.adopt(visit_here(key, scene, tracker, self.cells, self._codec), route)

    @property
    def profile(self) -> Profile | None:
        return self._given or self.found

    @property
    def cells(self) -> Cells:
        if self._config.cells == "ram" and self._given:
            return RamCells()
        if self._config.cells == "ram" and self.found and self.found.room_bytes:
            return PlaceCells(self.found.room_bytes)
        return self._refit.cells()

    @property
    def discovers(self) -> bool:
        """Whether there is RAM to read, and no profile for it."""
        return not self._given and self._config.cells != "observation"

    def discovery_due(self) -> bool:
        return self.discovers and self.steps >= max(FIRST_DISCOVERY, LATER * self.discovered_at)

    def discover(self, keep_bytes: bool = False) -> bool:
        """Work out a profile. Returns whether it is news."""
        self.discovered_at = self.steps
        if not self.discovers:
            return False
        areas = defaultdict(list)
        for cell in self.archive.cells.values():
            areas[cell.place.room if cell.place else cell.area].append(cell)
        # By size, a room full of enemies would take over. With equal weights, a wrong room byte
        # would confirm itself: the values that it only passes through would count as rooms.
        weights = [len(area) ** 0.5 for area in areas.values()]
        most = min(STATES, len(self.archive.cells), MOST_RAM // len(self._game.ram()))
        # Few states live through a timed room's cycle, so that search is given more.
        chosen = self._rng.choices([*areas.values()], weights, k=3 * most)
        cells = [self._rng.choice(area) for area in chosen]
        routes = [cell.route.actions()[:LONGEST] for cell in [self.archive.best, *cells][:ROUTES]]
        states = [self._codec.unpack(cell.state) for cell in cells]
        before, game = self.found, make_exact_game(self._rules)
        if not keep_bytes and (found := discover(game, states[:most], routes, before)):
            if before and before.room_bytes[:1] == found.room_bytes[:1]:
                found = replace(found, counter=before.counter, beats=before.beats)
            elif before:
                self.archive.forget_places()
            self.found = found
        if self.found:
            self.found = with_cycles(self.found, game, states)
        return bool(self.found and self.found.describe() != (before and before.describe()))

    @property
    def best(self) -> Replay:
        """The best route that has been replayed."""
        return self._verifier.best

    def _root(self, novelty: NoveltyTable) -> Cell:
        tracker = Tracker(self._game, self.profile)
        scene = self.cells.look(tracker, novelty).scene
        return Cell(*visit_here(0, scene, tracker, self.cells, self._codec), Route())

    def _load(self, stored: dict[str, Any]) -> list[Cell]:
        if stored["version"] > VERSION:
            raise UserError(f"The archive is from a newer Joyride (format {stored['version']}).")
        cells = load_cells(stored["cells"])
        if not self.profile and any(cell.place for cell in cells):
            raise UserError("The archive was made with a profile, and cannot go on without one.")
        if fingerprint := self._game.fingerprint:  # with none, no states were stored
            same_start = stored["first_state"].tobytes() == self._codec.first
            self.rebuilt = not (same_start and stored["fingerprint"] == fingerprint)
            if not self.rebuilt:
                return cells
        return rebuild_states(cells, self._game, self.profile, self._codec)

    def job(self) -> tuple[list[Cell], Job]:
        starts = [self.archive.choose() for _ in range(JOB_SIZE)]
        states = [(cell.state, cell.trail) for cell in starts]
        return starts, Job(
            states, self.cells, self._codec.first, self._rng.getrandbits(64), self.found
        )

    def absorb(self, starts: list[Cell], rollouts: list[Rollout]) -> None:
        found = sum(self.archive.absorb(*pair) for pair in zip(starts, rollouts, strict=True))
        steps = sum(len(rollout.actions) + rollout.probes for rollout in rollouts)
        self.steps += steps
        self.iterations += len(rollouts)
        self._untold = [self._untold[0] + steps, self._untold[1] + len(rollouts)]
        self.capped += sum(rollout.capped for rollout in rollouts)
        if self._config.refit and isinstance(self.cells, PixelCells):
            self._refit.note(steps, found)
        best = self.archive.best
        self._verifier.advance(best.route, best.trail.score, 1 + steps // VERIFY_SHARE)

    def news(self) -> dict[str, Any]:
        """For the searches of other ranks: the work done, and the best cells found."""
        untold, self._untold = self._untold, [0, 0]
        cells = [
            (c.key, c.state.hex(), tuple(c.trail), c.progress, c.area, tuple(c.place or ()), route)
            for c in self.archive.take_leading()
            for route in [c.route.actions().hex()]
        ]
        return {"work": untold, "cells": cells}

    def hear(self, news: dict[str, Any]) -> None:
        self.steps += news["work"][0]
        self.iterations += news["work"][1]
        for key, state, trail, progress, area, place, route in news["cells"]:
            where = Place(*place) if place else None
            visit = Visit(key, bytes.fromhex(state), Trail(*trail), progress, area, where)
            self.archive.adopt(visit, Route(None, bytes.fromhex(route)))

    def verify(self) -> Replay:
        """Replay the archive's best route now."""
        self._verifier.finish(self.archive.best.route)
        return self.best

    def worthiest(self, steps: float) -> Cell:
        """The cell whose route a policy would gain most from: within `steps`, if any gains."""

        def gain(cell: Cell) -> tuple[bool, float, int]:
            return cell.trail.steps <= steps and cell.worth > 0, cell.worth, -cell.trail.steps

        return max(self.archive.cells.values(), key=gain)

    def game_at(self, cell: Cell) -> Game:
        """Valid until the next call."""
        self._game.restore(self._codec.unpack(cell.state))
        return self._game

    def picture(self, cell: Cell) -> Pixels:
        if not self.game_at(cell).restores_frame:
            self._game.advance(0)
        return self._game.screen()

    def state(self) -> dict[str, Any]:
        with_states = bool(self._game.fingerprint)
        return {
            "version": VERSION,
            "fingerprint": self._game.fingerprint,
            "first_state": np.frombuffer(bytearray(self._codec.first * with_states), np.uint8),
            "cells": store_cells(list(self.archive.cells.values()), with_states),
            "route": list(self.verify().actions),
            "steps": self.steps,
            "iterations": self.iterations,
            "capped": self.capped,
            "discovered_at": self.discovered_at,
            "found": self.found and asdict(self.found),
            "notches": self._refit.notches,
        }
