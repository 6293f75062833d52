"""A run's evaluations: whole games with fixed weights, now and then and at its end."""

import contextlib
import math
import threading
import time
import timeit
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from ..actors.side_by_side import Games, LocalGames, SpreadGames, processes_for
from ..config import UserError, Values
from ..envs import make_game, seeded_globals
from ..methods.base import Method, Phase, Run, State
from ..system.budget import Timer
from .records.best import Best, clearly_above
from .records.episodes import RECENT
from .scoring import Player, play_games, scored_rules, summarise

MOST_RESERVED = 0.2  # of a budget in time
MARGIN = 2  # times the longest recent game, for which time is reserved
FIRST_GUESS = 1000  # steps of a game, until one has ended
SAVING = 0.5  # seconds that are left for the last checkpoint
LEAST_TIME = 2.0  # seconds for the last evaluation, even in a budget that start-up has eaten
type Weights = dict[str, Tensor]


class HaltedError(Exception):
    """An evaluation may not go on."""


class Evaluator:
    """An evaluation plays the same games as `play.py --json --episodes N`, unless time cuts it."""

    def __init__(self, run: Run, method: Method, phase: Phase, best: Best) -> None:
        self._best = best
        self._run, self._method, self._phase, self._config = run, method, phase, run.config.run
        self._rules = scored_rules(run.config.game)
        self.results: list[Values] = list(run.resumed.get("evaluations", []))
        self._count = self._config.evaluations * method.learns
        self._passed = self._mark()
        self._lengths: deque[int] = deque(run.resumed.get("game_lengths", ()), RECENT)
        self._background, self._ending = ThreadPoolExecutor(1), threading.Event()
        self._pending: Future[Values | None] | None = None
        self._costs = self._measure_costs() if self._count and self._config.time else (0.0,) * 3
        self._timer = Timer(1.0, first=0)

    @cached_property
    def _player(self) -> Player:
        return Player(self._method)

    def _measure_costs(self) -> tuple[float, ...]:
        """Seconds to make a game, to step it, and to choose the actions of all the games."""
        spec, rng, began = self._run.spec, np.random.default_rng(0), time.monotonic()
        with seeded_globals(0), contextlib.closing(make_game(self._rules, 0)) as game:
            made, frames = time.monotonic(), [game.frame.copy()]
            with contextlib.suppress(Exception):  # what a game raises is for the actors to report
                while not game.ended() and len(frames) < 20 and time.monotonic() < made + 0.1:
                    game.step(spec.random_action(rng))
                    frames.append(game.frame.copy())
            step = (time.monotonic() - made) / len(frames)
        shape = self._config.eval_games, *spec.observation
        stacks = torch.from_numpy(np.resize(np.stack(frames), shape))
        times = timeit.repeat(lambda: self._player.outputs(stacks, None, False), number=1, repeat=4)
        return made - began, step, min(times)

    def _seconds_for(self, games: int) -> float:
        make, step, choose = self._costs
        each = math.ceil(games / processes_for(self._rules, games))
        steps = MARGIN * max(self._lengths, default=FIRST_GUESS)
        return each * make + steps * (choose + each * step)

    def _reserve(self) -> None:
        """If training has fallen from its best, the end has to score both."""
        if self._count and self._config.time and self._run.budget.spent() < 1:
            wanted = (1 + self._best.fallen()) * self._seconds_for(self._config.eval_games) + SAVING
            self._run.budget.reserve = min(wanted, MOST_RESERVED * self._config.time)

    def note_game(self, length: int) -> None:
        self._lengths.append(length)

    def _mark(self) -> int:
        return min(int(self._run.budget.spent() * self._count), self._count - 1)

    def tick(self) -> bool:
        """Begin an evaluation beside the training, if one is due. Returns whether one is done."""
        if self._timer.due():
            self._reserve()
        if self._pending and self._pending.done():
            result, self._pending = self._pending.result(), None
            self.results += [result] if result else []
            return bool(result)
        if not self._pending and self._mark() > self._passed:
            self._passed = self._mark()
            weights = self._phase.state()["learner"]["policy"]
            self._pending = self._background.submit(self._play, weights, math.inf, self._about())
            if self._run.config.workers.single_process:
                self._pending.result()
        return False

    def _about(self) -> Values:
        budget = self._run.budget
        number = self._count if budget.spent() == 1 else self._passed
        return {"number": number, "steps": self._phase.steps, "seconds": round(budget.seconds(), 2)}

    def close(self) -> None:
        """Drop an evaluation that is under way."""
        self._ending.set()
        self._background.shutdown()
        self._ending.clear()

    def conclude(self, state: State) -> State:
        """Score the last weights. If the best's then score clearly more, the state gets those."""
        if not self._count or self.score() is not None:
            return state
        began = time.monotonic()
        result = self._last(state["learner"]["policy"], 1 / (1 + self._best.fallen()))
        if result and self._best.beats(result["scores"]):
            rival = self._last(weights := self._best.weights(), 1)
            fair = rival and rival["cut"] <= result["cut"]
            if rival and fair and clearly_above(rival["scores"], result["scores"]):
                self._run.say(
                    f"The last weights score {result['mean']:,.1f}. Going back to best.pt."
                )
                result, state = rival, self._best.replace(state, weights)
        if result:
            self.results.append(result)
        elif self._run.stop.is_set():  # a resumed run will need that time again
            self._run.budget.refund(time.monotonic() - began)
        else:
            self._run.say("The run ends with no evaluation. play.py can score it.")
        return state

    def score(self) -> float | None:
        """Of the present weights."""
        last = self.results[-1] if self.results else {}
        return last["mean"] if last.get("steps") == self._phase.steps else None

    def state(self) -> State:
        return {"evaluations": self.results, "game_lengths": list(self._lengths)}

    def _last(self, weights: Weights, share: float) -> Values | None:
        """In that share of the time that is left."""
        left = (self._config.time or math.inf) - self._run.budget.seconds() - SAVING
        return self._play(weights, max(share * left, LEAST_TIME), self._about())

    def _open(self, seconds: float) -> Games:
        """As many games as can be expected to end in time."""
        games = self._config.eval_games
        while games > 1 and self._seconds_for(games) / MARGIN > seconds:
            games -= 1
        if self._run.config.workers.single_process:
            return LocalGames(self._rules, 0, range(games))
        return SpreadGames(self._rules, 0, range(games), self._watch)

    def _watch(self, waited: float = 0) -> None:
        if self._run.stop.is_set() or self._ending.is_set() or time.monotonic() > self._deadline:
            raise HaltedError
        if waited > self._run.config.workers.frozen_after * self._config.eval_games:
            raise UserError(f"The games froze for {waited:.0f} seconds.")

    def _play(self, weights: Weights, seconds: float, about: Values) -> Values | None:
        """Games that time cuts count with the points that they have."""
        self._deadline, last = time.monotonic() + seconds, None
        try:
            self._watch()
            self._player.policy.load_state_dict(weights)
            with contextlib.closing(self._open(seconds)) as games:
                for last in play_games(self._player, games, 0):  # noqa: B007
                    self._watch()
        except HaltedError:
            if not last or time.monotonic() < self._deadline:
                return None
        except UserError as error:
            self._run.say(f"The evaluation failed. {error}")
            return None
        assert last
        return about | summarise(list(last.scores.values())) | {"cut": last.going}
