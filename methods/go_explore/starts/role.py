"""What an actor does when a route only gives start states: most of its games begin along it."""

import random
import statistics
from bisect import bisect_right
from collections import deque
from contextlib import closing
from typing import NamedTuple

from ....actors.actor import Actor
from ....actors.tasks import Episode, Role, Task, WholeGame
from ....envs import make_exact_game
from ....envs.game import Game
from ..role import SearchRole
from ..routes import follow

WHOLE_EVERY = 4  # one game in this many is played from reset, as it is scored
STATE_EVERY = 4  # steps of the route
AHEAD, FURTHER = 2, 300  # starts reach to this many times the policy's score, and these steps more
LONGEST_LEAD = 30  # steps of the route's own actions with which half of the episodes begin
PATIENCE, LONGEST = 100, 400  # steps without a point, and steps in all, that cut an episode
OWN = -1  # in the column "led": the policy's action was played


class Lesson(NamedTuple):
    """Command: the route to start along."""

    actions: bytes


class Starts:
    def __init__(self) -> None:
        self.actions = b""
        self.recent = deque([0.0], maxlen=10)  # scores of whole games
        self._states: list[bytes] = []
        self._scores: list[float] = []  # the highest that the route has had, by each state

    def follow(self, actions: bytes, actor: Actor) -> None:
        self.actions, self._states, self._scores, best = actions, [], [0.0], 0.0
        with closing(make_exact_game(actor.rules)) as game:
            self._states += [game.save()] * (len(actions) > 1)
            for tracker in follow(game, None, actions[:-2]):  # the last action may end the game
                if tracker.steps % STATE_EVERY == 0:
                    self._states.append(game.save())
                    self._scores.append(best := max(best, tracker.score))
                actor.beat()

    def pick(self, rng: random.Random) -> tuple[bytes | None, int]:
        """A state that the policy may soon get to by itself, and its step. None with no route."""
        if not self._states:
            return None, 0
        near = bisect_right(self._scores, AHEAD * statistics.fmean(self.recent))
        number = rng.randrange(min(len(self._states), near + FURTHER // STATE_EVERY))
        return self._states[number], number * STATE_EVERY


class StartTask(Task):
    """Pays the game's own points. The route's actions show what a beginner would not find."""

    def __init__(self, game: Game, starts: Starts, seed: int) -> None:
        self.game, self._starts, self._rng = game, starts, random.Random(seed)

    def restart(self) -> None:
        state, step = self._starts.pick(self._rng)
        actions = self._starts.actions[step : step + 1 + LONGEST_LEAD]
        if state:
            self.game.restore(state)
            self.game.reseed()
            self.game.step(actions[0])  # a state may not hold its screen
        if not state or self.game.ended():
            self.game.reset()
            actions = b""
        self._lead = iter(actions[1 : self._rng.choice([0, self._rng.randrange(LONGEST_LEAD)])])
        self._lives, self._steps, self._scored = self.game.lives(), 0, 0

    def step(self, action: int) -> tuple[float, bool, bool]:
        self.extras = {"led": (led := next(self._lead, OWN))}
        reward = self.game.step(action if led == OWN else led)
        self._steps += 1
        self._scored = self._steps if reward > 0 else self._scored
        if self.game.ended() or self.game.lives() < self._lives:
            return reward, True, self.game.ended() and self.game.timed_out()
        cut = self._steps - self._scored > PATIENCE or self._steps > LONGEST
        return reward, cut, cut


class StartsRole(Role):
    def __init__(self, search: SearchRole) -> None:
        self._search, self._starts = search, Starts()

    def task(self, actor: Actor, number: int, seed: int) -> Task:
        def finish(episode: Episode) -> None:
            self._starts.recent.append(episode.score)
            actor.finish(episode)

        if number % WHOLE_EVERY == 0:
            return WholeGame(actor.make_game(seed), actor.profile, finish)
        return StartTask(actor.make_game(seed), self._starts, seed)

    def obey(self, actor: Actor, command: object) -> None:
        if isinstance(command, Lesson):
            self._starts.follow(command.actions, actor)
        self._search.obey(actor, command)
