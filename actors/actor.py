"""An actor: plays two groups of games in turn, so that one steps while the other is predicted."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from ..config import GameConfig, WorkerConfig
from ..envs import make_game
from ..envs.game import Game, Pixels, RenderError
from ..envs.profiles import profile_for
from . import wire
from .buffers import SharedArray, UnrollBuffer
from .group import Group
from .tasks import Episode, Role

GROUPS = 2
HEARTBEAT = 0.5  # seconds
Ends = tuple[Connection, Connection]  # the actor's, of its request and answer pipes


@dataclass(frozen=True)
class ActorSetup:
    """What every actor of a run is started with."""

    rules: GameConfig
    workers: WorkerConfig
    role: Role
    buffer: UnrollBuffer | None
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


class Actor:
    def __init__(
        self,
        index: int,
        seeds: np.random.SeedSequence,
        setup: ActorSetup,
        pipes: Ends,
        report: Callable[[object], None],
    ) -> None:
        self._index, self.seeds, self._setup, self.report = index, seeds, setup, report
        self._requests, self.answers = pipes
        self.rules, self.profile = setup.rules, profile_for(setup.rules)
        self._groups: list[Group] = []
        self._clip: list[Pixels] = []
        self._clip_steps = 0
        self._games: list[Game] = []
        self._stepping: Group | None = None
        self._drawable, self._next_beat = True, 0.0
        setup.role.start(self)

    def beat(self) -> None:
        """Show that this actor is not frozen."""
        if (now := time.monotonic()) > self._next_beat:
            self._next_beat = now + HEARTBEAT
            self.report(None)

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
                    self.show([task.game for task in group.tasks])
                    self._film(group.tasks[0].game)
                except RenderError as error:
                    self._drawable = False
                    self.report(f"{error}. Training goes on with no clips.")

    def obey(self, command: object) -> None:
        match command:
            case Play() if not self._groups:
                for _ in range(GROUPS):
                    self._add_group()
                self.report(Playing())
            case Film(steps):
                self._clip_steps = steps
            case _:
                self._setup.role.obey(self, command)

    def _add_group(self) -> None:
        buffer, role = self._setup.buffer, self._setup.role
        assert buffer
        rngs = [np.random.default_rng(seed) for seed in self.seeds.spawn(buffer.games)]
        first = len(self._groups) * buffer.games
        tasks = [role.task(self, n, int(rng.integers(2**31))) for n, rng in enumerate(rngs, first)]
        self._groups.append(Group(tasks, rngs, buffer, self.beat))
        wire.send(self._requests, len(self._groups) - 1, wire.NO_SLOT, 0)

    def make_game(self, seed: int, rules: GameConfig | None = None) -> Game:
        """A game that is closed with the actor."""
        self.beat()
        self._games.append(make_game(rules or self.rules, seed))
        return self._games[-1]

    def finish(self, episode: Episode) -> None:
        assert self._stepping
        self.report(Finished(episode, self._stepping.version))

    def show(self, games: list[Game]) -> None:
        if self._setup.screens:
            for tiles in self._setup.screens.view()[self._index : self._index + 1]:
                for tile, game in zip(tiles, games, strict=False):
                    tile[:] = game.screen()

    def _film(self, game: Game) -> None:
        if self._clip_steps:
            self._clip.append(game.screen())
            if len(self._clip) == self._clip_steps:
                self.report(Clip(self._clip))
                self._clip, self._clip_steps = [], 0
