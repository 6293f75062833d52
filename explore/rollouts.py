"""The actors' half of the search: return to a state, act at random, report what was seen."""

import math
import random
from typing import NamedTuple

from ..config import SearchConfig
from ..envs.game import Game
from ..envs.profiles import Profile
from .cells import Cells
from .merits import MeritTable, merit
from .states import StateCodec
from .trail import Place, Tracker, Trail

LONGEST = 3  # times the usual length, for a rollout that keeps finding new cells


class Job(NamedTuple):
    """One rollout from each of some packed states."""

    starts: list[tuple[bytes, Trail]]
    cells: Cells
    first_state: bytes  # what the states are packed against
    seed: int


class Visit(NamedTuple):
    """A state that may be the best yet for its cell."""

    key: int
    state: bytes
    trail: Trail
    progress: float
    area: int
    place: Place | None


class Rollout(NamedTuple):
    actions: bytes
    seen: set[int]
    visits: list[Visit]  # in the order in which they happened
    died: bool
    capped: bool  # it was cut for overstaying in a bonus room


def visit_here(key: int, tracker: Tracker, cells: Cells, codec: StateCodec) -> Visit:
    state = codec.pack(tracker.game.save())
    return Visit(key, state, tracker.trail(), *cells.standing(tracker), tracker.place())


class Explorer:
    def __init__(
        self, game: Game, profile: Profile | None, config: SearchConfig, merits: MeritTable
    ) -> None:
        """`game` has no sticky actions."""
        self.game = game
        self._tracker = Tracker(game, profile)
        self._config = config
        self._merits = merits

    def run(self, job: Job) -> list[Rollout]:
        rng, codec = random.Random(job.seed), StateCodec(job.first_state)
        rollouts = []
        for state, trail in job.starts:
            self.game.restore(codec.unpack(state))
            self._tracker.begin(trail)
            rollouts.append(self._roll_out(job.cells, codec, rng))
        return rollouts

    def _roll_out(self, cells: Cells, codec: StateCodec, rng: random.Random) -> Rollout:
        game, tracker, choices = self.game, self._tracker, len(self.game.spec.actions)
        actions, visits = bytearray(), []
        scores: dict[int, float] = {}  # a later visit is only better if it has scored since
        action, died = rng.randrange(choices), False
        length = patience = self._config.rollout
        while len(actions) < length:
            if rng.random() >= self._config.hold:
                action = rng.randrange(choices)
            actions.append(action)
            tracker.note(game.advance(action))
            died = cells.dying(tracker) or game.ended()
            if died or tracker.farming:
                break
            key = cells.key(tracker)
            if key is None or (key in scores and scores[key] >= tracker.score):
                continue
            scores[key] = tracker.score
            best = self._merits.get(key)
            if merit(tracker.trail()) > best:
                visits.append(visit_here(key, tracker, cells, codec))
            if best == -math.inf:
                length = min(len(actions) + patience, LONGEST * patience)
        alive = [v for v in visits if v.trail.steps + cells.margin <= tracker.steps]
        return Rollout(bytes(actions), set(scores), alive, died, tracker.farming)
