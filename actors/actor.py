"""An actor: plays two groups of games in turn for the learner, or explores for the search."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from ..config import Config, GameConfig
from ..envs import make_exact_game, make_game
from ..envs.game import Game, Pixels, RenderError
from ..envs.profiles import profile_for
from ..explore.guide import Course, Guide, Plan
from ..explore.merits import MeritTable
from ..explore.rollouts import Explorer, Job, Rollout
from ..explore.waypoints import make_locator
from . import wire
from .buffers import Pool, SharedArray
from .group import Group
from .route_task import RouteTask
from .tasks import Episode, Task, TrialGame, WholeGame

GROUPS = 2
HEARTBEAT = 0.5  # seconds
LATE_START = 60  # most frames that a route's training episodes wait after a reset


@dataclass(frozen=True)
class Brief:
    """What every actor of a run is started with."""

    config: Config
    pool: Pool | None
    merits: MeritTable | None
    screens: SharedArray | None  # [actors, games, H, W, 3], for the window


class Play(NamedTuple):
    """Command: start playing games."""


class Playing(NamedTuple):
    """Event: every game is loaded."""


class Film(NamedTuple):
    """Command: send a clip of the first game."""

    steps: int


class Clip(NamedTuple):
    screens: list[Pixels]


class Finished(NamedTuple):
    """Event: a whole game is over."""

    episode: Episode
    version: int  # of the weights that chose its last action


class Explored(NamedTuple):
    rollouts: list[Rollout]


class Actor:
    def __init__(
        self,
        index: int,
        seeds: np.random.SeedSequence,
        brief: Brief,
        pipes: tuple[Connection, Connection],
        report: Callable[[object], None],
    ) -> None:
        self._index, self._seeds, self._brief, self._report = index, seeds, brief, report
        self._requests, self.answers = pipes
        self._config = brief.config
        self._profile = profile_for(brief.config.game)
        self._groups: list[Group] = []
        self._guide = Guide(make_locator(brief.config.search), report)
        self._explorer: Explorer | None = None
        self._clip: list[Pixels] = []
        self._clip_steps = 0
        self._games: list[Game] = []
        self._stepping: Group | None = None
        self._drawable, self._next_beat = True, 0.0

    def beat(self) -> None:
        """Show that this actor is not frozen."""
        if (now := time.monotonic()) > self._next_beat:
            self._next_beat = now + HEARTBEAT
            self._report(None)

    def close(self) -> None:
        while self._games:
            self._games.pop().close()

    def play(self) -> None:
        """Step each group whose answer has come, and ask about its next observation."""
        for number, slot, t in wire.receive(self.answers):
            group = self._stepping = self._groups[number]
            if t == wire.EMPTY:
                group.begin(slot)
            else:
                group.step(t)
            wire.send(self._requests, number, slot, t + 1)
            if number == 0 and self._drawable:
                try:
                    self._show([task.game for task in group.tasks])
                    self._film(group.tasks[0].game)
                except RenderError as error:
                    self._drawable = False
                    self._report(error)

    def obey(self, command: object) -> None:
        match command:
            case Play() if not self._groups:
                for _ in range(GROUPS):
                    self._add_group()
                self._report(Playing())
            case Film(steps):
                self._clip_steps = steps
            case Course() | Plan():
                self._guide.follow(command)
            case Job():
                self._explore(command)

    def _add_group(self) -> None:
        pool = self._brief.pool
        assert pool
        rngs = [np.random.default_rng(seed) for seed in self._seeds.spawn(pool.games)]
        first = len(self._groups) * pool.games
        tasks = [self._make_task(n, int(rng.integers(2**31))) for n, rng in enumerate(rngs, first)]
        self._groups.append(Group(tasks, rngs, pool, self.beat))
        wire.send(self._requests, len(self._groups) - 1, wire.NO_SLOT, 0)

    def _make_task(self, number: int, seed: int) -> Task:
        self.beat()
        config, profile = self._config, self._profile
        if config.run.method != "go-explore":
            return WholeGame(self._make_game(config.game, seed), profile, self._finish)
        if number < min(config.route.trial_games, config.workers.group_size):  # half at most
            game = self._make_game(config.game, seed)
            return TrialGame(game, profile, self._finish, config.learner.temperature)
        game = self._make_game(replace(config.game, noops=max(config.game.noops, LATE_START)), seed)
        return RouteTask(game, profile, self._guide, config.route, config.learner, seed)

    def _make_game(self, rules: GameConfig, seed: int) -> Game:
        self._games.append(make_game(rules, seed))
        return self._games[-1]

    def _finish(self, episode: Episode) -> None:
        assert self._stepping
        self._report(Finished(episode, self._stepping.version))

    def _explore(self, job: Job) -> None:
        if not self._explorer:
            assert self._brief.merits
            game = make_exact_game(self._config.game)
            self._explorer = Explorer(game, self._profile, self._config.search, self._brief.merits)
        rollouts = []
        for rollout in self._explorer.run(job):
            rollouts.append(rollout)
            self.beat()
        self._report(Explored(rollouts))
        self._show([self._explorer.game])

    def _show(self, games: list[Game]) -> None:
        if self._brief.screens:
            for tiles in self._brief.screens.view()[self._index : self._index + 1]:
                for tile, game in zip(tiles, games, strict=False):
                    tile[:] = game.screen()

    def _film(self, game: Game) -> None:
        if self._clip_steps:
            self._clip.append(game.screen())
            if len(self._clip) == self._clip_steps:
                self._report(Clip(self._clip))
                self._clip, self._clip_steps = [], 0
