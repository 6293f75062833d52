"""Whole games that step together to be scored, in this process or spread over several."""

import contextlib
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from ..config import GameConfig, UserError
from ..envs import blaming, make_game, seeded_globals
from ..envs.names import family
from ..system.machine import usable_cores
from ..system.signals import exit_only_on_sigterm
from .forking import CONTEXT, end_process, start_process
from .pool import CLOSING_TIME


class Outcome(NamedTuple):
    frame: NDArray[Any]
    reward: float = 0.0
    ended: bool = False


type Outcomes = dict[int, Outcome]  # by episode


class Games(Protocol):
    def begin(self) -> Outcomes: ...

    def step(self, actions: dict[int, Any]) -> Outcomes: ...

    def close(self) -> None: ...


class LocalGames:
    """Episode n has the seed `seed + n`."""

    def __init__(self, rules: GameConfig, seed: int, episodes: range) -> None:
        with contextlib.ExitStack() as stack:
            stack.enter_context(seeded_globals(seed + episodes.start))
            made = ((episode, make_game(rules, seed + episode)) for episode in episodes)
            self.games = {n: stack.enter_context(contextlib.closing(game)) for n, game in made}
            self._stack = stack.pop_all()

    def begin(self) -> Outcomes:
        return {episode: Outcome(game.frame.copy()) for episode, game in self.games.items()}

    def step(self, actions: dict[int, Any]) -> Outcomes:
        outcomes = {}
        for episode, action in actions.items():
            reward = (game := self.games[episode]).step(action)
            outcomes[episode] = Outcome(game.frame.copy(), reward, game.ended())
        return outcomes

    def close(self) -> None:
        self._stack.close()


def processes_for(rules: GameConfig, games: int) -> int:
    """Gymnasium environments keep to one, since they may share `random` and `np.random`."""
    return 1 if family(rules.game) == "gym" else min(games, usable_cores())


class SpreadGames:
    """They play as `LocalGames` do. While it waits, `watch` is called with the seconds so far."""

    def __init__(
        self, rules: GameConfig, seed: int, episodes: range, watch: Callable[[float], None]
    ) -> None:
        count = processes_for(rules, len(episodes))
        self._watch, self._shares, self._processes = watch, dict[Connection, range](), []
        for share in (episodes[n::count] for n in range(count)):
            ours, theirs = CONTEXT.Pipe()
            self._processes.append(start_process(rules.game, _serve, theirs, rules, seed, share))
            self._shares[ours] = share
            theirs.close()

    def begin(self) -> Outcomes:
        return self._gather(list(self._shares))

    def step(self, actions: dict[int, Any]) -> Outcomes:
        asked = []
        for pipe, share in self._shares.items():
            if own := {episode: actions[episode] for episode in share if episode in actions}:
                with contextlib.suppress(ConnectionError):  # `_gather` is about to say so
                    pipe.send(own)
                asked.append(pipe)
        return self._gather(asked)

    def _gather(self, pipes: list[Connection]) -> Outcomes:
        outcomes, began = dict[int, Outcome](), time.monotonic()
        for pipe in pipes:
            while not pipe.poll(0.1):
                self._watch(time.monotonic() - began)
            try:
                answer = pipe.recv()
            except (EOFError, ConnectionError) as error:
                raise UserError("A process that played the games has died.") from error
            if isinstance(answer, UserError):
                raise answer
            outcomes |= answer
        return dict(sorted(outcomes.items()))

    def close(self) -> None:
        for process in self._processes:
            process.terminate()
        for process in self._processes:
            end_process(process, CLOSING_TIME)
        for pipe in self._shares:
            pipe.close()


def _serve(pipe: Connection, rules: GameConfig, seed: int, episodes: range) -> None:
    exit_only_on_sigterm()
    # A pipe that fails means that the main process is gone, and then nothing can be said.
    with contextlib.suppress(ConnectionError):
        try:
            with (
                blaming(rules.game),
                contextlib.closing(LocalGames(rules, seed, episodes)) as games,
            ):
                pipe.send(games.begin())
                while True:
                    pipe.send(games.step(pipe.recv()))
        except UserError as error:
            pipe.send(UserError(str(error)))
